// What every shape rule works with: the types of a call's operands, and those of its results.
#pragma once

#include <initializer_list>
#include <optional>

#include "onnx/ops/support/call.hpp"

namespace graft::onnx::ops {

using Sizes = boost::container::small_vector<Dim, 8>;

class Inference;
using ShapeRule = void (*)(Inference&);

inline Sizes sizes_of(DimList list) { return {list.begin(), list.end()}; }
inline Sizes sizes_of(Shape numbers) { return {numbers.begin(), numbers.end()}; }
inline Dim rank_of(DimList shape) {
  return shape ? Dim(static_cast<int64_t>(shape.size())) : Dim();
}
/// The size along `axis`, which may count from the back. Unknown if there is no such axis.
Dim size_at(DimList shape, int64_t axis);

/// The element at `index`, which is broadcast against the shape. Unknown if it is not followed.
Dim element_at(const ValueType& type, const Ints& index);
ValueType tensor_type(DType dtype, DimList shape = {});

/// Accessors give unknowns for what is absent or malformed, and results that the call does not
/// have are ignored, so that a rule needs few checks.
class Inference : public CallView {
 public:
  /// There is no graph when a kernel asks for its shapes.
  Inference(const Call& call, DimTable& dims, const Graph* graph, std::span<ValueType> results)
      : CallView(call), dims(dims), graph_(graph), results_(results) {}

  void run(ShapeRule rule);

  DimTable& dims;

  // Operands.
  const ValueType& type(size_t operand) const {
    return has(operand) ? call_.operands[operand].type : nothing;
  }
  DType dtype(size_t operand) const { return type(operand).dtype; }
  DimList shape(size_t operand) const { return type(operand).shape; }
  Dim size(size_t operand, int64_t axis) const { return size_at(shape(operand), axis); }
  /// Null unless the operand is a constant of numbers.
  const Tensor* constant(size_t operand) const;
  /// The elements of an integer operand, each perhaps unknown, if their count is known.
  std::optional<Sizes> items(size_t operand) const;
  /// The same, if all are fixed.
  std::optional<Ints> numbers(size_t operand) const;
  /// The only element of an integer operand.
  Dim item(size_t operand) const;

  // Attributes.
  /// Unknown if it is absent.
  Dim size_attribute(std::string_view name) const;
  ValueType body_output(std::string_view name, size_t position) const;

  // Validity. A call is rejected only if no run of it can succeed.
  /// Whether anyone asks. If not, a rule may skip checks that take time.
  bool checks_validity() const { return call_.fault != nullptr && call_.fault->empty(); }
  /// Each "{}" in the reason stands for one of `sizes`.
  void reject(std::string_view reason, std::initializer_list<Dim> sizes = {}) const;
  /// The reason may show both sizes.
  void expect_same(Dim a, Dim b, std::string_view reason) const {
    if (a != b && checks_validity() && dims.equal(a, b) == Truth::no) reject(reason, {a, b});
  }
  void expect_rank(size_t operand, int64_t rank) const;
  /// Rejects a shape that does not broadcast to `to` in one direction.
  void expect_broadcast(DimList from, DimList to) const;
  /// Records that the call fails where `size` is 0.
  void require_positive(Dim size) const {
    if (call_.always_runs) dims.assume_positive(size);
  }
  /// An axis of a shape with `added` more axes, counted from the front. None if the rank is unknown
  /// or the axis is rejected.
  std::optional<size_t> place(int64_t axis, DimList shape, size_t added = 0) const;
  /// The same for several, which must be distinct.
  std::optional<Ints> places(std::optional<Ints> axes, DimList shape, size_t added = 0) const;

  // Arithmetic.
  bool is_at_least(Dim a, Dim b) const { return dims.less(a, b) == Truth::no; }
  bool is_same(Dim a, Dim b) const { return dims.equal(a, b) == Truth::yes; }
  Dim product(std::span<const Dim> sizes) const;
  Dim product(const Sizes& sizes) const { return product(std::span(sizes.data(), sizes.size())); }
  Dim ceil_div(Dim a, Dim b) const { return dims.add(dims.floor_div(dims.sub(a, 1), b), 1); }
  DimList list(const Sizes& sizes) const { return dims.list({sizes.data(), sizes.size()}); }
  Dim broadcast(Dim a, Dim b) const;
  DimList broadcast(DimList a, DimList b) const;
  /// `shape` with another size along `axis`, which may count from the back.
  DimList resized(DimList shape, int64_t axis, Dim size) const;
  /// `shape` with one more axis, or one fewer.
  DimList inserted(DimList shape, int64_t axis, Dim size) const;
  DimList erased(DimList shape, int64_t axis) const;
  /// What is true of a value that has either type.
  ValueType either(const ValueType& a, const ValueType& b) const;

  // Results.
  size_t result_count() const { return results_.size(); }
  void set(size_t result, const ValueType& type) {
    if (result < results_.size()) results_[result] = type;
  }
  void set(size_t result, DType dtype, DimList shape = {}) {
    set(result, tensor_type(dtype, shape));
  }
  void set(size_t result, DType dtype, const Sizes& sizes) { set(result, dtype, list(sizes)); }
  void set_scalar(size_t result, DType dtype) { set(result, dtype, Sizes()); }
  /// Gives a result the type and shape of an operand.
  void set_like(size_t result, size_t operand) { set(result, dtype(operand), shape(operand)); }
  /// Gives result 0 the type and rank of operand 0.
  void keep_rank() { set(0, dtype(0), shape(0) ? list(Sizes(shape(0).size())) : DimList()); }
  /// Result 0 holds the elements of operand 0, in the same order.
  void keep_elements();

  /// If a result is small enough to follow, its elements are `element(index)`.
  template <class Element>
  void follow(Element element, size_t result = 0) {
    const std::optional<size_t> count = followed_count(result);
    if (!count) return;
    const DimList shape = results_[result].shape;
    Ints index(shape.size());
    Sizes elements;
    for (; elements.size() < *count; advance(index, shape)) elements.push_back(element(index));
    set_elements(result, elements);
  }

 private:
  static constexpr ValueType nothing{};

  std::optional<size_t> followed_count(size_t result) const;
  static void advance(Ints& index, DimList shape);
  /// Forgets each element that the result's type may not hold.
  void set_elements(size_t result, Sizes& elements);

  const Graph* graph_;
  std::span<ValueType> results_;
};

}  // namespace graft::onnx::ops
