#include "check/test_graph.hpp"

#include <algorithm>

#include "base/limits.hpp"
#include "check/evaluator.hpp"
#include "check/samples.hpp"
#include "interp/interpreter.hpp"
#include "interp/materialize.hpp"
#include "rewrite/drafts.hpp"

namespace graft::check {
namespace {

Dim size_of(Context& context, const GivenDim& dim) {
  if (dim.size >= 0) return dim.size;
  return dim.name.count > 0 ? context.dims.symbol(context.program[dim.name]) : context.dims.fresh();
}

}  // namespace

TestGraph::TestGraph(Context& context, const Test& test) : context_(context), test_(test) {
  Sampler sampler(0);
  for (const Given& given : part(context.program.givens, test.givens)) {
    SmallVector<Dim> shape;
    for (const GivenDim& dim : part(context.program.given_dims, given.dims))
      shape.push_back(size_of(context, dim));
    const bool is_tensor = given.host_type.count == 0;
    const ValueType type =
        is_tensor ? ValueType{ValueType::Kind::tensor, given.dtype, context.dims.list(view(shape))}
                  : context.graph.host_type(context.program[given.host_type]);
    context.range = given.range;
    if (is_tensor && !type.shape) context.fail("a tensor may have at most {} axes", limits::rank);
    if (given.constant &&
        !std::all_of(shape.begin(), shape.end(), [](Dim size) { return size.is_fixed(); })) {
      context.fail("a constant needs a number for each size");
    }
    inputs_.push_back(given.constant ? ValueId::none : context.graph.add_input(main_region, type));
    constants_.push_back(given.constant ? sampler.tensor(type) : Tensor());
    if (given.constant && !constants_.back())
      context.fail("cannot make a random constant of this type and size{}", sampler.excess());
  }
}

std::vector<ValueId> TestGraph::build(Slice expressions, bool computes, Plan& plan) {
  context_.begin(main_region);
  const Scoped computing(context_.computes, computes);
  const Program& program = context_.program;
  Frame frame(context_, test_.slot_count);
  for (std::size_t i = 0; i < inputs_.size(); ++i) {
    const Given& given = program.givens[test_.givens.first + i];
    frame.slots[given.slot] = Value::of(
        constants_[i] ? context_.graph.add_constant(main_region, constants_[i], Life::draft)
                      : inputs_[i]);
    for (const GivenDim& dim : part(program.given_dims, given.dims)) {
      if (dim.slot != no_index) frame.slots[dim.slot] = Value::of(size_of(context_, dim));
    }
  }
  std::vector<ValueId> outputs;
  context_.unknown_range = {};
  try {
    bool is_known = execute(context_, frame, test_.lets);
    for (const ExprId expression : part(program.indices, expressions)) {
      const Value value = is_known ? evaluate(context_, frame, expression) : Value::unknown();
      context_.range = program.expressions[expression].range;
      if (value.is(Value::Kind::node)) continue;
      const bool is_sequence = value.is_list() && value.noted_dtype() != DType::unknown;
      const Value tensor = is_sequence ? to_sequence(context_, value) : to_tensor(context_, value);
      is_known = !tensor.is_unknown();
      if (is_known) outputs.push_back(to_graph(context_, tensor));
    }
    if (is_known) {
      // What writes belongs to the graph whether or not anything uses it.
      for (auto i = static_cast<std::uint32_t>(context_.start.nodes);
           i < context_.graph.node_count(); ++i) {
        const Node& node = context_.graph[NodeId{i}];
        if (node.op != OpId::none && node.region == main_region &&
            (node.result_count == 0 || context_.operators.of(NodeId{i}).has(Trait::writes))) {
          plan.effects.push_back(NodeId{i});
        }
      }
      std::vector<ValueId> wanted = outputs;
      Drafts(context_).collect(wanted, plan);
      return outputs;
    }
  } catch (const Refusal& refusal) {
    context_.range = refusal.range;
    context_.fail("the test cannot build this: {}", refusal.reason);
  }
  if (context_.unknown_range.source != no_index) context_.range = context_.unknown_range;
  context_.fail("the test cannot build this, since it needs a fact that is unknown");
}

void TestGraph::build_input() {
  Plan plan;
  const std::vector<ValueId> outputs = build(test_.inputs, false, plan);
  Graph& graph = context_.graph;
  for (const ValueId constant : plan.new_constants) graph.activate(constant);
  for (const NodeId node : plan.new_nodes) {
    graph.activate(node, index_of(node));
    if (graph[node].op != OpId::none) context_.operators.import_domain(node);
  }
  graph.set_outputs(main_region, outputs);
}

Results TestGraph::build_expected(bool computes) {
  Plan plan;
  std::vector<ValueId> outputs = build(test_.expected, computes, plan);
  return results(std::move(outputs), std::move(plan.new_nodes));
}

Results TestGraph::found() const {
  const auto outputs = context_.graph.outputs(main_region);
  return results({outputs.begin(), outputs.end()}, context_.graph.sorted_nodes(main_region));
}

Results TestGraph::results(std::vector<ValueId> outputs, std::vector<NodeId> nodes) const {
  std::erase_if(nodes, [&](NodeId node) {
    if (context_.graph[node].op == OpId::none) return true;
    const Operator& op = context_.operators.of(node);
    return !op.has(Trait::reads) && !op.has(Trait::writes) && context_.graph[node].result_count > 0;
  });
  return {std::move(outputs), std::move(nodes)};
}

std::vector<std::string> TestGraph::input_names() const {
  std::vector<std::string> names;
  for (const Given& given : part(context_.program.givens, test_.givens)) {
    if (!given.constant) names.emplace_back(context_.program[given.name]);
  }
  return names;
}

std::string_view TestGraph::name_of(ValueId value) const {
  const Tensor* tensor = context_.graph.constant(value);
  for (std::size_t i = 0; i < inputs_.size(); ++i) {
    if (inputs_[i] == value || (tensor != nullptr && identical(*tensor, constants_[i]))) {
      return context_.program[context_.program.givens[test_.givens.first + i].name];
    }
  }
  return {};
}

}  // namespace graft::check
