#include "check/models/measure.hpp"

#include <algorithm>
#include <cmath>

#include "check/evaluator.hpp"
#include "check/models/inputs.hpp"
#include "check/rounding.hpp"
#include "program/program.hpp"

namespace graft::check {
namespace {

struct Sums {
  std::uint64_t count = 0;
  double total = 0, squares = 0, low = HUGE_VAL, high = -HUGE_VAL;

  void add(double number) {
    if (!std::isfinite(number)) return;
    ++count;
    total += number;
    squares += number * number;
    low = std::min(low, number);
    high = std::max(high, number);
  }
  void add(const Tensor& tensor) {
    if (tensor.is_sequence()) return;
    if (tensor.dtype() == DType::f32) {
      const Elements<float> numbers = tensor.elements<float>();
      for (std::int64_t i = 0; i < tensor.size(); ++i) add(numbers[i]);
    } else if (is_arithmetic(tensor.dtype())) {
      for (std::int64_t i = 0; i < tensor.size(); ++i) add(tensor.real(i));
    }
  }
  Measurement summary() const {
    if (count == 0) return {};
    const double mean = total / static_cast<double>(count);
    const double variance = squares / static_cast<double>(count) - mean * mean;
    return {count, mean, std::sqrt(std::max(variance, 0.0)), low, high};
  }
};

// A pack may have given an input another float type by now.
Feed fitted(const Host& model, Feed feed) {
  for (const ValueId input : model.graph()[main_region].inputs) {
    const auto given = feed.find(model.value_name(input));
    if (given != feed.end())
      given->second = converted(given->second, model.graph().type(input).dtype);
  }
  return feed;
}

}  // namespace

const Pack& richest(std::span<const Pack> packs) {
  return *std::ranges::max_element(
      packs, {}, [](const Pack& pack) { return pack.program().operators.size(); });
}

Measurements measure(const Pack& pack, Host& model, const CheckOptions& options) {
  std::vector<Sums> sums(model.graph().value_count());
  Evaluator evaluator(pack, model, whole_model(options.cancel));
  evaluator.on_value = [&](ValueId value, const Tensor& tensor) {
    if (index_of(value) < sums.size()) sums[index_of(value)].add(tensor);
  };
  for (const Feed& feed : options.feeds) evaluator.run(model_inputs(model, fitted(model, feed), 0));
  Measurements found(sums.size());
  std::ranges::transform(sums, found.begin(), &Sums::summary);
  return found;
}

}  // namespace graft::check
