// The one walker behind every elementwise operator. It broadcasts and converts a block at a time,
// so an operator needs only a plain loop for each wide type.
#pragma once

#include <cmath>
#include <initializer_list>
#include <limits>
#include <type_traits>

#include "onnx/ops/support/convert.hpp"

namespace graft::onnx::ops {

inline constexpr size_t max_mapped_operands = 3;

struct Loop {
  void (*run)(const std::byte* const* operands, std::byte* results, int64_t count) = nullptr;
  DType result = DType::unknown;  ///< The type that it writes.
  bool may_decline = false;
};

struct Mapped {
  Tensor tensor;
  DType as;  ///< The type that the loop reads.
};

Tensor map(const Evaluation& call, Loop loop, std::initializer_list<Mapped> operands, DType result);
/// As `converted`, but within the call's limit, and as a recipe if that saves memory.
Tensor cast(const Evaluation& call, const Tensor& tensor, DType type);

template <class T>
inline constexpr DType dtype_of = std::is_same_v<T, bool>      ? DType::boolean
                                  : std::is_same_v<T, float>   ? DType::f32
                                  : std::is_same_v<T, double>  ? DType::f64
                                  : std::is_same_v<T, int64_t> ? DType::i64
                                                               : DType::u64;

template <class T>
T element_of(const std::byte* elements, int64_t index) {
  if constexpr (std::is_same_v<T, bool>) {
    return elements[index] != std::byte{};  // A file can hold any byte in a bool.
  } else {
    return Elements<T>(elements)[index];
  }
}

/// The loop that applies a function object to one or two operands of type T.
template <class Function, class T>
constexpr Loop loop_of() {
  constexpr auto at = [](const std::byte* a, [[maybe_unused]] const std::byte* b, int64_t i) {
    if constexpr (std::is_invocable_v<Function, T, T>) {
      return Function{}(element_of<T>(a, i), element_of<T>(b, i));
    } else {
      return Function{}(element_of<T>(a, i));
    }
  };
  using At = decltype(at);
  using Result = decltype(at(nullptr, nullptr, 0));
  return {[](const std::byte* const* operands, std::byte* results, int64_t count) {
            const std::byte* a = operands[0];
            const std::byte* b = operands[1];
            auto* __restrict out = reinterpret_cast<Result*>(results);
            for (int64_t i = 0; i < count; ++i) out[i] = At{}(a, b, i);
          },
          dtype_of<Result>};
}

/// Which element types an operator takes.
enum Takes : unsigned {
  bools = 1,
  integers = 2,
  reals = 4,
  reals_in_f64 = 8,               ///< The same types, computed in f64 and rounded once.
  some_integers = 16 | integers,  ///< It declines for others, such as a divisor of 0.
  numbers = integers | reals,
};

/// An operator on operands of one type. Its result has that type too, or is bool.
struct Elementwise {
  unsigned takes = 0;
  Loop f32, f64, i64, u64, boolean;

  Tensor operator()(const Evaluation& call, const Tensor& x) const;
  Tensor operator()(const Evaluation& call, const Tensor& a, const Tensor& b) const;
};

template <unsigned takes, class Function>
constexpr Elementwise elementwise(Function) {
  Elementwise op{takes};
  if constexpr ((takes & reals) != 0) op.f32 = loop_of<Function, float>();
  if constexpr ((takes & (reals | reals_in_f64)) != 0) op.f64 = loop_of<Function, double>();
  if constexpr ((takes & bools) != 0) op.boolean = loop_of<Function, bool>();
  if constexpr ((takes & integers) != 0) op.i64 = loop_of<Function, int64_t>();
  if constexpr ((takes & integers) != 0) op.u64 = loop_of<Function, uint64_t>();
  op.i64.may_decline = op.u64.may_decline = (takes & some_integers) == some_integers;
  return op;
}

/// Integers are added and multiplied as unsigned ones, so that overflow wraps.
template <class T>
auto wrapping(T number) {
  if constexpr (std::is_integral_v<T>) {
    return static_cast<uint64_t>(number);
  } else {
    return number;
  }
}
inline constexpr auto sum_of = []<class T>(T a, T b) {
  return static_cast<T>(wrapping(a) + wrapping(b));
};
inline constexpr auto product_of = []<class T>(T a, T b) {
  return static_cast<T>(wrapping(a) * wrapping(b));
};
inline constexpr auto negative_of = []<class T>(T x) { return static_cast<T>(-wrapping(x)); };
template <class T>
bool is_nan(T number) {
  return std::is_floating_point_v<T> && __builtin_isnan(static_cast<double>(number));
}
template <class T>
bool is_negative(T number) {
  return std::is_signed_v<T> && number < T{};
}
inline constexpr auto magnitude_of = []<class T>(T x) {
  if constexpr (std::is_floating_point_v<T>) {
    return static_cast<T>(__builtin_fabs(x));
  } else {
    return is_negative(x) ? negative_of(x) : x;
  }
};
// A NaN on either side wins.
inline constexpr auto larger_of = []<class T>(T a, T b) { return a < b || is_nan(b) ? b : a; };
inline constexpr auto smaller_of = []<class T>(T a, T b) { return b < a || is_nan(b) ? b : a; };
// From 1 / epsilon up, floats are whole numbers, so this sum rounds. Unlike a call of nearbyint, it
// is vectorized.
inline constexpr auto nearest_even = []<class T>(T x) {
  constexpr T whole = 1 / std::numeric_limits<T>::epsilon();
  const T size = std::abs(x);
  return std::copysign(size < whole ? size + whole - whole : size, x);
};

extern const Elementwise add, subtract, multiply, divide, maximum, minimum;

}  // namespace graft::onnx::ops
