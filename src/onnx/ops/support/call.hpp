// One use of an operator, as both its shape rule and its kernel see it.
#pragma once

#include <algorithm>
#include <boost/container/small_vector.hpp>
#include <cstdint>
#include <span>
#include <string_view>

#include <graft/host.hpp>

namespace graft::onnx::ops {

using std::int64_t;
using std::size_t;
using std::uint64_t;
using Shape = Tensor::Shape;

/// A short list of sizes, axes or strides.
class Ints : public boost::container::small_vector<int64_t, 8> {
 public:
  using small_vector::small_vector;
  Ints() = default;
  // It is never moved, since GCC 12 warns wrongly of the move of a small_vector.
  Ints(const Ints&) = default;
  Ints& operator=(const Ints&) = default;
  explicit Ints(Shape numbers) : small_vector(numbers.begin(), numbers.end()) {}
  operator Shape() const { return {data(), size()}; }
  Ints& append(Shape numbers);
};

/// The axes from 0 up to `count`.
Ints first_axes(size_t count);

class CallView {
 public:
  explicit CallView(const Call& call) : call_(call) {}

  /// Whether the call has a meaning older than that of opset `version`, as an undeclared one has.
  bool is_before(int version) const { return call_.version < version; }

  size_t operand_count() const { return call_.operands.size(); }
  bool has(size_t operand) const {
    return operand < operand_count() && call_.operands[operand].present;
  }

  std::span<const Attribute> attributes() const { return call_.attributes; }
  bool has(std::string_view attribute) const;
  /// Null if it is absent.
  template <class T>
  const T* find(std::string_view name) const {
    const Attribute* found = find_attribute(call_.attributes, name);
    return found != nullptr ? std::get_if<T>(&found->value) : nullptr;
  }
  int64_t integer(std::string_view name, int64_t fallback) const;
  /// Rounded to f32, as a model holds it.
  double real(std::string_view name, double fallback) const;
  std::string_view text(std::string_view name, std::string_view fallback) const;
  /// Empty if it is absent.
  Shape integers(std::string_view name) const;
  DType dtype_attribute(std::string_view name, DType fallback = DType::unknown) const;

 protected:
  const Call& call_;
};

}  // namespace graft::onnx::ops
