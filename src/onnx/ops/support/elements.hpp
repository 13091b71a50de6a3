// The elementwise operators on symbolic integers, by which the elements of shapes are followed.
#pragma once

#include "onnx/ops/support/inference.hpp"

namespace graft::onnx::ops::symbolic {

/// Sizes that fit in memory do not wrap around in arithmetic with each other, but they do with a
/// number that stands for "no limit".
inline bool may_wrap(Dim a, Dim b) {
  constexpr int64_t large = int64_t{1} << 32;
  const auto is_large = [](Dim d) {
    return d.is_fixed() && (d.fixed() > large || d.fixed() < -large);
  };
  return (is_large(a) && !b.is_fixed()) || (is_large(b) && !a.is_fixed());
}

inline Dim add(const Inference& call, Dim a, Dim b) {
  return may_wrap(a, b) ? Dim() : call.dims.add(a, b);
}
inline Dim sub(const Inference& call, Dim a, Dim b) {
  return may_wrap(a, b) ? Dim() : call.dims.sub(a, b);
}
inline Dim mul(const Inference& call, Dim a, Dim b) {
  return may_wrap(a, b) ? Dim() : call.dims.mul(a, b);
}
inline Dim min(const Inference& call, Dim a, Dim b) { return call.dims.min(a, b); }
inline Dim max(const Inference& call, Dim a, Dim b) { return call.dims.max(a, b); }
inline Dim negate(const Inference& call, Dim a) { return call.dims.sub(0, a); }
inline Dim magnitude(const Inference& call, Dim a) { return call.dims.max(a, negate(call, a)); }
inline Dim sign(const Inference& call, Dim a) { return call.dims.max(call.dims.min(a, 1), -1); }
inline Dim relu(const Inference& call, Dim a) { return call.dims.max(a, 0); }
inline Dim invert(const Inference& call, Dim a) { return call.dims.sub(1, a); }

/// Div rounds towards zero.
inline Dim div(const Inference& call, Dim a, Dim b) {
  DimTable& dims = call.dims;
  if (!call.is_at_least(b, 0)) {
    return call.is_at_least(0, b) ? negate(call, div(call, a, negate(call, b))) : Dim();
  }
  const Dim floor = dims.floor_div(a, b);
  if (call.is_at_least(a, 0) || dims.mul(floor, b) == a) return floor;
  return dims.sub(dims.floor_div(relu(call, a), b), dims.floor_div(relu(call, negate(call, a)), b));
}

inline Dim mod(const Inference& call, Dim a, Dim b) {
  const bool follows_divisor =
      call.integer("fmod", 0) == 0 || (call.is_at_least(a, 0) && call.is_at_least(b, 0));
  return follows_divisor ? call.dims.mod(a, b)
                         : call.dims.sub(a, call.dims.mul(div(call, a, b), b));
}

inline Dim truth(Truth answer) {
  return answer == Truth::unknown ? Dim() : Dim(answer == Truth::yes);
}
inline Dim equal(const Inference& call, Dim a, Dim b) { return truth(call.dims.equal(a, b)); }
inline Dim less(const Inference& call, Dim a, Dim b) { return truth(call.dims.less(a, b)); }
inline Dim greater(const Inference& call, Dim a, Dim b) { return less(call, b, a); }
inline Dim at_most(const Inference& call, Dim a, Dim b) { return invert(call, less(call, b, a)); }
inline Dim at_least(const Inference& call, Dim a, Dim b) { return invert(call, less(call, a, b)); }
inline Dim differ(const Inference& call, Dim a, Dim b) { return invert(call, equal(call, a, b)); }

template <int decisive>
Dim logical(const Inference& /*call*/, Dim a, Dim b) {
  if (a == decisive || b == decisive) return decisive;
  return a.is_fixed() && b.is_fixed() ? 1 - decisive : Dim();
}

}  // namespace graft::onnx::ops::symbolic
