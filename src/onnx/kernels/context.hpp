// What every kernel works with: its call, its limits, and a way to decline.
#pragma once

#include <algorithm>
#include <boost/container/small_vector.hpp>
#include <cstdint>
#include <span>
#include <string_view>

#include <graft/host.hpp>

namespace graft::onnx::kernels {

using std::int64_t;
using std::size_t;
using std::uint64_t;
using Shape = Tensor::Shape;

/// A short list of sizes, axes or strides.
// NOLINTNEXTLINE(bugprone-exception-escape): moving a small_vector never allocates
class Ints : public boost::container::small_vector<int64_t, 8> {
 public:
  using small_vector::small_vector;
  explicit Ints(Shape numbers) : small_vector(numbers.begin(), numbers.end()) {}
  operator Shape() const { return {data(), size()}; }
  Ints& append(Shape numbers);
};

/// Leaves the kernel: the call is invalid, too large, or has no exact answer. Valid models rarely
/// get here, so it unwinds to run_kernel and no helper has to pass a failure on.
struct Declined {};
[[noreturn]] void decline();
inline void require(bool condition) {
  if (!condition) [[unlikely]]
    decline();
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

inline bool is_real(DType type) {
  return type == DType::f32 || type == DType::f64 || type == DType::f16 || type == DType::bf16;
}
inline bool is_number(DType type) { return is_arithmetic(type) && type != DType::boolean; }
/// The bytes in one element. Declines for strings and packed types.
int64_t width_of(DType type);
/// The elements of an i32 or i64 tensor of any rank.
Ints integers_of(const Tensor& tensor);

class Context {
 public:
  Context(const Call& call, Computation& computation, std::span<Tensor> results)
      : call_(call), computation_(computation), results_(results) {}

  /// Whether the call has a meaning older than that of opset `version`.
  bool is_before(int version) const { return call_.version != 0 && call_.version < version; }
  Computation& computation() const { return computation_; }

  size_t input_count() const { return call_.operands.size(); }
  bool has(size_t index) const { return index < input_count() && call_.operands[index].present; }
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

  bool has(std::string_view attribute) const;
  /// Null if it is absent.
  template <class T>
  const T* find(std::string_view name) const {
    const Attribute* attribute = find_attribute(call_.attributes, name);
    if (attribute == nullptr) return nullptr;
    require(std::holds_alternative<T>(attribute->value));
    return std::get_if<T>(&attribute->value);
  }
  template <class T>
  const T& get(std::string_view name) const {
    const T* found = find<T>(name);
    require(found != nullptr);
    return *found;
  }
  int64_t integer(std::string_view name, int64_t fallback) const;
  bool flag(std::string_view name, bool fallback = false) const;
  double real(std::string_view name, double fallback) const;
  std::string_view text(std::string_view name, std::string_view fallback) const;
  /// A list of exactly `count` numbers, which are all `fallback` if it is absent.
  Ints integers(std::string_view name, size_t count, int64_t fallback) const;
  DType dtype(std::string_view name, DType fallback = DType::unknown) const;
  /// The attribute "axis" of an operator on `rank` axes.
  int64_t axis(int64_t fallback, int64_t rank) const;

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
  const Call& call_;
  Computation& computation_;
  std::span<Tensor> results_;
};

}  // namespace graft::onnx::kernels
