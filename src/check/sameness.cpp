#include "check/sameness.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <limits>
#include <utility>

#include "check/rounding.hpp"
#include "check/samples.hpp"

namespace graft::check {
namespace {

constexpr double infinity = std::numeric_limits<double>::infinity();

/// A tensor among the outputs, of which a sequence has several.
struct Item {
  std::size_t output;
  Tensor tensor;
};
using Items = std::vector<Item>;

/// An element that differs by more than its type's tolerance.
struct Suspect {
  std::size_t item;
  std::int64_t index;
  double unexplained = infinity;
  double noise[2] = {0, 0};  // the most that rounding has moved it, in each graph
};

std::vector<Tensor> compared_values(const Run& run) {
  std::vector<Tensor> values = run.outputs;
  for (const StandIn& node : run.stand_ins)
    values.insert(values.end(), node.operands.begin(), node.operands.end());
  return values;
}

Items items_of(std::span<const Tensor> outputs) {
  Items items;
  for (std::size_t i = 0; i < outputs.size(); ++i) {
    if (!outputs[i]) continue;
    for (const Tensor& tensor :
         outputs[i].is_sequence() ? outputs[i].items() : outputs.subspan(i, 1))
      items.push_back({i, tensor});
  }
  return items;
}

bool same_shape(const Tensor& a, const Tensor& b) {
  return std::equal(a.shape().begin(), a.shape().end(), b.shape().begin(), b.shape().end());
}

bool same_type(const Tensor& a, const Tensor& b) {
  if (!a || !b) return !a && !b;
  return a.dtype() == b.dtype() && a.is_sequence() == b.is_sequence() && same_shape(a, b) &&
         std::equal(a.items().begin(), a.items().end(), b.items().begin(), b.items().end(),
                    same_type);
}

bool same_shapes(const Items& a, const Items& b) {
  return std::equal(a.begin(), a.end(), b.begin(), b.end(),
                    [](const Item& x, const Item& y) { return same_shape(x.tensor, y.tensor); });
}

std::optional<Difference> type_difference(std::span<const Tensor> before,
                                          std::span<const Tensor> after) {
  if (before.size() != after.size())
    return Difference{0, fmt::format("{} results became {}", before.size(), after.size())};
  for (std::size_t i = 0; i < before.size(); ++i) {
    if (same_type(before[i], after[i])) continue;
    return Difference{i, fmt::format("{} became {}", type_text(before[i]), type_text(after[i])),
                      before[i], after[i]};
  }
  return std::nullopt;
}

// An f64 gets little less than an f32, since float attributes have only single precision.
double tolerance_of(DType type) {
  return type == DType::f64 ? 1e-6 : type == DType::f32 ? 2e-5 : type == DType::f16 ? 4e-3 : 3e-2;
}

/// How far an element of one output may be from where it was.
class Tolerance {
 public:
  Tolerance(const Tensor& original, double relative) : relative_(relative) {
    std::vector<double> sizes;
    for (std::int64_t i = 0; i < original.size(); ++i) {
      if (std::isfinite(original.real(i))) sizes.push_back(std::abs(original.real(i)));
    }
    if (sizes.empty()) return;
    largest = *std::max_element(sizes.begin(), sizes.end());
    const auto median = sizes.begin() + (std::ssize(sizes) - 1) / 2;
    std::nth_element(sizes.begin(), median, sizes.end());
    // Cancellation makes a small element err as much as a usual one does.
    floor_ = relative * *median + 1e-12 * std::min(largest, 1e6);
  }
  double at(double number) const {
    return std::isfinite(number) ? relative_ * std::abs(number) + floor_ : 0;
  }

  double largest = 0;

