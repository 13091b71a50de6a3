#include "onnx/ops/support/convert.hpp"

#include <bit>
#include <cmath>
#include <limits>
#include <type_traits>

#include "onnx/ops/support/cpu.hpp"

#if defined(__x86_64__)
#include <immintrin.h>
#endif

namespace graft::onnx::ops {
namespace {

using std::uint16_t;
using std::uint32_t;

// These conversions select by masks and never branch, so that their loops are vectorized.
uint32_t select(bool condition, uint32_t a, uint32_t b) {
  const uint32_t mask = 0U - static_cast<uint32_t>(condition);
  return (a & mask) | (b & ~mask);
}
uint32_t bits_of(float number) { return std::bit_cast<uint32_t>(number); }
float float_of(uint32_t bits) { return std::bit_cast<float>(bits); }
constexpr std::int32_t f32_infinity = 0x7F80'0000;

enum class Half : uint16_t {};
enum class Brain : uint16_t {};
enum class Flag : std::uint8_t {};  // A file can hold any byte in a bool.

inline float widened(Half half) {
  const uint32_t bits = static_cast<uint16_t>(half);
  const auto magnitude = static_cast<std::int32_t>(bits & 0x7FFF);
  const uint32_t shifted = magnitude << 13;
  const uint32_t tiny = bits_of(static_cast<float>(magnitude) * 0x1p-24F);
  const uint32_t finite = select(magnitude < 0x400, tiny, shifted + ((127 - 15) << 23));
  const uint32_t quiet = select(magnitude > 0x7C00, 0x40'0000, 0);  // as F16C leaves a NaN
  return float_of((bits & 0x8000) << 16 | quiet |
                  select(magnitude >= 0x7C00, shifted | f32_infinity, finite));
}
float widened(Brain brain) { return float_of(uint32_t{static_cast<uint16_t>(brain)} << 16); }
int64_t widened(Flag flag) { return flag != Flag{} ? 1 : 0; }
template <class T>
auto widened(T number) {
  if constexpr (std::is_integral_v<T> && !std::is_same_v<T, uint64_t>) {
    return int64_t{number};
  } else {
    return number;
  }
}

// Drops the low bits, rounding to nearest even.
uint32_t shift_rounded(uint32_t bits, int count) {
  return (bits + (1U << (count - 1)) - 1 + (bits >> count & 1)) >> count;
}

inline Half to_half(float number) {
  const uint32_t bits = bits_of(number);
  const auto magnitude = static_cast<std::int32_t>(bits & 0x7FFF'FFFF);
  // Floats next to 0.5 lie 2^-24 apart, as f16's subnormals do, so this sum rounds as they must.
  const uint32_t tiny = bits_of(float_of(magnitude) + 0.5F) - bits_of(0.5F);
  uint32_t half = shift_rounded(magnitude - ((127 - 15) << 23), 13);
  half = select(magnitude < (127 - 14) << 23, tiny, half);
  half = select(magnitude >= (127 + 16) << 23, 0x7C00, half);
  half = select(magnitude > f32_infinity, 0x7E00, half);
  return static_cast<Half>(static_cast<uint16_t>((bits >> 16 & 0x8000) | half));
}

inline Brain to_brain(float number) {
  const uint32_t bits = bits_of(number);
  const bool is_nan = static_cast<std::int32_t>(bits & 0x7FFF'FFFF) > f32_infinity;
  return static_cast<Brain>(
      static_cast<uint16_t>(select(is_nan, bits >> 16 | 0x40, shift_rounded(bits, 16))));
}

// Rounds an inexact number to the neighbour with an odd last bit. Rounding that again, to a
// shorter format, gives what one rounding would.
template <class Wide>
float rounded_to_odd(Wide number) {
  const auto nearest = static_cast<float>(number);
  if constexpr (!std::is_same_v<Wide, float>) {
    using Exact = std::conditional_t<std::is_integral_v<Wide>, long double, double>;
    const Exact exact = std::abs(static_cast<Exact>(number));
    const Exact got = std::abs(static_cast<Exact>(nearest));
    if (got > exact) return float_of((bits_of(nearest) - 1) | 1);
    if (got < exact) return float_of(bits_of(nearest) | 1);
  }
  return nearest;
}

template <class T, class Wide>
T narrowed(Wide number) {
  if constexpr (std::is_same_v<T, Half>) {
    return to_half(rounded_to_odd(number));
  } else if constexpr (std::is_same_v<T, Brain>) {
    return to_brain(rounded_to_odd(number));
  } else if constexpr (std::is_same_v<T, Flag>) {
    return static_cast<Flag>(number != 0 ? 1 : 0);
  } else {
    return static_cast<T>(number);
  }
}

// Whether each float lies in the range of T once its fraction is cut off.
template <class T, class Wide>
bool all_fit(Elements<Wide> numbers, int64_t count) {
  constexpr auto lowest = static_cast<Wide>(std::numeric_limits<T>::min());
  constexpr Wide beyond = 2 * static_cast<Wide>(T{1} << (std::numeric_limits<T>::digits - 1));
  int fits = 1;
  for (int64_t i = 0; i < count; ++i) {
    // Beside a large `lowest`, the 1 is lost in rounding.
    fits &= (int{numbers[i] > lowest - 1} | int{numbers[i] == lowest}) & int{numbers[i] < beyond};
  }
  return fits != 0;
}

template <class Visitor>
auto with_type(DType type, Visitor visit) {
  // clang-format off
  switch (type) {
    case DType::f32: return visit(float{});
    case DType::f64: return visit(double{});
    case DType::f16: return visit(Half{});
    case DType::bf16: return visit(Brain{});
    case DType::boolean: return visit(Flag{});
    case DType::i8: return visit(std::int8_t{});
    case DType::i16: return visit(std::int16_t{});
    case DType::i32: return visit(std::int32_t{});
    case DType::i64: return visit(int64_t{});
    case DType::u8: return visit(std::uint8_t{});
    case DType::u16: return visit(uint16_t{});
    case DType::u32: return visit(uint32_t{});
    case DType::u64: return visit(uint64_t{});
    default: decline();
  }
  // clang-format on
}

void widen(DType type, const std::byte* from, DType wide, std::byte* to, int64_t count) {
  with_type(type, [=]<class T>(T) {
    const auto fill = [=]<class Wide>(Wide* __restrict target) {
      const Elements<T> source(from);
      for (int64_t i = 0; i < count; ++i) target[i] = static_cast<Wide>(widened(source[i]));
    };
    if (wide == DType::i32) return fill(reinterpret_cast<std::int32_t*>(to));
    fill(reinterpret_cast<decltype(widened(T{}))*>(to));
  });
}

template <class Wide>
void narrow_from(const std::byte* from, DType type, std::byte* __restrict to, int64_t count) {
  with_type(type, [=]<class T>(T) {
    const Elements<Wide> source(from);
    if constexpr (std::is_integral_v<T> && std::is_floating_point_v<Wide>)
      require(all_fit<T>(source, count));
    T* target = reinterpret_cast<T*>(to);
    for (int64_t i = 0; i < count; ++i) target[i] = narrowed<T>(source[i]);
  });
}

void narrow(DType wide, const std::byte* from, DType type, std::byte* to, int64_t count) {
  // clang-format off
  switch (wide) {
    case DType::f32: return narrow_from<float>(from, type, to, count);
    case DType::f64: return narrow_from<double>(from, type, to, count);
    case DType::i32: return narrow_from<std::int32_t>(from, type, to, count);
    case DType::i64: return narrow_from<int64_t>(from, type, to, count);
    default: return narrow_from<uint64_t>(from, type, to, count);
  }
  // clang-format on
}

#if defined(__x86_64__)
// Converts between f16 and f32 in groups of 8, and returns how many it has converted.
GRAFT_AVX2 int64_t convert_by_f16c(bool widens, const std::byte* from, std::byte* to,
                                   int64_t count) {
  const __m256 payload = _mm256_castsi256_ps(_mm256_set1_epi32(0x3F'FFFF));
  const __m256 quiet = _mm256_castsi256_ps(_mm256_set1_epi32(0x40'0000));
  int64_t done = 0;
  for (; widens && done + 8 <= count; done += 8) {
    const __m128i halves = _mm_loadu_si128(reinterpret_cast<const __m128i_u*>(from + 2 * done));
    _mm256_storeu_ps(reinterpret_cast<float*>(to + 4 * done), _mm256_cvtph_ps(halves));
  }
  for (; done + 8 <= count; done += 8) {
    __m256 floats = _mm256_loadu_ps(reinterpret_cast<const float*>(from + 4 * done));
    // A NaN loses its payload, as in to_half.
    const __m256 is_nan = _mm256_cmp_ps(floats, floats, _CMP_UNORD_Q);
    floats = _mm256_or_ps(_mm256_andnot_ps(_mm256_and_ps(is_nan, payload), floats),
                          _mm256_and_ps(is_nan, quiet));
    _mm_storeu_si128(reinterpret_cast<__m128i_u*>(to + 2 * done),
                     _mm256_cvtps_ph(floats, _MM_FROUND_TO_NEAREST_INT));
  }
  return done;
}
#else
int64_t convert_by_f16c(bool, const std::byte*, std::byte*, int64_t) { return 0; }
#endif

}  // namespace

DType wide_type(DType type) {
  if (type == DType::i64 || type == DType::f64 || type == DType::u64) return type;
  if (is_real(type)) return DType::f32;
  require(is_arithmetic(type));
  return DType::i64;
}

void convert(DType from_type, const std::byte* from, DType to_type, std::byte* to, int64_t count) {
  const bool widens_halves = from_type == DType::f16 && to_type == DType::f32;
  const bool makes_halves = from_type == DType::f32 && to_type == DType::f16;
  if ((widens_halves || makes_halves) && count >= 64 && has_avx2()) {
    const int64_t done = convert_by_f16c(widens_halves, from, to, count);
    from += done * width_of(from_type);
    to += done * width_of(to_type);
    count -= done;
  }
  DType wide = wide_type(from_type);
  // Masks and levels are often large, and no vector instruction converts from i64.
  if (wide == DType::i64 && to_type != wide && (from_type == DType::i32 || width_of(from_type) < 4))
    wide = DType::i32;
  if (wide == from_type) return narrow(wide, from, to_type, to, count);
  if (wide == to_type) return widen(from_type, from, wide, to, count);
  BlockBuffer buffer;
  for (int64_t done = 0; done < count; done += block_size) {
    const int64_t block = std::min(block_size, count - done);
    convert(from_type, from + done * width_of(from_type), wide, buffer.bytes, block);
    convert(wide, buffer.bytes, to_type, to + done * width_of(to_type), block);
  }
}

Tensor converted(const Tensor& tensor, DType type) {
  if (tensor.dtype() == type) return tensor;
  require(is_arithmetic(tensor.dtype()) && is_arithmetic(type));
  Tensor result = Tensor::allocate(type, tensor.shape());
  convert(tensor.dtype(), tensor.data(), type, result.writable(), tensor.size());
  return result;
}

Tensor zero_sums(const Evaluation& call, DType type, Shape shape) {
  call.reserve(type, shape);
  Tensor sums = Tensor::allocate(DType::f64, shape);
  std::memset(sums.writable(), 0, sums.byte_size());
  return sums;
}

Tensor scalar_of(DType type, double number) {
  Tensor result = Tensor::allocate(type, {});
  convert(DType::f64, reinterpret_cast<const std::byte*>(&number), type, result.writable(), 1);
  return result;
}

}  // namespace graft::onnx::ops
