// Arguments that an operator is likely to accept. They come from its `sample_` function, if the
// dialect has one, and otherwise from its declaration.
#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "check/verify/choices.hpp"
#include "interp/node_view.hpp"

namespace graft::check {

using Shape = std::vector<std::int64_t>;

/// The state of one instance that all proposals share.
struct Dice {
  Choices& choices;
  std::span<const std::int64_t> sizes;
  bool has_tensors;

  std::int64_t size() { return choices.pick(sizes); }
  Shape shape();
};

/// The dialect's `sample_` and `valid_` functions: those of its own text, and those of
/// `std.samples`.
class SampleFunctions {
 public:
  explicit SampleFunctions(const Dialect& dialect);
  SampleFunctions(const SampleFunctions&) = delete;  // its extern functions point at it
  SampleFunctions& operator=(const SampleFunctions&) = delete;

  /// Frees all that was proposed before.
  void begin(Dice& dice);
  /// Null if there is none.
  const Function* find(std::string_view prefix, const Operator& op) const;
  /// What the operator's `valid_` function says of a call on tensors; true if it has none.
  bool allows(const Program& program, const Invocation& call);
  Context& context() { return *context_; }

 private:
  Dice* dice_ = nullptr;
  std::optional<Pack> pack_;
  std::unique_ptr<Host> host_;
  std::unique_ptr<Context> context_;
  std::map<std::string, const Function*, std::less<>> functions_;
};

/// A tensor of a shape, or else a plain value, which is none for an argument that is left out.
struct Proposal {
  std::optional<Shape> shape;
  Value plain;
};

/// Proposes the arguments of one call, each in view of those that it was told of.
class Proposer {
 public:
  /// `like` is the shape that the result should have, if that is possible.
  Proposer(Context& context, SampleFunctions& samples, Dice& dice, Operator& op, Shape like);

  /// Parameters are best asked for in the order of this number.
  std::size_t turn(std::uint32_t parameter) const;
  bool has_function() const { return function_ != nullptr; }
  Proposal propose(std::uint32_t parameter);
  /// `value` is a plain value, none, or a tensor that is known.
  void tell(std::uint32_t parameter, Value value);
  /// How many results the function asks for; 0 if it does not say.
  std::uint32_t result_count();

 private:
  std::uint32_t slot_of(std::string_view name) const;
  std::optional<Value> evaluate(ExprId expression, std::uint32_t before_slot);
  Proposal operand_by_declaration(std::uint32_t parameter);
  Value attribute_by_declaration(std::uint32_t parameter);
  Value axes(bool is_list);
  Value list_of(const Shape& numbers);

  Context* context_;
  SampleFunctions* samples_;
  Dice* dice_;
  Operator* op_;
  const Function* function_;
  Shape like_;
  bool has_operand_ = false;
  std::vector<Value> slots_;
};

}  // namespace graft::check
