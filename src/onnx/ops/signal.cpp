// Fourier transforms, and the windows and filters that go with them.
#include <complex>
#include <numbers>
#include <vector>

#include "onnx/ops/family.hpp"
#include "onnx/ops/support/convert.hpp"
#include "onnx/ops/support/strided.hpp"

namespace graft::onnx::ops {
namespace {

using Complex = std::complex<double>;

// The discrete Fourier transform of one length, which is split at each of its prime factors.
class Fourier {
 public:
  Fourier(const Evaluation& call, int64_t length, int64_t count, bool is_inverse)
      : length_(length) {
    call.reserve(times(length, sizeof(Complex)));
    for (int64_t rest = length, factor = 2; rest > 1; ++factor) {
      if (factor * factor > rest) factor = rest;
      for (; rest % factor == 0; rest /= factor) factors_.push_back(factor);
    }
    constexpr int64_t steps_per_term = 8;
    for (const int64_t factor : factors_)
      call.spend(times(times(length, count), factor * steps_per_term));
    const double turn = (is_inverse ? 2 : -2) * std::numbers::pi / static_cast<double>(length);
    for (int64_t k = 0; k < length; ++k)
      roots_.push_back(std::polar(1.0, turn * static_cast<double>(k)));
  }

  // Transforms each `stride`-th number of `from`.
  void run(const Complex* from, Complex* to, int64_t stride = 1, size_t level = 0) {
    if (level == factors_.size()) {
      *to = *from;
      return;
    }
    const int64_t radix = factors_[level], part = length_ / stride / radix;
    for (int64_t r = 0; r < radix; ++r)
      run(from + r * stride, to + r * part, stride * radix, level + 1);
    terms_.resize(radix);
    for (int64_t k = 0; k < part; ++k) {
      for (int64_t r = 0; r < radix; ++r) terms_[r] = to[r * part + k];
      for (int64_t bin = k; bin < radix * part; bin += part) {
        to[bin] = terms_[0];
        for (int64_t r = 1; r < radix; ++r)
          to[bin] += terms_[r] * roots_[r * bin * stride % length_];
      }
    }
  }

 private:
  int64_t length_;
  Ints factors_;
  std::vector<Complex> roots_, terms_;
};

Dim one_sided(const Inference& call, Dim length) {
  return call.dims.add(call.dims.floor_div(length, 2), 1);
}

struct Transform {
  explicit Transform(const Inference& call)
      : is_inverse(call.integer("inverse", 0) != 0),
        is_one_sided(call.integer("onesided", 0) != 0),
        axis(call.has(2)          ? call.item(2)
             : call.is_before(20) ? 1
                                  : -2) {
    if (!axis.is_fixed()) return;
    const Dim given = call.size(0, axis.fixed());
    length = call.has(1)     ? call.item(1)
             : gives_reals() ? call.dims.mul(call.dims.sub(given, 1), 2)
                             : given;
  }
  bool gives_reals() const { return is_inverse && is_one_sided; }

  bool is_inverse, is_one_sided;
  Dim axis, length;
};

void infer_dft(Inference& call) {
  const Transform dft(call);
  if (!dft.axis.is_fixed()) return call.keep_rank();
  const Dim bins = dft.is_one_sided && !dft.is_inverse ? one_sided(call, dft.length) : dft.length;
  const DimList shape = call.resized(call.shape(0), dft.axis.fixed(), bins);
  call.set(0, call.dtype(0), call.resized(shape, -1, dft.gives_reals() ? 1 : 2));
}

Tensor dft(const Evaluation& call) {
  const Tensor& x = call.real_input(0);
  Ints shape = call.result_shape();
  const Transform dft(call.inference());
  const int64_t axis = wrapped(fixed(dft.axis), x.rank()), last = x.rank() - 2;
  const int64_t length = fixed(dft.length), given = x.shape()[axis], bins = shape[axis];
  const int64_t parts = x.shape().back(), result_parts = shape.back();
  require(axis <= last && length > 0 && given > 0 && (parts == 1 || parts == 2));
  require(!dft.is_one_sided || parts == (dft.is_inverse ? 2 : 1));
  std::rotate(shape.nth(axis), shape.nth(axis + 1), shape.nth(last + 1));
  Tensor result = zero_sums(call, x.dtype(), shape);

  const int64_t count = x.size() / (given * parts);
  const int64_t used = std::min(given, dft.gives_reals() ? length / 2 + 1 : length);
  const double divisor = dft.is_inverse ? static_cast<double>(length) : 1;
  Fourier fourier(call, length, count, dft.is_inverse);
  const Reals signals(moved_axis(x, axis, last));
  std::vector<Complex> signal(length), spectrum(length);
  auto* to = result.writable<double>();
  for (int64_t row = 0; row < count; ++row) {
    for (int64_t i = 0; i < used; ++i) {
      const int64_t at = (row * given + i) * parts;
      signal[i] = {signals[at], parts == 2 ? signals[at + 1] : 0};
      // The half of the spectrum that is left out mirrors the other.
      if (dft.gives_reals() && i > 0) signal[length - i] = std::conj(signal[i]);
    }
    fourier.run(signal.data(), spectrum.data());
    for (int64_t k = 0; k < bins; ++k) {
      *to++ = spectrum[k].real() / divisor;
      if (result_parts == 2) *to++ = spectrum[k].imag() / divisor;
    }
  }
  return moved_axis(converted(result, x.dtype()), last, axis);
}

void infer_stft(Inference& call) {
  DimTable& dims = call.dims;
  const Dim length = call.has(3) ? call.item(3) : call.size(2, 0);
  const Dim frames = dims.add(dims.floor_div(dims.sub(call.size(0, 1), length), call.item(1)), 1);
  const Dim bins = call.integer("onesided", 1) != 0 ? one_sided(call, length) : length;
  call.set(0, call.dtype(0), Sizes{call.size(0, 0), frames, bins, 2});
}

void infer_window(Inference& call) {
  call.set(0, call.dtype_attribute("output_datatype", DType::f32), Sizes{call.item(0)});
}

void infer_mel_weights(Inference& call) {
  call.set(0, call.dtype_attribute("output_datatype", DType::f32),
           Sizes{one_sided(call, call.item(1)), call.item(0)});
}

constexpr Implementation table[] = {
    {"DFT", infer_dft, dft},
    {"STFT", infer_stft},
    {"BlackmanWindow HammingWindow HannWindow", infer_window},
    {"MelWeightMatrix", infer_mel_weights},
};

}  // namespace

constexpr Table signal_ops = table;

}  // namespace graft::onnx::ops