 private:
  double relative_, floor_ = 0;
};

double distance(const Tensor& a, const Tensor& b, std::int64_t index) {
  if (!is_real(a.dtype())) return a.integer(index) == b.integer(index) ? 0 : infinity;
  const double x = a.real(index), y = b.real(index);
  if (x == y || (std::isnan(x) && std::isnan(y))) return 0;
  return std::isfinite(x) && std::isfinite(y) ? std::abs(x - y) : infinity;
}

std::vector<Suspect> suspects_of(const Items& before, const Items& after, const Leeway& leeway,
                                 double slack) {
  std::vector<Suspect> suspects;
  for (std::size_t item = 0; item < before.size() && !leeway.changes; ++item) {
    const Tensor &a = before[item].tensor, &b = after[item].tensor;
    if (identical(a, b) || (leeway.is_lossy && !is_real(a.dtype()))) continue;
    if (!is_arithmetic(a.dtype())) return {{item, -1}};
    const Tolerance tolerance(a, slack * tolerance_of(a.dtype()));
    for (std::int64_t i = 0; i < a.size(); ++i) {
      const double allowed =
          leeway.is_lossy ? std::max(tolerance.largest, 1.0) / 2 : tolerance.at(a.real(i));
      if (!std::isnan(a.real(i)) && distance(a, b, i) > allowed) suspects.push_back({item, i});
    }
  }
  return suspects;
}

Difference difference_at(const Items& before, const Items& after, const Suspect& suspect) {
  const Tensor &a = before[suspect.item].tensor, &b = after[suspect.item].tensor;
  Difference difference{before[suspect.item].output, "its bytes changed", a, b};
  if (suspect.index < 0) return difference;
  std::vector<std::int64_t> place(a.shape().size());
  std::int64_t rest = suspect.index;
  for (std::size_t axis = place.size(); axis-- > 0; rest /= a.shape()[axis])
    place[axis] = rest % a.shape()[axis];
  difference.text =
      fmt::format("{} was {}, and is now {}",
                  place.empty() ? "it" : fmt::format("element [{}]", fmt::join(place, ", ")),
                  element_text(a, suspect.index), element_text(b, suspect.index));
  return difference;
}

bool has_only_round_constants(const Graph& graph) {
  std::vector<double> numbers;
  add_landmarks(graph, numbers);
  return std::all_of(numbers.begin(), numbers.end(), is_round);
}

void add_elements(const Tensor& tensor, std::size_t axis, std::int64_t& next, std::int64_t most,
                  std::string& text) {
  if (axis == tensor.shape().size()) {
    text += element_text(tensor, next++);
    return;
  }
  text += '[';
  for (std::int64_t i = 0; i < tensor.shape()[axis]; ++i) {
    if (i > 0) text += ", ";
    if (next >= most || i >= most) {
      text += "…";
      break;
    }
    add_elements(tensor, axis + 1, next, most, text);
  }
  text += ']';
}

}  // namespace

bool Difference::is_only_numerical() const {
  if (!before || !same_type(before, after) || before.is_sequence() || !is_real(before.dtype()))
    return false;
  for (std::int64_t i = 0; i < before.size(); ++i) {
    const bool is_far_from_overflow = std::isfinite(round_to(before.dtype(), 2 * before.real(i)));
    if (is_far_from_overflow && !std::isfinite(after.real(i))) return false;
  }
  return true;
}

std::string type_text(const Tensor& tensor) {
  if (!tensor) return "nothing";
  if (!tensor.is_sequence())
    return fmt::format("{}[{}]", name(tensor.dtype()), fmt::join(tensor.shape(), ", "));
  std::vector<std::string> items;
  for (const Tensor& item : tensor.items()) items.push_back(type_text(item));
  return fmt::format("a sequence of ({})", fmt::join(items, ", "));
}

std::string element_text(const Tensor& tensor, std::int64_t index) {
  if (tensor.dtype() == DType::boolean) return tensor.integer(index) != 0 ? "true" : "false";
  if (tensor.dtype() == DType::u64)
    return std::to_string(static_cast<std::uint64_t>(tensor.integer(index)));
  if (!is_real(tensor.dtype())) return std::to_string(tensor.integer(index));
  const double number = tensor.real(index);
  if (std::isnan(number)) return "nan";
  // The fewest digits that give this very number in its type.
  std::string text = fmt::format("{}", number);
  for (int digits = 9; digits > 0 && tensor.dtype() != DType::f64; --digits) {
    const double shorter = std::strtod(fmt::format("{:.{}g}", number, digits).c_str(), nullptr);
    if (round_to(tensor.dtype(), shorter) == number) text = fmt::format("{}", shorter);
  }
  return text.find_first_of(".en") == std::string::npos ? text + ".0" : text;
}

std::string elements_text(const Tensor& tensor, std::int64_t most) {
  if (!tensor || tensor.is_sequence() || !is_arithmetic(tensor.dtype())) return "…";
  std::string text;
  std::int64_t next = 0;
  add_elements(tensor, 0, next, most, text);
  return text;
}

bool are_close(const Tensor& a, const Tensor& b) {
  // Each way round, since a NaN is not compared in the first.
  return !plain_difference({&a, 1}, {&b, 1}, {}) && !plain_difference({&b, 1}, {&a, 1}, {});
}

std::optional<Difference> plain_difference(std::span<const Tensor> before,
                                           std::span<const Tensor> after, const Leeway& leeway) {
  constexpr double slack = 8;
  if (auto difference = type_difference(before, after)) return difference;
  const Items old_items = items_of(before), new_items = items_of(after);
  const std::vector<Suspect> suspects = suspects_of(old_items, new_items, leeway, slack);
  if (suspects.empty()) return std::nullopt;
  return difference_at(old_items, new_items, suspects.front());
}

std::optional<Difference> Comparer::difference(std::span<const Tensor> inputs, const Run& old_run,
                                               const Run& new_run) const {
  const std::vector<Tensor> old_values = compared_values(old_run),
                            new_values = compared_values(new_run);
  if (auto difference = type_difference(old_values, new_values)) return difference;
  const Items plain[] = {items_of(old_values), items_of(new_values)};
  std::vector<Suspect> suspects = suspects_of(plain[0], plain[1], leeway, 1);
  if (suspects.empty()) return std::nullopt;
  if (leeway.is_lossy || suspects.front().index < 0)
    return difference_at(plain[0], plain[1], suspects.front());
  for (const Suspect& suspect : suspects) {
    if (is_model && std::isfinite(plain[0][suspect.item].tensor.real(suspect.index)) &&
        !std::isfinite(plain[1][suspect.item].tensor.real(suspect.index))) {
      return difference_at(plain[0], plain[1], suspect);
    }
  }

  // What is left in f64 is not the rounding of the operators.
  const auto run = [&](int side, const Precision& precision) {
    return items_of(compared_values((side == 0 ? before : after).run(inputs, precision)));
  };
  const Items wide[] = {run(0, {true}), run(1, {true})};
  if (!same_shapes(wide[0], plain[0]) || !same_shapes(wide[1], plain[1]))
    return plain_difference(old_values, new_values, leeway);
  std::optional<Tolerance> tolerance;
  std::size_t tolerated_item = 0;
  for (Suspect& suspect : suspects) {
    const Tensor& a = wide[0][suspect.item].tensor;
    if (std::exchange(tolerated_item, suspect.item) != suspect.item || !tolerance)
      tolerance.emplace(a, tolerance_of(plain[0][suspect.item].tensor.dtype()));
    suspect.unexplained = std::isnan(a.real(suspect.index))
                              ? 0
                              : distance(a, wide[1][suspect.item].tensor, suspect.index) -
                                    tolerance->at(a.real(suspect.index));
  }

  // It may still come from constants that were rounded when they were folded. Runs that round at
  // random show how far that can move each element.
  const std::uint64_t most_runs = is_model ? 1 : 32;
  const double margin = is_model ? 32 : 4;
  const auto is_explained = [&](const Suspect& suspect) {
    return suspect.unexplained <= margin * (suspect.noise[0] + suspect.noise[1]);
  };
  std::erase_if(suspects, is_explained);
  const Graph* original = &before.host().graph();
  if (has_only_round_constants(*original)) original = nullptr;
  for (std::uint64_t seed = 1; seed <= most_runs && !suspects.empty(); ++seed) {
    for (const int side : {0, 1}) {
      const Items noisy = run(side, {true, seed, side == 0 ? nullptr : original});
      if (!same_shapes(noisy, wide[side])) continue;
      for (Suspect& suspect : suspects) {
        const Tensor& exact = wide[side][suspect.item].tensor;
        const double moved = distance(exact, noisy[suspect.item].tensor, suspect.index);
        // An exponent that is moved off a whole number gives NaN, which says nothing of rounding.
        if (is_real(exact.dtype()) && std::isinf(moved) && std::isfinite(suspect.unexplained))
          continue;
        suspect.noise[side] = std::max(suspect.noise[side], moved);
      }
    }
    std::erase_if(suspects, is_explained);
  }
  if (suspects.empty()) return std::nullopt;
  return difference_at(plain[0], plain[1], suspects.front());
}

}  // namespace graft::check
