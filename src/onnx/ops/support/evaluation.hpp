// What every kernel works with: its operands, its limits, and a way to decline.
#pragma once

#include <algorithm>
#include <memory>

#include "onnx/ops/support/inference.hpp"

namespace graft::onnx::ops {

/// Leaves the kernel: the call is invalid, too large, or has no exact answer. Valid models rarely
/// get here, so it unwinds to `compute` and no helper has to pass a failure on.
struct Declined {};
[[noreturn]] void decline();
inline void require(bool condition) {
  if (!condition) [[unlikely]]
    decline();
}

/// Declines for a size that its shape rule left unknown.
inline int64_t fixed(Dim size) {
  require(size.is_fixed());
  return size.fixed();
}

// Arithmetic on sizes, which declines on overflow.
int64_t plus(int64_t a, int64_t b);
int64_t times(int64_t a, int64_t b);
int64_t product(Shape sizes);
/// For a >= 0 and b > 0.
inline int64_t divide_up(int64_t a, int64_t b) { return a / b + (a % b != 0 ? 1 : 0); }

/// An axis or index, which may count from the back, as one in [0, count).
inline int64_t wrapped(int64_t index, int64_t count) {
  require(index >= -count && index < count);
  return index < 0 ? index + count : index;
}
/// For each of `rank` axes, 1 if it is listed. None may be listed twice.
Ints axis_flags(Shape axes, int64_t rank);
inline bool same(Shape a, Shape b) { return std::equal(a.begin(), a.end(), b.begin(), b.end()); }

inline bool is_number(DType type) { return is_arithmetic(type) && type != DType::boolean; }
/// The bytes in one element. Declines for strings and packed types.
int64_t width_of(DType type);
/// The elements of an i32 or i64 tensor of any rank.
Ints integers_of(const Tensor& tensor);

class Evaluation : public CallView {
 public:
  Evaluation(const Call& call, ShapeRule shape_rule, Computation& computation,
             std::span<Tensor> results);
  ~Evaluation();

  Computation& computation() const { return computation_; }
  /// True if the result becomes part of a model, where it must be right for every runtime.
  bool is_folding() const { return computation_.is_folding(); }

  /// A tensor or a sequence.
  const Tensor& value(size_t index) const;
  const Tensor& input(size_t index) const;
  /// An input that must have this element type.
  const Tensor& input(size_t index, DType type) const;
  /// An input of f16, bf16, f32 or f64.
  const Tensor& real_input(size_t index) const;
  const Tensor& sequence(size_t index) const;
  /// An integer input of rank 0 or 1.
  Ints list(size_t index) const;
  /// An integer input of one element.
  int64_t scalar(size_t index) const;

  /// An attribute that must be given.
  template <class T>
  const T& get(std::string_view name) const {
    const T* found = find<T>(name);
    require(found != nullptr);
    return *found;
  }
  bool flag(std::string_view name, bool fallback = false) const;

  /// The operator's shape rule, run on these operands. Declines if the rule rejects them.
  const Inference& inference() const;
  /// What that rule gives a result. Declines if it is unknown, as where runtimes disagree.
  Ints result_shape(size_t result = 0) const;
  DType result_dtype() const;

  /// Declines unless a result of this type and shape is within the limit.
  void reserve(DType type, Shape shape) const;
  void reserve(size_t bytes) const { require(bytes <= computation_.byte_limit()); }
  Tensor allocate(DType type, Shape shape) const;
  Tensor zeros(DType type, Shape shape) const;
  void spend(int64_t steps) const { require(computation_.spend(steps)); }

  size_t result_count() const { return results_.size(); }
  /// A result that the call does not ask for is dropped.
  void set_result(size_t index, Tensor result) const;
  /// Takes exactly as many as the call asks for, and returns the first.
  Tensor set_results(std::span<const Tensor> results) const;

 private:
  struct Inferred;
  const Inferred& inferred() const;

  ShapeRule shape_rule_;
  Computation& computation_;
  std::span<Tensor> results_;
  mutable std::unique_ptr<Inferred> inferred_;
};

}  // namespace graft::onnx::ops
