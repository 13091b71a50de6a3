// Between plain values, tensors and text.
#pragma once

#include <optional>
#include <string>

#include "interp/context.hpp"

namespace graft {

/// Bounds the native recursion over nested calls, expressions and lists.
class Nested {
 public:
  explicit Nested(Context& context) : context_(context) {
    if (context.depth >= limit) fail(context);
    ++context.depth;
  }
  Nested(const Nested&) = delete;
  Nested& operator=(const Nested&) = delete;
  ~Nested() { --context_.depth; }

 private:
  static constexpr int limit = limits::evaluation_depth;
  [[noreturn]] static void fail(const Context& context);
  Context& context_;
};

/// What a declaration's expression adds to Context::depth. It can use its own operator, and each
/// such round takes much of the native stack.
inline constexpr int declaration_levels = 10;

/// One element of a tensor of an arithmetic type, as a plain number.
Value element(const Tensor& tensor, std::int64_t index);
/// A number or dimension as it is, or the element of a known tensor that has just one.
std::optional<Value> plain_number(Context& context, Value value);
/// The elements of a tensor as a number or nested lists, where they are known as numbers or sizes.
std::optional<Value> plain_elements(Context& context, Value tensor);
/// Fails, saying that `what` must be a whole number. Nothing if it is a size that is not fixed.
std::optional<std::int64_t> whole_number(Context& context, Value value, std::string_view what);
/// A list of sizes, or unknown.
Value shape_of(Context& context, Value tensor);
std::optional<Value> attribute_named(Value attributes, std::string_view name);

/// The highest category among the numbers in a plain value; boolean for an empty list.
Category plain_category(Context& context, Value plain);
/// The type for a plain value that no other operand decides.
DType preferred_dtype(Context& context, Value plain, TypeSet allowed = any_type);
/// Nothing if `plain` holds anything but numbers. Refuses a number that `type` cannot hold.
std::optional<Value> plain_tensor(Context& context, Value plain, DType type);

/// "a list".
std::string_view kind_name(Value value);
/// As `print` shows it. Long lists are cut.
std::string describe(Context& context, Value value);

}  // namespace graft
