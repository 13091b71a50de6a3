#include "onnx/opset/rebuild.hpp"

#include <algorithm>

#include "interp/convert.hpp"
#include "interp/invoke.hpp"

namespace graft::onnx {
namespace {

// Whether a valid node means the same in both opsets, although its declaration cannot tell.
bool keeps_meaning(std::string_view op, int from, int to) {
  // Their texts changed, but only to say what runtimes do for both versions.
  if (op == "ConvTranspose" || op == "OneHot") return true;
  if (op == "Split" && from < 18 && to >= 11) return true;
  // The older versions of these only take fewer inputs.
  constexpr std::string_view widened[] = {"Clip", "DequantizeLinear", "Max",   "Mean",
                                          "Min",  "QuantizeLinear",   "Split", "Sum"};
  return from < to && std::find(std::begin(widened), std::end(widened), op) != std::end(widened);
}

}  // namespace

Rebuilder::Rebuilder(const Pack& pack, Host& host, std::span<Observer* const> observers)
    : context_(pack, host),
      graph_(context_.graph),
      planner_(context_),
      editor_(context_, planner_, observers) {}

std::optional<std::string> Rebuilder::rebuild(NodeId node) {
  context_.begin(graph_[node].region, node);
  std::optional<std::string> reason;
  try {
    const NodeId draft = build_draft(node);
    if (!is_copy(draft, node)) {
      SmallVector<ValueId> results;
      for (std::uint32_t i = 0; i < graph_[draft].result_count; ++i) {
        results.push_back(graph_.result(draft, i));
        if (graph_[graph_.result(node, i)].omitted) graph_.set_omitted(results.back());
      }
      if (const auto objection = planner_.plan_results(node, view(results))) {
        context_.refuse(describe(context_, *objection));
      }
      editor_.commit({.rule = "opset"}, planner_.plan(), nullptr);
    }
  } catch (const Refusal& refusal) {
    reason = refusal.reason;
  } catch (const Error& error) {
    reason = error.diagnostics().front().message;
  }
  context_.roll_back();
  return reason;
}

NodeId Rebuilder::build_draft(NodeId node) {
  Operator& op = context_.operators.of(node);
  const int from = graph_[node].opset, to = *graph_.opset(context_.region, "");
  if (op.name.name == "Scan" && from == 8 && to > from) return scan_over_batch(node);
  const Form source = form_of(context_, node),
             target = context_.operators.form(op, context_.region);
  if (!op.newest) context_.refuse("graft does not know it");
  if (!source) context_.refuse(fmt::format("it does not exist at the model's own opset, {}", from));
  if (graph_[node].result_count == 0) context_.refuse("it has no output");

  Invocation call = read_call(node, source, target);
  const bool is_newest = agrees(context_, call, source) == Truth::yes;
  call.own_meaning = keeps_meaning(op.name.name, from, to) &&
                     (!is_newest || (target && agrees(context_, call, target) != Truth::yes));
  if (!is_newest && !call.own_meaning) {
    context_.refuse(fmt::format("what it means in opset {} cannot be said in opset {}", from, to));
  }
  // The node has the newest meaning, so the attributes that were retired say nothing.
  for (const NamedValue& attribute : copied(view(call.attributes))) {
    if (attribute.parameter != no_index &&
        op.newest.placements[attribute.parameter].kind == Placement::Kind::missing) {
      call.set({attribute.parameter, attribute.name, Value::none()});
    }
  }
  // A rule can build only the newest meaning, and Resize-10 is Upsample by another name.
  if (op.name.name == "Upsample" && to == 10) {
    const Value mode = named_of(context_, node, "mode", true);
    Operator& resize = context_.operators[graph_.intern_op("", "Resize")];
    call = {&resize, true, {call.given(0), Value::none(), call.given(1)}};
    call.set({context_.operators.parameter_named(resize, "mode"), "mode", mode});
  }
  const NodeId draft = build(context_, call);
  if (draft == NodeId::none) context_.refuse("it needs a type or an attribute that is not known");
  return draft;
}

// The node's arguments, with the defaults that the newest form does not share.
Invocation Rebuilder::read_call(NodeId node, const Form& source, const Form& target) {
  Invocation call = invocation_of(context_, node);
  const Operator& op = *call.op;
  const bool is_variadic = part(context_.program.results, source->results).back().variadic;
  while (!is_variadic && call.result_count > 1 &&
         graph_[graph_.result(node, call.result_count - 1)].omitted) {
    --call.result_count;
  }
  for (std::uint32_t i = 0; i < op.parameters.size(); ++i) {
    const Placement& placement = source.placements[i];
    if (!placement.has_newest_default && call.given(i).is_none()) {
      const Value usual = default_of(context_, call, source, i);
      if (!usual.is_unknown() && is_default(context_, call, op.newest, i, usual) != Truth::yes) {
        call.set({i, context_.program[op.parameters[i].name], usual});
      }
    }
    if (!target || i >= op.input_count) continue;
    const Placement& goal = target.placements[i];
    if (call.given(i).is_none()) {
      // In Resize-11, an empty tensor stands for an absent roi or scales.
      if (op.name.name == "Resize" && goal.kind == Placement::Kind::input && !goal.optional) {
        call.set({i, {}, *plain_tensor(context_, Value::list({}), DType::f32)});
      }
      continue;
    }
    if (goal.kind != placement.kind && goal.kind != Placement::Kind::missing) {
      move_input(call, node, i, goal.kind == Placement::Kind::attribute);
      // An empty list of axes or sizes means the same as none.
      const Tensor* known = context_.known_tensor(call.inputs[i]);
      if (goal.optional && known != nullptr && known->size() == 0) call.inputs[i] = Value::none();
    }
    const bool is_optional_value =
        call.inputs[i].is_graph() &&
        context_.facts.type(call.inputs[i].id()).kind == ValueType::Kind::other;
    if (is_optional_value && (goal.types & 1) == 0) {
      context_.refuse(fmt::format("{} takes no optional or map in that opset", op.name.name));
    }
  }
  return call;
}

// Prepares an argument that is an input in one opset and an attribute in the other.
void Rebuilder::move_input(Invocation& call, NodeId node, std::uint32_t position,
                           bool to_attribute) {
  Value& argument = call.inputs[position];
  if (to_attribute) {
    // Inference follows the elements of small integer tensors, such as computed axes.
    const auto elements =
        context_.is_staged(argument) ? plain_elements(context_, argument) : std::optional<Value>();
    if (elements) argument = plain_tensor(context_, *elements, DType::i64).value_or(argument);
  } else if (argument.is_unknown()) {
    // A number must take the type of the first input, which may be known only when the model runs.
    const Placement& placement = form_of(context_, node).placements[position];
    const Attribute* given =
        find_attribute(graph_.attributes(node), context_.program[placement.name]);
    if (given == nullptr || !std::holds_alternative<double>(given->value)) return;
    const Value number = Value::real(std::get<double>(given->value));
    Invocation cast{
        &context_.operators[graph_.intern_op("", "CastLike")], false, {number, call.inputs[0]}};
    const Values results = invoke(context_, cast);
    if (!results.empty()) argument = results.front();
  }
}

// Scan-8 ran once for each item along axis 0. An outer Scan does that now.
NodeId Rebuilder::scan_over_batch(NodeId node) {
  SmallVector<ValueId> batched = copied(graph_.operands(node));
  if (batched.size() < 2 || std::count(batched.begin() + 1, batched.end(), ValueId::none) > 0) {
    context_.refuse("it lacks an input");
  }
  if (batched.front() != ValueId::none) context_.refuse("opset 9 has no sequence lengths");
  batched.erase(batched.begin());
  SmallVector<Attribute> attributes = copied(graph_.attributes(node));
  for (Attribute& attribute : attributes) {
    if (attribute.name == "directions") attribute.name = "scan_input_directions";
  }
  const RegionId body = graph_.add_region(context_.region);
  SmallVector<ValueId> items, outputs;
  for (const ValueId value : batched) {
    items.push_back(
        graph_.add_input(body, {ValueType::Kind::tensor, context_.facts.type(value).dtype}));
  }
  const OpId scan = graph_[node].op;
  const std::uint32_t count = graph_[node].result_count;
  const NodeId inner =
      graph_.add_node(body, scan, view(items), count, view(attributes), Life::draft);
  for (std::uint32_t i = 0; i < count; ++i) outputs.push_back(graph_.result(inner, i));
  graph_.set_outputs(body, view(outputs), Life::draft);
  const Attribute outer[] = {{"body", body}, {"num_scan_inputs", std::ssize(batched)}};
  return graph_.add_node(context_.region, scan, view(batched), count, outer, Life::draft);
}

bool Rebuilder::is_copy(NodeId draft, NodeId node) const {
  const auto attributes = graph_.attributes(node), new_attributes = graph_.attributes(draft);
  const auto is_kept = [&](const Attribute& attribute) {
    const Attribute* old = find_attribute(attributes, attribute.name);
    return old != nullptr && identical(old->value, attribute.value);
  };
  return graph_[draft].op == graph_[node].op &&
         graph_[draft].result_count == graph_[node].result_count &&
         std::ranges::equal(graph_.operands(draft), graph_.operands(node)) &&
         attributes.size() == new_attributes.size() && std::ranges::all_of(new_attributes, is_kept);
}

}  // namespace graft::onnx
