#include "onnx/opset/conversion.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "onnx/io/input_file.hpp"

namespace graft::onnx {
namespace {

// Visits each parameter that the older opset holds as an attribute and the newer as an input, with
// the newer form's first input.
template <class Visit>
void for_each_new_input(const Program& prelude, std::string_view op, OpsetChange change,
                        Visit visit) {
  const OperatorVersion* older = version_in(prelude, op, change.from);
  const OperatorVersion* newer = nullptr;
  // An operator that was withdrawn is first brought to its last form.
  for (int opset = change.to; newer == nullptr && opset > change.from; --opset) {
    newer = version_in(prelude, op, opset);
  }
  if (older == nullptr || newer == nullptr) return;
  const auto before = part(prelude.placements, older->placements);
  const auto after = part(prelude.placements, newer->placements);
  for (std::size_t i = 0; i < before.size(); ++i) {
    if (before[i].kind == Placement::Kind::attribute && after[i].kind == Placement::Kind::input) {
      visit(before[i], after[i], after[0]);
    }
  }
}

}  // namespace

const OperatorVersion* version_in(const Program& prelude, std::string_view op, int opset) {
  const std::optional<std::uint32_t> index = prelude.find_operator("", op);
  if (!index) return nullptr;
  const OperatorVersion* found = nullptr;
  for (const OperatorVersion& version :
       part(prelude.versions, prelude.operators[*index].versions)) {
    if (version.since <= opset) found = &version;
  }
  return found != nullptr && (found->until == 0 || opset < found->until) ? found : nullptr;
}

bool needs_conversion(const Program& prelude, std::string_view op, OpsetChange change) {
  const std::span<const ConversionStep> steps = conversion_steps();
  bool is_needed = std::any_of(steps.begin(), steps.end(), [&](const ConversionStep& step) {
    return step.op == op && change.crosses(step.opset);
  });
  for_each_new_input(prelude, op, change, [&](auto&... /*placements*/) { is_needed = true; });
  return is_needed;
}

Conversion::Conversion(Graph& graph, const Program& prelude, NodeId node, OpsetChange change)
    : graph(graph),
      node(node),
      change(change),
      region(graph[node].region),
      op(graph.op_name(graph[node].op).name),
      inputs(graph.operands(node).begin(), graph.operands(node).end()),
      attributes(graph.attributes(node).begin(), graph.attributes(node).end()),
      result_count(graph[node].result_count),
      prelude_(prelude) {}

std::vector<ValueId> Conversion::run() {
  if (result_count == 0 || (input(0) == ValueId::none && op != "Scan")) {
    throw Inconvertible{"it lacks its first input or output"};
  }
  const auto take_steps = [this](bool early) {
    for (const ConversionStep& step : conversion_steps()) {
      if (step.is_early == early && step.op == op && change.crosses(step.opset) && !results) {
        step.convert(*this);
      }
    }
  };
  take_steps(true);
  if (!results) move_attributes_to_inputs();
  take_steps(false);
  std::vector<ValueId> values = results ? *results : emit_self();
  if (principal_ == NodeId::none) principal_ = graph[values.front()].producer;
  values.resize(graph[node].result_count, ValueId::none);
  return values;
}

void Conversion::move_attributes_to_inputs() {
  const auto move = [this](const Placement& before, const Placement& after,
                           const Placement& first) {
    const std::string_view name = prelude_[before.name];
    const Attribute* found = find_attribute(attributes, name);
    if (found == nullptr) return;
    const bool is_like_first =
        after.type_variable != no_index && after.type_variable == first.type_variable;
    // An empty list of axes or sizes meant the same as none.
    const auto* list = std::get_if<std::span<const std::int64_t>>(&found->value);
    if (list == nullptr || !list->empty() || !after.optional) {
      set_input(after.position, as_input(*found, is_like_first));
    }
    drop(name);
  };
  for_each_new_input(prelude_, op, change, move);
}

ValueId Conversion::as_input(const Attribute& attribute, bool is_like_first_input) {
  const Attribute::Payload& value = attribute.value;
  if (const auto* list = std::get_if<std::span<const std::int64_t>>(&value)) {
    return constant(Tensor::integers(*list));
  }
  if (const auto* list = std::get_if<std::span<const double>>(&value)) return reals(*list);
  if (const auto* number = std::get_if<std::int64_t>(&value)) {
    return constant(Tensor::integers({number, 1}).reshaped({}));
  }
  const auto* number = std::get_if<double>(&value);
  if (number == nullptr) refuse_attribute(attribute.name);
  if (is_like_first_input) return scalar_like(*number, input(0));
  Tensor tensor = Tensor::allocate(DType::f32, {});
  tensor.set_real(0, *number);
  return constant(std::move(tensor));
}

void Conversion::refuse_attribute(std::string_view name) {
  throw Inconvertible{
      fmt::format("its attribute {} is a reference or has the wrong type", in_quotes(name))};
}

void Conversion::set_input(std::size_t position, ValueId value) {
  if (position >= inputs.size()) inputs.resize(position + 1, ValueId::none);
  inputs[position] = value;
}

bool Conversion::is_used(std::uint32_t result) const {
  return result < graph[node].result_count && graph[graph.result(node, result)].use_count > 0;
}

std::optional<std::size_t> Conversion::rank(ValueId value) const {
  const DimList shape = graph.type(value).shape;
  return shape ? std::optional(shape.size()) : std::nullopt;
}

void Conversion::set(std::string_view name, Attribute::Payload value) {
  drop(name);
  attributes.push_back({name, std::move(value)});
}

void Conversion::drop(std::string_view name) {
  std::erase_if(attributes, [name](const Attribute& attribute) { return attribute.name == name; });
}

ValueId Conversion::constant(Tensor tensor) {
  return graph.add_constant(region, std::move(tensor), Life::draft);
}

ValueId Conversion::integers(std::initializer_list<std::int64_t> numbers) {
  return constant(Tensor::integers(numbers));
}

ValueId Conversion::reals(std::span<const double> numbers) {
  const std::int64_t shape[] = {static_cast<std::int64_t>(numbers.size())};
  Tensor tensor = Tensor::allocate(DType::f32, shape);
  std::copy(numbers.begin(), numbers.end(), tensor.writable<float>());
  return constant(std::move(tensor));
}

ValueId Conversion::scalar_like(double number, ValueId like) {
  const DType type = graph.type(like).dtype;
  constexpr int cast_like_opset = 15;
  if (!is_arithmetic(type) && change.to < cast_like_opset) {
    throw Inconvertible{"the element type of its input is unknown"};
  }
  Tensor tensor = Tensor::allocate(is_arithmetic(type) ? type : DType::f32, {});
  tensor.set_real(0, number);
  const ValueId value = constant(std::move(tensor));
  return is_arithmetic(type) ? value : emit("CastLike", {value, like});
}

ValueId Conversion::emit(std::string_view name, std::initializer_list<ValueId> operands,
                         std::initializer_list<Attribute> settings) {
  return graph.result(
      graph.add_node(region, graph.intern_op("", name), operands, 1, settings, Life::draft));
}

std::vector<ValueId> Conversion::emit_self() {
  principal_ = graph.add_node(region, graph.intern_op("", op), inputs, result_count, attributes,
                              Life::draft);
  std::vector<ValueId> values;
  for (std::uint32_t i = 0; i < result_count; ++i) {
    values.push_back(graph.result(principal_, i));
    if (i < graph[node].result_count && graph[graph.result(node, i)].omitted) {
      graph.set_omitted(values.back());
    }
  }
  return values;
}

}  // namespace graft::onnx
