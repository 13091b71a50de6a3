#include "check/samples.hpp"

#include <algorithm>
#include <cmath>
#include <vector>

#include "base/limits.hpp"

namespace graft {
namespace {

struct Trial {
  bool unit_sizes;
  double spread;
  bool positive;
  int lowest, highest;  // of integers
};
// The first also makes the constants.
constexpr Trial trials[Sampler::trial_count] = {
    {false, 1, false, -4, 9}, {true, 1, false, 0, 1},   {false, 1, true, 1, 5},
    {false, 4, false, -9, 9}, {false, 1, false, 0, 1},  {false, 0.1, false, 0, 3},
    {false, 1, true, 0, 0},   {false, 2, false, -1, 1},
};

double tolerance_for(DType precision) {
  if (precision == DType::f64) return 1e-6;  // float attributes have only single precision
  return precision == DType::f16 ? 2e-2 : precision == DType::bf16 ? 1e-1 : 1e-4;
}

// The size of a usual element: cancellation makes small ones err by about this much.
double usual_magnitude(const Tensor& tensor) {
  std::vector<double> finite;
  for (std::int64_t i = 0; i < tensor.size(); ++i) {
    if (std::isfinite(tensor.real(i))) finite.push_back(std::abs(tensor.real(i)));
  }
  if (finite.empty()) return 0;
  const auto upper_quartile = finite.begin() + (std::ssize(finite) - 1) * 3 / 4;
  std::nth_element(finite.begin(), upper_quartile, finite.end());
  return *upper_quartile;
}

}  // namespace

// The standard's distributions differ between libraries, and a failure must be repeatable.
double Sampler::uniform() { return static_cast<double>(random_() >> 11) * 0x1p-53; }

std::int64_t Sampler::size_for(Dim dim) {
  if (dim.is_fixed()) return dim.fixed();
  const auto size = trials[trial_].unit_sizes ? 1 : 2 + static_cast<std::int64_t>(random_() % 4);
  return sizes_.try_emplace(dim.expression(), size).first->second;
}

Tensor Sampler::tensor(const ValueType& type) {
  std::vector<std::int64_t> shape;
  double count = 1;
  for (const Dim dim : type.shape) {
    count *= static_cast<double>(std::max<std::int64_t>(shape.emplace_back(size_for(dim)), 1));
  }
  made_ += count;
  if (!is_arithmetic(type.dtype) || made_ > static_cast<double>(limits::sample_elements)) return {};
  const Trial& trial = trials[trial_];
  Tensor tensor = Tensor::allocate(type.dtype, shape);
  for (std::int64_t i = 0; i < tensor.size(); ++i) {
    if (category(type.dtype) == Category::floating) {
      const double bell = 2 * trial.spread * (uniform() + uniform() + uniform() - 1.5);
      tensor.set_real(i, trial.positive ? std::abs(bell) + 0.125 : bell);
    } else if (type.dtype == DType::boolean) {
      tensor.set_integer(i, static_cast<std::int64_t>(random_() % 2));
    } else {
      const int lowest = is_signed(type.dtype) ? trial.lowest : std::max(trial.lowest, 0);
      tensor.set_integer(
          i, lowest + static_cast<std::int64_t>(random_() % (trial.highest - lowest + 1)));
    }
  }
  return tensor;
}

std::string Sampler::excess() const {
  if (made_ <= static_cast<double>(limits::sample_elements)) return {};
  return ": a test may have at most " + std::to_string(limits::sample_elements) + " such elements";
}

bool same_type_and_shape(const Tensor& a, const Tensor& b) {
  return a.dtype() == b.dtype() && a.is_sequence() == b.is_sequence() &&
         a.items().size() == b.items().size() &&
         std::equal(a.shape().begin(), a.shape().end(), b.shape().begin(), b.shape().end());
}

std::optional<std::int64_t> first_difference(const Tensor& expected, const Tensor& found,
                                             DType precision) {
  if (identical(expected, found)) return std::nullopt;
  if (!is_arithmetic(expected.dtype())) return 0;
  const bool is_float = category(expected.dtype()) == Category::floating;
  const double tolerance = std::max(tolerance_for(precision), tolerance_for(expected.dtype()));
  const double usual = is_float ? usual_magnitude(expected) : 0;
  for (std::int64_t i = 0; i < expected.size(); ++i) {
    const double a = expected.real(i), b = found.real(i);
    const bool is_close =
        a == b || (std::isnan(a) && std::isnan(b)) ||
        (std::isfinite(a) && std::abs(a - b) <= tolerance * (std::abs(a) + usual));
    if (is_float ? !is_close : expected.integer(i) != found.integer(i)) return i;
  }
  return std::nullopt;
}

}  // namespace graft
