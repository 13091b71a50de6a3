#include "check/models/inputs.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "check/rounding.hpp"
#include "check/sameness.hpp"
#include "check/samples.hpp"
#include "provenance/words.hpp"

namespace graft::check {
namespace {

/// The sizes for a model's symbols, by their axis.
struct Guess {
  std::int64_t first, inner, last;
  std::int64_t image;  // the axes after the first two, from rank 4 on
  bool has_small_indices;
};
constexpr Guess guesses[guess_count] = {
    {2, 7, 7, 64, false},   {1, 12, 12, 32, false}, {1, 1, 512, 48, false}, {1, 16, 16, 224, true},
    {1, 1, 576, 128, true}, {1, 1, 256, 16, true},  {2, 2, 2, 2, true},     {1, 1, 1, 1, true},
};

bool mentions(std::string text, std::string_view word) {
  std::transform(text.begin(), text.end(), text.begin(),
                 [](unsigned char letter) { return std::tolower(letter); });
  return text.find(word) != std::string::npos;
}

/// The constants that an integer input meets while it is still an integer.
struct Uses {
  std::int64_t table_rows = 0;  // of the smallest table that it indexes
  std::vector<std::int64_t> compared_with;
};

Uses uses_of(const Graph& graph, ValueId input) {
  Uses uses;
  std::vector<ValueId> pending{input};
  std::set<NodeId> seen;
  while (!pending.empty()) {
    const ValueId value = pending.back();
    pending.pop_back();
    for (UseId use = graph[value].first_use; use != UseId::none; use = graph.next_use(use)) {
      const NodeId user = graph.user(use);
      if (graph[user].result_count == 0 || !seen.insert(user).second) continue;
      const ValueType& result = graph.type(graph.result(user));
      const Tensor* table = graph.operands(user).front() == ValueId::none
                                ? nullptr
                                : graph.constant(graph.operands(user).front());
      if (table != nullptr && table->rank() == 2 && table->shape()[0] > 0) {
        uses.table_rows =
            std::min(uses.table_rows == 0 ? table->shape()[0] : uses.table_rows, table->shape()[0]);
        continue;
      }
      for (const ValueId operand : graph.operands(user)) {
        const Tensor* constant = operand == ValueId::none ? nullptr : graph.constant(operand);
        if (result.dtype == DType::boolean && constant != nullptr && constant->size() == 1 &&
            is_arithmetic(constant->dtype())) {
          uses.compared_with.push_back(constant->integer(0));
        }
      }
      // A result whose elements are known holds sizes, and no longer the input's numbers.
      if (category(result.dtype) == Category::integer && !result.elements)
        pending.push_back(graph.result(user));
    }
  }
  return uses;
}

// The first row hides nothing, and each later one is padded at its end.
void fill_mask(Tensor& mask) {
  const std::int64_t length = mask.rank() == 0 ? 1 : mask.shape().back();
  for (std::int64_t i = 0; i < mask.size(); ++i)
    mask.set_integer(i, i < length || i % length < length - length / 3);
}

void fill_integers(Tensor& tensor, const Uses& uses, int guess, Random& random) {
  const bool is_picture = tensor.dtype() == DType::u8 && uses.table_rows == 0;
  // Half of a table leaves room for an offset, as positions have.
  const std::int64_t bound = is_picture                         ? 256
                             : guesses[guess].has_small_indices ? 2
                                                                : uses.table_rows / 2;
  const bool is_setting = tensor.size() == 1 && uses.table_rows == 0 && !uses.compared_with.empty();
  for (std::int64_t i = 0; i < tensor.size(); ++i) {
    tensor.set_integer(i, is_setting ? uses.compared_with[guess % uses.compared_with.size()]
                          : guess == guess_count - 1
                              ? 0
                              : random.between(0, std::max<std::int64_t>(bound, 2) - 1));
  }
}

void require_fit(const Host& model, ValueId input, const Tensor& given) {
  const ValueType& type = model.graph().type(input);
  const auto fits = [](Dim size, std::int64_t number) {
    return !size.is_fixed() || size.fixed() == number;
  };
  if (type.dtype == given.dtype() &&
      (!type.shape || std::equal(type.shape.begin(), type.shape.end(), given.shape().begin(),
                                 given.shape().end(), fits))) {
    return;
  }
  throw Error(fmt::format("the feed gives {} as {}, and the model takes {}",
                          ticked(model.value_name(input)), type_text(given),
                          text(type, model.graph().dims())));
}

}  // namespace

std::vector<Tensor> model_inputs(const Host& model, const Feed& feed, int guess) {
  const Graph& graph = model.graph();
  const std::vector<ValueId>& inputs = graph[main_region].inputs;
  std::vector<Tensor> tensors(inputs.size());
  std::map<std::uint32_t, std::int64_t> sizes;
  std::vector<std::string> names;
  names.reserve(inputs.size());
  for (const ValueId input : inputs) names.push_back(model.value_name(input));
  for (const auto& [name, tensor] : feed) {
    const std::size_t i = std::find(names.begin(), names.end(), name) - names.begin();
    if (i == names.size()) {
      std::transform(names.begin(), names.end(), names.begin(), ticked);
      throw Error(fmt::format("the feed has {}, which is no input of the model; it takes {}",
                              ticked(name), names.empty() ? "none" : listed(names, "and")));
    }
    require_fit(model, inputs[i], tensors[i] = tensor);
    const DimList shape = graph.type(inputs[i]).shape;
    for (std::size_t axis = 0; axis < shape.size(); ++axis) {
      if (shape[axis].is_symbolic()) sizes.emplace(shape[axis].expression(), tensor.shape()[axis]);
    }
  }

  const Guess& plan = guesses[guess];
  Sampler sampler(mix(guess, 2));
  Random random(mix(guess, 3));
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    if (tensors[i]) continue;
    const ValueType& type = graph.type(inputs[i]);
    std::vector<std::int64_t> shape;
    for (const Dim size : type.shape) {
      const std::size_t axis = shape.size(), rank = type.shape.size();
      const std::string label = graph.dims().text(size);
      // With an empty cache, a mask over the past and the new tokens is as long as the new ones.
      const bool is_cache = guess % 2 == 1 && mentions(label, "past") && !mentions(label, "+");
      const std::int64_t guessed = is_cache                                ? 0
                                   : axis == 0 || mentions(label, "batch") ? plan.first
                                   : rank >= 4 && axis >= 2                ? plan.image
                                   : axis + 1 == rank                      ? plan.last
                                                                           : plan.inner;
      shape.push_back(size.is_fixed()      ? size.fixed()
                      : size.is_symbolic() ? sizes.emplace(size.expression(), guessed).first->second
                                           : guessed);
    }
    if (type.shape && type.kind == ValueType::Kind::tensor) {
      tensors[i] =
          sampler.tensor(type.dtype, shape, guess >= 6 ? Spread::positive : Spread::ordinary);
    }
    if (!tensors[i]) {
      throw Error(fmt::format("cannot make a seeded {} for the input {}; give it with --feed",
                              text(type, graph.dims()), ticked(names[i])));
    }
    if (mentions(names[i], "mask")) {
      fill_mask(tensors[i]);
    } else if (category(type.dtype) == Category::integer) {
      fill_integers(tensors[i], uses_of(graph, inputs[i]), guess, random);
    }
  }
  return tensors;
}

}  // namespace graft::check
