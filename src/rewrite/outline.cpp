// Builds the definitions of `function op`s as functions of the host.
#include <algorithm>

#include "base/text.hpp"
#include "interp/carried.hpp"
#include "interp/convert.hpp"
#include "interp/invoke.hpp"
#include "interp/materialize.hpp"
#include "rewrite/drafts.hpp"
#include "rewrite/interface.hpp"
#include "rewrite/same_structure.hpp"

namespace graft {
namespace {

/// What a body knows of its inputs. The less that is, the more calls can share it.
enum class Knowledge : std::uint8_t { element_types, ranks, shapes };

struct Outlined {
  NodeId call;
  Knowledge knowledge;
  OpId name;
};

class Outliner {
 public:
  Outliner(Context& context, std::span<Observer* const> observers)
      : context_(context), graph_(context.graph), transaction_(context.host, observers) {}

  void outline(NodeId call) {
    context_.begin(graph_[call].region);
    const auto known =
        std::find_if(outlined_.begin(), outlined_.end(),
                     [&](const Outlined& function) { return serves(function, call); });
    const OpId name = known != outlined_.end() ? known->name : add_function(call);
    if (name == graph_[call].op) return;
    const NodeId renamed = graph_.add_node(graph_[call].region, name, view(present_operands(call)),
                                           graph_[call].result_count, {}, Life::draft);
    begin(call);
    transaction_.create_node(renamed);
    for (std::uint32_t i = 0; i < graph_[call].result_count; ++i) {
      context_.facts.adopt(graph_.result(renamed, i), context_.facts.type(graph_.result(call, i)));
      transaction_.replace(graph_.result(call, i), graph_.result(renamed, i));
    }
    transaction_.erase_node(call);
    commit();
  }

 private:
  void begin(const NodeId& call) {
    transaction_.begin({context_.pack.name(), "function", {}, 0, {&call, 1}}, false);
  }
  void commit() {
    transaction_.commit();
    context_.start = graph_.mark();
  }

  SmallVector<ValueId> present_operands(NodeId call) const {
    SmallVector<ValueId> operands = copied(graph_.operands(call));
    operands.erase(std::remove(operands.begin(), operands.end(), ValueId::none), operands.end());
    return operands;
  }

  bool serves(const Outlined& function, NodeId call) {
    const auto own = copied(graph_.operands(function.call)), other = copied(graph_.operands(call));
    const auto is_alike = [&](ValueId a, ValueId b) {
      if (a == ValueId::none || b == ValueId::none) return a == b;
      const ValueType x = graph_.type(a), y = context_.facts.type(b);
      if (x.kind != y.kind || x.dtype != y.dtype) return false;
      if (function.knowledge == Knowledge::element_types) return true;
      return bool(x.shape) == bool(y.shape) && x.shape.size() == y.shape.size() &&
             (function.knowledge == Knowledge::ranks ||
              std::equal(x.shape.begin(), x.shape.end(), y.shape.begin()));
    };
    return graph_[function.call].op == graph_[call].op &&
           graph_[function.call].result_count == graph_[call].result_count &&
           std::equal(own.begin(), own.end(), other.begin(), other.end(), is_alike) &&
           same_attributes(context_, function.call, call);
  }

  // The operator's own name is only for calls that still say all that they mean.
  OpId free_name(NodeId call) {
    const OpName op = graph_.op_name(graph_[call].op);
    const bool is_plain = graph_[call].attribute_count == 0 &&
                          present_operands(call).size() == graph_[call].operand_count;
    for (int number = is_plain ? 0 : 1;; ++number) {
      const OpId name = number == 0
                            ? graph_[call].op
                            : graph_.intern_op(op.domain, fmt::format("{}_{}", op.name, number));
      bool is_taken = false;
      for (std::uint32_t region = 0; region < graph_.region_count(); ++region)
        is_taken |= graph_[RegionId{region}].function == name;
      if (!is_taken) return name;
    }
  }

  OpId add_function(NodeId call) {
    const OpId name = free_name(call);
    std::string reason = "it needs the elements of an operand";
    for (const Knowledge knowledge :
         {Knowledge::element_types, Knowledge::ranks, Knowledge::shapes}) {
      try {
        if (build_body(call, name, knowledge))
          return outlined_.emplace_back(Outlined{call, knowledge, name}).name;
      } catch (const Refusal& refusal) {
        reason = refusal.reason;
      }
      context_.roll_back();
    }
    context_.range = form_of(context_, call)->range;
    context_.fail("the definition cannot be built as a function for `{}`: {}",
                  printable(context_.host.node_name(call)), reason);
  }

  bool build_body(NodeId call, OpId name, Knowledge knowledge) {
    Invocation invocation = invocation_of(context_, call);
    const RegionId body = graph_.add_region();
    graph_.set_function(body, name);
    graph_.set_constants_are_nodes(body);
    for (const Opset& opset : graph_[graph_[graph_[call].region].root].opsets)
      graph_.set_opset(body, opset.domain, opset.version);
    for (Value& input : invocation.inputs) {
      if (!input.is_graph()) continue;
      ValueType type = context_.facts.type(input.id());
      type.elements = {};
      if (knowledge == Knowledge::element_types) type.shape = {};
      if (knowledge == Knowledge::ranks && type.shape)
        type.shape = context_.dims.list(std::vector<Dim>(type.shape.size()));
      input = Value::of(graph_.add_input(body, type));
    }
    const Scoped home(context_.home, body), region(context_.region, body);
    const Value defined = run_definition(context_, invocation, form_of(context_, call));
    const auto results = defined.is_list() ? defined.items() : std::span<const Value>(&defined, 1);
    if (results.size() < invocation.result_count) return false;
    Values outputs;
    for (const Value result : results.first(invocation.result_count)) {
      outputs.push_back(result.is_none() ? Value::unknown() : to_tensor(context_, result));
      if (outputs.back().is_unknown()) return false;
    }
    close_region(context_, view(outputs));
    Plan plan;
    std::vector<ValueId> wanted(graph_.outputs(body).begin(), graph_.outputs(body).end());
    Drafts(context_).collect(wanted, plan);
    plan.new_nodes.push_back(graph_[body].sink);
    begin(call);
    create_drafts(context_, plan, transaction_);
    context_.host.create_function(body);
    commit();
    return true;
  }

  Context& context_;
  Graph& graph_;
  Transaction transaction_;
  std::vector<Outlined> outlined_;
};

}  // namespace

void outline_functions(Context& context, std::uint32_t first,
                       std::span<Observer* const> observers) {
  const auto versions = context.program.versions;
  if (!context.host.edits_interfaces() ||
      std::none_of(versions.begin(), versions.end(),
                   [](const OperatorVersion& version) { return version.function; }))
    return;
  Outliner outliner(context, observers);
  // A body may call further functions, whose nodes then come later in this loop.
  for (std::uint32_t id = first; id < context.graph.node_count(); ++id) {
    if (!context.graph.is_operation(NodeId{id})) continue;
    if (const Form form = form_of(context, NodeId{id}); form && form->function)
      outliner.outline(NodeId{id});
  }
}

}  // namespace graft
