// Small changes to an instance. They reach patterns that are too large to build from nothing, from
// the graphs of the pack's tests.
#include <algorithm>
#include <array>
#include <cmath>

#include "base/limits.hpp"
#include "check/rounding.hpp"
#include "check/samples.hpp"
#include "check/verify/instance.hpp"

namespace graft::check {
namespace {

using Shape = std::vector<Instance::Size>;

Shape shape_of(const Instance::Value& value) {
  return value.constant ? Shape(value.constant.shape().begin(), value.constant.shape().end())
                        : value.shape;
}

// A constant repeats its elements to fill its new shape.
void set_shape(Instance::Value& value, const Shape& shape) {
  if (!value.constant) {
    value.shape = shape;
    return;
  }
  double count = 1;
  for (const Instance::Size size : shape) count *= static_cast<double>(size);
  if (value.constant.size() == 0 || count > limits::small_result_bytes) return;
  Tensor resized = Tensor::allocate(value.constant.dtype(), shape);
  const std::size_t width = bit_width(resized.dtype()) / 8;
  for (std::int64_t i = 0; i < resized.size(); ++i) {
    std::memcpy(resized.writable() + i * width,
                value.constant.data() + i % value.constant.size() * width, width);
  }
  value.constant = resized;
}

Tensor copy_of(const Tensor& tensor) {
  Tensor copy = Tensor::allocate(tensor.dtype(), tensor.shape());
  if (tensor.byte_size() > 0) std::memcpy(copy.writable(), tensor.data(), tensor.byte_size());
  return copy;
}

class Mutator {
 public:
  Mutator(Instance& instance, Random& random) : instance_(instance), random_(random) {}

  // Each gives false if the instance has nothing that it could change.

  // A size is also written in the targets of reshapes, and as a factor of other sizes.
  bool replace_size() {
    const Shape shape = shape_of(leaf());
    if (shape.empty()) return false;
    const Instance::Size from = random_.pick(shape);
    const Instance::Size to =
        random_.pick(std::array<Instance::Size, 9>{0, 1, 1, 2, 3, 4, 6, -1, -2});
    const bool scales = from > 1 && to > 0 && random_.one_in(2);
    const auto moved = [&](Instance::Size size) {
      return size == from                                            ? to
             : scales && size > 0 && size < 1000 && size % from == 0 ? size / from * to
                                                                     : size;
    };
    const bool is_written = from > 1 && to >= 0 && !random_.one_in(3);
    for (Instance::Value& value : instance_.values) {
      if (!value.is_input && (!value.constant || to < 0)) continue;
      if (value.constant && value.constant.dtype() == DType::i64 && value.constant.rank() <= 1) {
        Tensor numbers = copy_of(value.constant);
        for (std::int64_t i = 0; is_written && i < numbers.size(); ++i)
          numbers.set_integer(i, moved(numbers.integer(i)));
        value.constant = numbers;
        continue;
      }
      Shape sizes = shape_of(value);
      std::transform(sizes.begin(), sizes.end(), sizes.begin(), moved);
      set_shape(value, sizes);
    }
    return true;
  }

  bool change_shape() {
    Instance::Value& value = leaf();
    Shape shape = shape_of(value);
    const std::size_t how = shape.empty() ? 0 : random_.below(5);
    if (how == 0) {
      shape.insert(random_.one_in(3) ? shape.end() : shape.begin(), random_.between(1, 2));
    } else if (how == 1) {
      shape.erase(shape.begin());
    } else {
      const Shape other = shape_of(leaf());
      const Instance::Size size = how == 2 && !other.empty() ? random_.pick(other) : 1;
      shape[random_.below(shape.size())] = value.constant ? std::abs(size) : size;
    }
    set_shape(value, shape);
    return true;
  }

  bool change_float_type() {
    const DType to = random_.pick(std::array{DType::f32, DType::f16, DType::f64, DType::bf16});
    const Instance::Value& some = leaf();
    const DType from = some.constant ? some.constant.dtype() : some.dtype;
    if (!is_real(from)) return false;
    instance_.convert(from, to);
    return true;
  }

