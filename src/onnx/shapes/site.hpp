// What every shape rule works with: one call, and the types of its results.
#pragma once

#include <algorithm>
#include <boost/container/small_vector.hpp>
#include <optional>
#include <span>
#include <string_view>

#include <graft/host.hpp>

namespace graft::onnx {

using Sizes = boost::container::small_vector<Dim, 8>;
using Numbers = boost::container::small_vector<std::int64_t, 8>;

class Site;

struct ShapeRule {
  std::string_view operators;  ///< Their names, between spaces.
  void (*infer)(Site&);
};

std::span<const ShapeRule> control_rules();
std::span<const ShapeRule> elementwise_rules();
std::span<const ShapeRule> generator_rules();
std::span<const ShapeRule> indexing_rules();
std::span<const ShapeRule> layer_rules();
std::span<const ShapeRule> layout_rules();
std::span<const ShapeRule> reduction_rules();
std::span<const ShapeRule> spatial_rules();
std::span<const ShapeRule> machine_learning_rules();
std::span<const ShapeRule> microsoft_rules();

inline Sizes sizes_of(DimList list) { return {list.begin(), list.end()}; }
/// The size along `axis`, which may count from the back. Unknown if there is no such axis.
Dim size_at(DimList shape, std::int64_t axis);
/// `axis` counted from the front, if it is in range.
std::optional<std::size_t> front_axis(std::int64_t axis, std::size_t rank);
/// The element at `index`, which is broadcast against the shape. Unknown if it is not followed.
Dim element_at(const ValueType& type, const Numbers& index);
ValueType tensor_type(DType dtype, DimList shape = {});

/// Accessors give unknowns for what is absent or malformed, and results that the call does not
/// have are ignored, so that a rule needs few checks.
class Site {
 public:
  Site(const Graph& graph, const Call& call, std::span<ValueType> results)
      : graph(graph), call(call), dims(graph.dims()), results_(results) {}

  const Graph& graph;
  const Call& call;
  DimTable& dims;

  // Operands.
  std::size_t operand_count() const { return call.operands.size(); }
  bool has(std::size_t operand) const {
    return operand < operand_count() && call.operands[operand].present;
  }
  const ValueType& type(std::size_t operand) const {
    return has(operand) ? call.operands[operand].type : nothing;
  }
  DType dtype(std::size_t operand) const { return type(operand).dtype; }
  DimList shape(std::size_t operand) const { return type(operand).shape; }
  Dim size(std::size_t operand, std::int64_t axis) const { return size_at(shape(operand), axis); }
  /// Null unless the operand is a constant of numbers.
  const Tensor* constant(std::size_t operand) const;
  /// The elements of an integer operand, each perhaps unknown, if their count is known.
  std::optional<Sizes> items(std::size_t operand) const;
  /// The same, if all are fixed.
  std::optional<Numbers> numbers(std::size_t operand) const;
  /// The only element of an integer operand.
  Dim item(std::size_t operand) const;

  // Attributes.
  template <class T>
  const T* attribute(std::string_view name) const {
    const Attribute* found = find_attribute(call.attributes, name);
    return found != nullptr ? std::get_if<T>(&found->value) : nullptr;
  }
  std::int64_t integer(std::string_view name, std::int64_t otherwise) const;
  /// Unknown if absent.
  Dim size_attribute(std::string_view name) const;
  /// Empty if absent.
  std::span<const std::int64_t> integers(std::string_view name) const;
  std::string_view text(std::string_view name, std::string_view otherwise) const;
  DType dtype_attribute(std::string_view name, DType otherwise) const;
  /// An attribute that names an axis of operand 0.
  std::optional<std::size_t> axis(std::int64_t otherwise) const {
    return front_axis(integer("axis", otherwise), shape(0).size());
  }

  // Arithmetic.
  bool is_at_least(Dim a, Dim b) const { return dims.less(a, b) == Truth::no; }
  bool is_same(Dim a, Dim b) const { return dims.equal(a, b) == Truth::yes; }
  Dim product(std::span<const Dim> sizes) const;
  Dim product(const Sizes& sizes) const { return product(std::span(sizes.data(), sizes.size())); }
  Dim ceil_div(Dim a, Dim b) const { return dims.add(dims.floor_div(dims.sub(a, 1), b), 1); }
  DimList list(const Sizes& sizes) const { return dims.list({sizes.data(), sizes.size()}); }
  DimList broadcast(DimList a, DimList b) const;
  /// `shape` with another size along `axis`, which may count from the back.
  DimList resized(DimList shape, std::int64_t axis, Dim size) const;
  /// What is true of a value that has either type.
  ValueType either(const ValueType& a, const ValueType& b) const;
  /// Records that the call fails where `size` is 0.
  void require_positive(Dim size) const {
    if (call.always_runs) dims.assume_positive(size);
  }

  // Results.
  std::size_t result_count() const { return results_.size(); }
  void set(std::size_t result, const ValueType& type) {
    if (result < results_.size()) results_[result] = type;
  }
  void set(std::size_t result, DType dtype, DimList shape = {}) {
    set(result, tensor_type(dtype, shape));
  }
  void set(std::size_t result, DType dtype, const Sizes& sizes) { set(result, dtype, list(sizes)); }
  void set_scalar(std::size_t result, DType dtype) { set(result, dtype, Sizes()); }
  /// Gives a result the type and shape of an operand.
  void set_like(std::size_t result, std::size_t operand) {
    set(result, dtype(operand), shape(operand));
  }
  /// Result 0 holds the elements of operand 0, in the same order.
  void keep_elements();

  /// If a result is small enough to follow, its elements are `element(index)`.
  template <class Element>
  void follow(Element element, std::size_t result = 0) {
    const std::optional<std::size_t> count = followed_count(result);
    if (!count) return;
    const DimList shape = results_[result].shape;
    Numbers index(shape.size());
    Sizes elements;
    for (; elements.size() < *count; advance(index, shape)) elements.push_back(element(index));
    set_elements(result, elements);
  }

 private:
  static constexpr ValueType nothing{};

  std::optional<std::size_t> followed_count(std::size_t result) const;
  static void advance(Numbers& index, DimList shape);
  /// Forgets each element that the result's type may not hold.
  void set_elements(std::size_t result, Sizes& elements);

  std::span<ValueType> results_;
};

// Rules that several tables use.
void infer_like_input(Site& site);
void infer_broadcast(Site& site);
void infer_conv(Site& site);
void infer_gemm(Site& site);
void infer_quantize(Site& site);
void infer_dequantize(Site& site);
DimList matmul_shape(const Site& site, DimList a, DimList b);
DimList conv_shape(const Site& site, DimList input, DimList weights);
DimList pool_shape(const Site& site);
DimList global_pool_shape(const Site& site);

}  // namespace graft::onnx
