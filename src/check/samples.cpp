#include "check/samples.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>

#include "base/limits.hpp"

namespace graft::check {
namespace {

constexpr double infinity = std::numeric_limits<double>::infinity();
constexpr std::int64_t landmarks_per_constant = 8;

void add_numbers(const Tensor& tensor, std::vector<double>& numbers) {
  if (tensor.is_sequence() || !is_arithmetic(tensor.dtype())) return;
  for (std::int64_t i = 0; i < std::min(tensor.size(), landmarks_per_constant); ++i)
    numbers.push_back(tensor.real(i));
}

}  // namespace

void add_landmarks(const Graph& graph, std::vector<double>& landmarks) {
  for (std::uint32_t i = 0; i < graph.value_count(); ++i) {
    const Tensor* constant = graph.constant(ValueId{i});
    if (constant != nullptr && graph[ValueId{i}].life == Life::live)
      add_numbers(*constant, landmarks);
  }
  for (std::uint32_t i = 0; i < graph.node_count(); ++i) {
    if (!graph.is_operation(NodeId{i})) continue;
    for (const Attribute& attribute : graph.attributes(NodeId{i})) {
      if (const auto* number = std::get_if<double>(&attribute.value)) landmarks.push_back(*number);
      if (const auto* tensor = std::get_if<Tensor>(&attribute.value))
        add_numbers(*tensor, landmarks);
    }
  }
  std::erase_if(landmarks, [](double number) { return !std::isfinite(number) || number == 0; });
  std::sort(landmarks.begin(), landmarks.end());
  landmarks.erase(std::unique(landmarks.begin(), landmarks.end()), landmarks.end());
}

void Sampler::set_size(Dim size, std::int64_t number) {
  if (size.is_symbolic()) sizes_.try_emplace(size.expression(), number);
}

Tensor Sampler::tensor(const ValueType& type, Spread spread) {
  std::vector<std::int64_t> shape;
  double count = 1;
  for (const Dim size : type.shape) {
    const std::int64_t drawn = random_.between(least_size, greatest_size);
    set_size(size, drawn);
    shape.push_back(size.is_fixed()      ? size.fixed()
                    : size.is_symbolic() ? sizes_[size.expression()]
                                         : drawn);
    count *= static_cast<double>(std::max<std::int64_t>(shape.back(), 1));
  }
  made_ += count;
  if (made_ > static_cast<double>(limits::sample_elements)) return {};
  return tensor(type.dtype, shape, spread);
}

Tensor Sampler::tensor(DType type, Tensor::Shape shape, Spread spread) {
  if (!is_arithmetic(type)) return {};
  Tensor tensor = Tensor::allocate(type, shape);
  // One extreme element among many leaves most results to compare, and many meet each other.
  const std::size_t rarity = random_.one_in(2) ? 2 : 1 + tensor.size() / 2;
  for (std::int64_t i = 0; i < tensor.size(); ++i) {
    Spread own = spread;
    if (spread == Spread::extreme && !random_.one_in(rarity)) own = Spread::ordinary;
    if (spread == Spread::near && (landmarks.empty() || random_.one_in(4))) own = Spread::ties;
    if (category(type) == Category::floating) {
      tensor.set_real(i, real(type, own));
    } else if (type == DType::boolean) {
      const bool is_even = spread == Spread::zeros || spread == Spread::positive;
      tensor.set_integer(i, is_even ? spread == Spread::positive : random_.one_in(2));
    } else {
      tensor.set_integer(i, integer(type, own));
    }
  }
  return tensor;
}

double Sampler::near_landmark(double greatest) {
  const double mark = random_.pick(landmarks);
  const double around[] = {mark,     mark,     mark,       -mark,       mark + 1,    mark - 1,
                           2 * mark, mark / 2, mark + 0.5, mark * 1.01, mark * 0.99, 1 / mark};
  const double number = random_.pick(around);
  return std::abs(number) <= greatest ? number : 1;
}

double Sampler::real(DType type, Spread spread) {
  constexpr double round_numbers[] = {0, 1, -1, 0, 1, 2, -2, 0.5, -0.5, 1.5, 2.5, 3, -0.0};
  constexpr double extremes[] = {infinity, -infinity, std::numeric_limits<double>::quiet_NaN(), 0,
                                 -0.0};
  // Floats stay far from overflow, where any reassociation would differ.
  const bool is_half = type == DType::f16;
  switch (spread) {
    case Spread::positive:
      return std::abs(random_.bell()) + 0.125;
    case Spread::negative:
      return -std::abs(random_.bell()) - 0.125;
    case Spread::ties:
      return random_.pick(round_numbers);
    case Spread::near:
      return near_landmark(is_half ? 1e3 : 1e9);
    case Spread::extreme:
      return random_.pick(std::span(extremes).subspan(is_finite ? 3 : 0));
    case Spread::tiny:
      return random_.bell() * (is_half ? 1e-2 : 1e-3);
    case Spread::large:
      return random_.bell() * (is_half ? 8 : 30);
    case Spread::zeros:
      return 0;
    default:
      return random_.bell();
  }
}

std::int64_t Sampler::integer(DType type, Spread spread) {
  const int bits = bit_width(type);
  const auto from = [&](std::int64_t lowest, std::int64_t highest) {
    return random_.between(is_signed(type) ? lowest : std::max<std::int64_t>(lowest, 0), highest);
  };
  switch (spread) {
    case Spread::ordinary:
      return from(-4, 9);
    case Spread::positive:
      return from(1, 5);
    case Spread::negative:
      return is_signed(type) ? from(-9, -1) : 1;
    case Spread::ties:
      return from(-1, 2);
    case Spread::near:
      return std::llround(near_landmark(0x1p62));
    case Spread::extreme: {
      // Storing keeps the low bits, so the numbers around 2^(bits - 1) and 0 are the limits.
      const std::uint64_t limit = is_signed(type) ? std::uint64_t{1} << (bits - 1) : 0;
      return static_cast<std::int64_t>(limit + random_.pick(std::array{0, 0, -1, -1, 1, -2}));
    }
    case Spread::large: {
      const auto number = static_cast<std::int64_t>(random_.bits());
      return number >> (64 - random_.between(std::min(bits, 6), bits));
    }
    case Spread::zeros:
      return 0;
    default:
      return from(0, 1);
  }
}

std::string Sampler::excess() const {
  if (made_ <= static_cast<double>(limits::sample_elements)) return {};
  return ": a test may have at most " + std::to_string(limits::sample_elements) + " such elements";
}

}  // namespace graft::check