  bool change_constant() {
    Instance::Value& value = leaf();
    if (!value.constant || value.constant.size() == 0) return false;
    Tensor changed = copy_of(value.constant);
    const auto index = static_cast<std::int64_t>(random_.below(changed.size()));
    if (!is_real(changed.dtype())) {
      changed.set_integer(index, nearby(changed.integer(index)));
    } else if (random_.one_in(2)) {
      changed.set_real(index, nearby(changed.real(index)));
    } else {
      changed = Sampler(random_.bits())
                    .tensor(changed.dtype(), changed.shape(),
                            random_.pick(std::array{Spread::ties, Spread::ordinary}));
    }
    value.constant = changed;
    return true;
  }

  bool exchange_constant_and_input() {
    Instance::Value& value = leaf();
    const Shape shape = shape_of(value);
    if (value.constant) {
      value = {true, value.constant.dtype(), shape};
    } else if (std::all_of(shape.begin(), shape.end(), [](auto size) { return size >= 0; })) {
      value = {.constant = Sampler(random_.bits()).tensor(value.dtype, shape, Spread::indices)};
    }
    return true;
  }

  bool change_attribute() {
    std::vector<Instance::Setting>& attributes = operation().attributes;
    if (attributes.empty()) return false;
    const std::size_t index = random_.below(attributes.size());
    auto& value = attributes[index].value;
    if (auto* number = std::get_if<double>(&value)) {
      // The sign stays, since that of an epsilon is no matter of choice.
      *number = round_to(DType::f32, *number * random_.pick(std::array{0.5, 2.0, 100.0}));
    } else if (auto* list = std::get_if<std::vector<std::int64_t>>(&value);
               list && !list->empty()) {
      std::int64_t& item = (*list)[random_.below(list->size())];
      if (random_.one_in(2)) {
        std::swap(item, (*list)[random_.below(list->size())]);
      } else {
        item = std::abs(nearby(item));
      }
    } else if (auto* whole = std::get_if<std::int64_t>(&value)) {
      const bool is_axis = attributes[index].name == "axis";
      *whole = is_axis ? random_.between(-3, 3) : *whole == 0 ? 1 : *whole - 1;
    }
    return true;
  }

  bool swap_operands() {
    std::vector<std::size_t>& operands = operation().operands;
    if (operands.size() < 2) return false;
    std::swap(operands[operands.size() - 2], operands.back());
    return true;
  }

  bool change_outputs() {
    std::vector<std::size_t>& outputs = instance_.outputs;
    const std::size_t result = random_.pick(operation().results);
    if (std::find(outputs.begin(), outputs.end(), result) != outputs.end()) return false;
    outputs.push_back(result);
    return true;
  }

 private:
  Instance::Value& leaf() {
    for (;;) {
      Instance::Value& value = instance_.values[random_.below(instance_.values.size())];
      if (value.is_input || value.constant) return value;
    }
  }
  Instance::Operation& operation() {
    return instance_.operations[random_.below(instance_.operations.size())];
  }
  std::int64_t nearby(std::int64_t number) {
    if (number < -1000 || number > 1000) return random_.between(-2, 4);
    return random_.pick(std::array<std::int64_t, 6>{number + 1, number - 1, -number, 0, 1, -1});
  }
  double nearby(double number) {
    return random_.pick(std::array{number * 2, number / 2, -number, number + 1, 0.0, 1.0, -1.0});
  }

  Instance& instance_;
  Random& random_;
};

}  // namespace

Instance mutated(Instance instance, Random& random, bool may_change_ranks) {
  constexpr std::array changes = {&Mutator::replace_size,
                                  &Mutator::replace_size,
                                  &Mutator::change_shape,
                                  &Mutator::change_shape,
                                  &Mutator::change_constant,
                                  &Mutator::change_constant,
                                  &Mutator::change_attribute,
                                  &Mutator::change_float_type,
                                  &Mutator::swap_operands,
                                  &Mutator::change_outputs,
                                  &Mutator::exchange_constant_and_input};
  const auto is_leaf = [](const Instance::Value& value) {
    return value.is_input || value.constant;
  };
  const auto has_results = [](const Instance::Operation& each) { return !each.results.empty(); };
  if (instance.operations.empty() ||
      std::none_of(instance.values.begin(), instance.values.end(), is_leaf) ||
      !std::all_of(instance.operations.begin(), instance.operations.end(), has_results)) {
    return instance;
  }
  Mutator mutator(instance, random);
  for (;;) {
    const auto change = random.pick(changes);
    if ((may_change_ranks || change != &Mutator::change_shape) && (mutator.*change)())
      return instance;
  }
}

}  // namespace graft::check
