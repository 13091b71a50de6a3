// Computes calls on known operands: by the host's kernels, or by an operator's definition.
#include <algorithm>
#include <boost/unordered/unordered_flat_map.hpp>

#include "base/limits.hpp"
#include "interp/compare.hpp"
#include "interp/convert.hpp"
#include "interp/interpreter.hpp"
#include "interp/invoke.hpp"
#include "interp/materialize.hpp"
#include "program/library.hpp"

namespace graft {
/// A run over the dialect whose operators another borrows.
struct Lender {
  explicit Lender(const Pack& pack)
      : host(pack.dialect().library().make_host()), context(pack, *host) {}

  std::unique_ptr<Host> host;
  Context context;
};

namespace {

/// The values of the regions that are running, innermost first.
struct Scope {
  boost::unordered_flat_map<std::uint32_t, Tensor> values;
  const Scope* outer = nullptr;
};

std::optional<std::vector<Tensor>> run_scoped(Context& context, RegionId region,
                                              std::span<const Tensor> inputs, const Scope* outer);

class BoundedComputation final : public Computation {
 public:
  BoundedComputation(Context& context, const Scope* scope, std::size_t operand_bytes)
      : context_(context), scope_(scope), operand_bytes_(operand_bytes) {}

  std::size_t byte_limit() const override {
    if (!context_.is_folding) return context_.tensor_byte_limit();
    return std::clamp(limits::result_growth * operand_bytes_, limits::small_result_bytes,
                      context_.tensor_byte_limit());
  }
  bool is_folding() const override { return context_.is_folding; }
  bool spend(std::uint64_t steps) override {
    // Whoever runs a graph on values bounds that work, and a definition is one step of it.
    if (!context_.is_folding && context_.only_computes) return true;
    if (steps > limits::arithmetic_steps - context_.arithmetic_steps) return false;
    context_.arithmetic_steps += steps;
    context_.steps = std::max<std::uint64_t>(context_.steps, 1);  // there is scratch to free
    return true;
  }
  std::optional<std::vector<Tensor>> run(RegionId body, std::span<const Tensor> inputs) override {
    return run_scoped(context_, body, inputs, scope_);
  }

