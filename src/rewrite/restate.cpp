// Restates a graph's inputs and outputs through expressions.
#include <algorithm>

#include "base/text.hpp"
#include "interp/convert.hpp"
#include "interp/interpreter.hpp"
#include "interp/invoke.hpp"
#include "interp/materialize.hpp"
#include "ir/main_region.hpp"
#include "rewrite/drafts.hpp"
#include "rewrite/interface.hpp"

namespace graft {
namespace {

class Restater {
 public:
  Restater(Context& context, const Restatement& restatement, std::span<Observer* const> observers)
      : context_(context),
        graph_(context.graph),
        restatement_(restatement),
        transaction_(context.host, observers),
        drafts_(context) {}

  void run() {
    const auto listed =
        restatement_.is_input ? std::span(graph_[main_region].inputs) : graph_.outputs(main_region);
    std::vector<ValueId> values(listed.begin(), listed.end());
    std::vector<std::string> names;
    names.reserve(values.size());
    for (const ValueId value : values) names.push_back(context_.host.value_name(value));
    const std::string_view glob = context_.program[restatement_.glob];
    bool has_match = false;
    for (std::size_t i = 0; i < values.size(); ++i) {
      if (!matches_glob(names[i], glob)) continue;
      has_match = true;
      const std::string_view why_fixed = context_.host.why_fixed(values[i]);
      if (!why_fixed.empty() && names[i] != glob) continue;
      try {
        context_.range = restatement_.range;
        if (!why_fixed.empty()) context_.refuse(std::string(why_fixed));
        restate(values, i);
      } catch (const Refusal& refusal) {
        context_.range = refusal.range;
        context_.fail("`{}` cannot be restated: {}", printable(names[i]), refusal.reason);
      }
    }
    if (has_match || glob == "*") return;
    const auto meant = closest(glob, std::vector<std::string_view>(names.begin(), names.end()));
    context_.range = restatement_.range;
    context_.fail("the graph has no {} named '{}'{}", side(), printable(glob),
                  meant ? fmt::format("; did you mean '{}'?", printable(*meant)) : "");
  }

 private:
  std::string_view side() const { return restatement_.is_input ? "input" : "output"; }

  void restate(std::vector<ValueId>& values, std::size_t position) {
    const ValueId old = values[position];
    ValueId input = ValueId::none;
    context_.begin(main_region);
    const ValueId value = evaluate(old, input);
    if (value == old) return context_.roll_back();
    if (!context_.host.edits_interfaces())
      context_.refuse("the host cannot change its inputs and outputs");
    Plan plan;
    std::vector<ValueId> wanted{value};
    drafts_.collect(wanted, plan);
    for (const NodeId node : plan.new_nodes) {
      if (const std::string_view fault = context_.facts.fault(node); !fault.empty())
        context_.refuse(std::string(fault));
    }
    if (restatement_.is_input) prepare_input(old, value, input, plan);
    const Program& program = context_.program;
    const Location place = program.locate(restatement_.range);
    transaction_.begin({context_.pack.name(), side(),
                        program[program.sources[restatement_.range.source].name], place.line},
                       false);
    if (restatement_.is_input) transaction_.create_input(input);
    create_drafts(context_, plan, transaction_);
    values[position] = restatement_.is_input ? input : value;
    context_.host.restate(old, values[position]);
    if (restatement_.is_input) {
      transaction_.replace(old, value);
      transaction_.set_inputs(main_region, values);
    } else {
      transaction_.set_outputs(main_region, values);
    }
    transaction_.commit();
    context_.start = graph_.mark();
  }

  ValueId evaluate(ValueId old, ValueId& input) {
    const Scoped offered(context_.new_input, restatement_.is_input ? &input : nullptr);
    const Value argument = Value::of(old);
    context_.range = restatement_.range;
    Value result = call_function(context_, restatement_.function, {&argument, 1});
    context_.range = restatement_.range;
    if (result.is_none() || result.same_bits(argument)) return old;
    result = to_tensor(context_, result);
    if (result.is_unknown())
      context_.refuse("the expression needs a type or a size that is unknown");
    const ValueId value = to_graph(context_, result);
    if (restatement_.is_input ||
        (graph_[value].life == Life::draft && graph_[value].producer != NodeId::none))
      return value;
    // An output needs a value of its own to bear its name.
    const Scoped computes(context_.computes, false);
    return emit(context_, Primitive::identity, {Value::of(value)}).id();
  }

  // Without `new_input`, the expression reads an input of the old type in place of the old one.
  void prepare_input(ValueId old, ValueId value, ValueId& input, const Plan& plan) {
    const ValueType before = context_.facts.type(old), after = context_.facts.type(value);
    if (before.dtype != after.dtype || shapes_differ(context_.dims, before, after)) {
      context_.refuse(fmt::format("the graph needs {}, and the expression gives {}",
                                  printable(text(before, context_.dims)),
                                  printable(text(after, context_.dims))));
    }
    if (input != ValueId::none &&
        std::count(drafts_.referenced.begin(), drafts_.referenced.end(), old) > 0) {
      context_.refuse("the expression reads it as well as the new input");
    }
    if (input == ValueId::none) input = graph_.add_draft_input(main_region, before);
    for (const NodeId node : plan.new_nodes) {
      for (std::uint32_t i = 0; i < graph_[node].operand_count; ++i) {
        if (graph_.operands(node)[i] == old) graph_.set_operand(node, i, input);
      }
    }
  }

  Context& context_;
  Graph& graph_;
  const Restatement& restatement_;
  Transaction transaction_;
  Drafts drafts_;
};

}  // namespace

void restate(Context& context, const Restatement& restatement,
             std::span<Observer* const> observers) {
  Restater(context, restatement, observers).run();
}

}  // namespace graft
