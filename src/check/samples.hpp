// The seeded data on which graphs are compared.
#pragma once

#include <cstdint>
#include <graft/graph.hpp>
#include <map>
#include <span>
#include <string>
#include <vector>

#include "check/random.hpp"

namespace graft::check {

enum class Spread : std::uint8_t {
  ordinary,
  indices,   // ordinary floats, and integers that are 0 or 1
  positive,  // as Log and divisors need
  ties,      // a few round numbers
  near,      // at and around the constants of the graphs
  extreme,   // -0.0, infinities, NaN and the limits of integers
  tiny,
  large,
  negative,
  zeros,
};

/// Adds the first numbers of each constant and attribute, and keeps the list sorted and distinct.
void add_landmarks(const Graph& graph, std::vector<double>& landmarks);

class Sampler {
 public:
  explicit Sampler(std::uint64_t seed) : random_(seed) {}

  /// Equal symbols get equal sizes. No tensor if the type has no arithmetic, or if this
  /// sampler would have made more than limits::sample_elements.
  Tensor tensor(const ValueType& type, Spread spread = Spread::ordinary);
  Tensor tensor(DType type, Tensor::Shape shape, Spread spread);
  /// After no tensor was given: ": …" with the limit, if that is why.
  std::string excess() const;
  /// It has no effect on a size that is fixed, or that was set or drawn before.
  void set_size(Dim size, std::int64_t number);

  /// The range of the sizes that are drawn for symbols.
  std::int64_t least_size = 2, greatest_size = 5;
  std::span<const double> landmarks;
  bool is_finite = false;

 private:
  double real(DType type, Spread spread);
  std::int64_t integer(DType type, Spread spread);
  double near_landmark(double greatest);

  Random random_;
  double made_ = 0;
  std::map<std::uint32_t, std::int64_t> sizes_;
};

}  // namespace graft::check