 private:
  Context& context_;
  const Scope* scope_;
  std::size_t operand_bytes_;
};

bool compute_by_definition(Context& context, const Invocation& call, const Form& form,
                           std::span<Tensor> results) {
  const Operator& op = *call.op;
  if (op.declaration->definition == no_index || agrees(context, call, form) != Truth::yes) {
    return false;
  }
  Value defined;
  try {
    const Scoped range(context.range, context.range);
    const Scoped only(context.only_computes, true);
    defined = run_definition(context, call, form);
  } catch (const Refusal&) {
    return false;
  } catch (const Error&) {
    return false;  // the operands are not valid for the operator
  }
  const auto values = defined.is_list() ? defined.items() : std::span<const Value>(&defined, 1);
  for (std::size_t i = 0; i < results.size(); ++i) {
    const Tensor* tensor = i < values.size() ? context.known_tensor(values[i]) : nullptr;
    if (tensor == nullptr) return false;
    results[i] = *tensor;
  }
  return true;
}

// The lender's program has the same operators and parameters, at the same indices.
bool compute_borrowed(Context& context, Invocation call, std::span<Tensor> results) {
  if (!context.lender)
    context.lender = std::make_shared<Lender>(context.pack.dialect().library().lender_pack.value());
  Context& lender = context.lender->context;
  lender.is_folding = context.is_folding;
  lender.begin(RegionId{0});
  call.op = &lender.operators.declared(call.op->index);
  const auto detach = [&](Value& value) {
    if (const Tensor* tensor = context.known_tensor(value)) value = Value::of(tensor);
  };
  for (Value& input : call.inputs) detach(input);
  for (NamedValue& attribute : call.attributes) detach(attribute.value);
  Values values;
  if (!compute(lender, call, values)) return false;
  for (std::size_t i = 0; i < results.size(); ++i) results[i] = values[i].as_tensor();
  return true;
}

// Counts the elements of a call whose operands are known. False if they are too many.
bool may_read(Context& context, const Invocation& call) {
  std::size_t weight_bytes = 0;
  std::uint64_t elements = 0;
  for (const Value input : call.inputs) {
    const Tensor* tensor = context.known_tensor(input);
    if (tensor == nullptr) continue;
    if (!context.is_folding || (input.is_graph() && context.is_given(input.id())))
      weight_bytes += tensor->byte_size();
    elements += static_cast<std::uint64_t>(tensor->size());
  }
  for (const NamedValue& attribute : call.attributes) {
    if (const Tensor* tensor = context.known_tensor(attribute.value))
      weight_bytes += tensor->byte_size();
  }
  context.note_weights(weight_bytes);
  if (!context.is_folding && context.only_computes) return true;
  if (call.op->has(Trait::selecting)) elements = 0;
  if (context.tensor_elements + elements > limits::tensor_elements + context.weight_allowance())
    return false;
  context.tensor_elements += elements;
  return true;
}

bool compute_tensors(Context& context, const Invocation& call, const Scope* scope,
                     std::span<Tensor> results) {
  const Operator& op = *call.op;
  SmallVector<Operand> operands;
  std::size_t operand_bytes = 0;
  for (const Value input : call.inputs) {
    const Tensor* tensor = context.known_tensor(input);
    if (tensor == nullptr && !input.is_none()) return false;
    if (tensor != nullptr && tensor->shape().size() > limits::rank) return false;
    operands.push_back({tensor != nullptr, {}, tensor});
    if (tensor != nullptr) operand_bytes += tensor->byte_size();
  }
  const Form form = call.own_meaning ? context.operators.form(*call.op, context.region) : op.newest;
  if (!form || op.has(Trait::reads) || op.has(Trait::writes) ||
      (context.is_folding && op.has(Trait::unfoldable)))
    return false;
  if (op.declaration->is_borrowed) return compute_borrowed(context, call, results);

  SmallVector<Attribute, 4> attributes;
  for (const NamedValue& attribute : call.attributes) {
    if (attribute.parameter == no_index || attribute.value.is(Value::Kind::opaque)) return false;
    const Placement& placement = form.placements[attribute.parameter];
    if (placement.kind != Placement::Kind::attribute) return false;
    auto payload = to_payload(context, call, attribute, placement.type);
    if (!payload) return false;
    if (const auto* tensor = std::get_if<Tensor>(&*payload)) operand_bytes += tensor->byte_size();
    attributes.push_back({context.program[placement.name], std::move(*payload)});
  }

  if (!may_read(context, call)) return false;
  BoundedComputation budget(context, scope, operand_bytes);
  const Call typed{op.id, form->since, view(operands), view(attributes), call.result_count};
  if (!context.host.compute(typed, budget, results) &&
      (form->random || !compute_by_definition(context, call, form, results))) {
    return false;
  }
  std::size_t result_bytes = 0;
  for (const Tensor& result : results) {
    if (!result || result.shape().size() > limits::rank) return false;
    result_bytes += result.byte_size();
    context.tensor_elements += static_cast<std::uint64_t>(result.size());
  }
  return result_bytes <= budget.byte_limit();
}

const Tensor* look_up(const Graph& graph, const Scope* scope, ValueId value) {
  for (; scope != nullptr; scope = scope->outer) {
    const auto found = scope->values.find(index_of(value));
    if (found != scope->values.end()) return &found->second;
  }
  return graph.constant(value);
}

bool run_node(Context& context, NodeId node, Scope& scope) {
  // About what one small call costs, in arithmetic steps; it bounds a Loop that never ends.
  constexpr std::uint64_t steps_per_node = 2000;
  const Graph& graph = context.graph;
  if (!BoundedComputation(context, nullptr, 0).spend(steps_per_node)) return false;
  if (graph[node].result_count > 0 && graph.constant(graph.result(node)) != nullptr) return true;
  const std::uint64_t steps = context.steps;
  Invocation call = invocation_of(context, node);
  for (Value& input : call.inputs) {
    if (!input.is_graph()) continue;
    const Tensor* tensor = look_up(graph, &scope, input.id());
    if (tensor == nullptr) return false;
    input = Value::of(tensor);
  }
  SmallVector<Tensor, 2> results(call.result_count);
  // A body that takes too long is left to the model, so its steps are not the rule's.
  constexpr std::uint64_t arithmetic_per_step = 64;
  const bool is_computed = compute_tensors(context, call, &scope, {results.data(), results.size()});
  const std::uint64_t taken = std::exchange(context.steps, steps) - steps + call.inputs.size();
  if (!is_computed || !BoundedComputation(context, nullptr, 0).spend(taken * arithmetic_per_step))
    return false;
  for (std::uint32_t i = 0; i < results.size(); ++i) {
    if (!BoundedComputation(context, nullptr, 0)
             .spend(results[i].byte_size() + results[i].items().size()))
      return false;
    scope.values[index_of(graph.result(node, i))] = std::move(results[i]);
  }
  return true;
}

std::optional<std::vector<Tensor>> run_scoped(Context& context, RegionId region,
                                              std::span<const Tensor> inputs, const Scope* outer) {
  constexpr std::uint64_t steps_per_run = 2000;
  const Graph& graph = context.graph;
  const Nested nested(context);
  const Scoped where(context.region, region);
  if (inputs.size() != graph[region].inputs.size()) return std::nullopt;
  if (!BoundedComputation(context, nullptr, 0).spend(steps_per_run)) return std::nullopt;
  Scope scope{{}, outer};
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    scope.values[index_of(graph[region].inputs[i])] = inputs[i];
  }
  for (const NodeId node : graph.sorted_nodes(region)) {
    if (!run_node(context, node, scope)) return std::nullopt;
  }
  std::vector<Tensor> outputs;
  for (const ValueId output : graph.outputs(region)) {
    const Tensor* tensor = look_up(graph, &scope, output);
    if (tensor == nullptr) return std::nullopt;
    outputs.push_back(*tensor);
  }
  return outputs;
}

}  // namespace

Value run_definition(Context& context, const Invocation& call, const Form& form) {
  Values arguments;
  for (std::uint32_t i = 0; i < call.op->parameters.size(); ++i) {
    const Value value = argument_of(context, call, i);
    arguments.push_back(value.is_none() ? default_of(context, call, form, i) : value);
    if (arguments.back().is_unknown()) return arguments.back();
  }
  arguments.push_back(Value::integer(call.result_count));
  return call_function(context, call.op->declaration->definition, view(arguments));
}

bool compute(Context& context, const Invocation& call, Values& results) {
  SmallVector<Tensor, 2> tensors(call.result_count);
  if (!compute_tensors(context, call, nullptr, {tensors.data(), tensors.size()})) {
    if (context.only_computes) context.refuse("a definition needs a call that cannot be computed");
    return false;
  }
  for (Tensor& tensor : tensors) {
    context.charge_tensor(tensor.byte_size());
    results.push_back(context.hold(std::move(tensor)));
  }
  return true;
}

}  // namespace graft
