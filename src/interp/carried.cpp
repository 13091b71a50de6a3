#include "interp/carried.hpp"

#include <algorithm>

#include "base/limits.hpp"
#include "interp/compare.hpp"
#include "interp/convert.hpp"
#include "interp/invoke.hpp"
#include "interp/materialize.hpp"

namespace graft {
namespace {

using Shape = Layout::Kind;
using Role = StagedVariable::Role;

[[noreturn]] void mismatch(Context& context, const StagedVariable& variable, std::string_view one,
                           std::string_view other) {
  const bool is_named = variable.role == Role::named;
  context.fail("the paths through this `if` or loop must agree on {}{}{}, but give {} and {}",
               is_named ? "'" : "", variable.name, is_named ? "'" : "", one, other);
}

std::string words_for(const Layout& layout) {
  if (layout.kind == Shape::fixed) return std::string(kind_name(layout.value));
  if (layout.kind == Shape::tuple) return fmt::format("{} values", layout.items.size());
  return fmt::format("{}{}", layout.kind == Shape::sequence ? "a sequence of " : "",
                     name(layout.dtype));
}

bool is_numeric(Value value) { return is_weak(value) || value.is_tensor(); }

// Takes in the element type of one more value. Plain numbers follow tensors.
bool widen_dtype(Context& context, Layout& layout, Value value, const StagedVariable& variable) {
  if (!is_numeric(value)) mismatch(context, variable, words_for(layout), kind_name(value));
  const bool weak = is_weak(value);
  const DType type =
      weak ? weak_dtype(context, plain_category(context, value)) : context.dtype(value);
  if (type == DType::unknown) context.refuse("a value that leaves a subgraph needs a known type");
  const bool is_first = layout.dtype == DType::unknown;
  const bool takes_over = is_first || (layout.weak && category(type) >= category(layout.dtype));
  const bool fits = type == layout.dtype || (weak && category(type) <= category(layout.dtype));
  if (!takes_over && !fits) mismatch(context, variable, name(layout.dtype), name(type));
  if (!takes_over || (type == layout.dtype && weak == layout.weak)) return false;
  layout.dtype = type;
  layout.weak = weak;
  return true;
}

Value example_of(Context& context, const Layout& layout) {
  if (layout.kind == Shape::fixed) return layout.value;
  if (!layout.weak) return to_tensor(context, Value::boolean(false), layout.dtype);
  if (layout.dtype == DType::boolean) return Value::boolean(false);
  return category(layout.dtype) == Category::floating ? Value::real(0) : Value::integer(0);
}

bool widen_sequence(Context& context, Layout& layout, Value value, const StagedVariable& variable) {
  bool changed = layout.kind != Shape::sequence;
  layout.kind = Shape::sequence;
  for (const Layout& item : std::exchange(layout.items, {})) {
    if (item.kind != Shape::fixed && item.kind != Shape::tensor) {
      mismatch(context, variable, "a sequence", "a list of lists");
    }
    widen_dtype(context, layout, example_of(context, item), variable);
  }
  for (const Value item : value.is_list() ? value.items() : std::span<const Value>(&value, 1)) {
    context.spend();
    changed |= widen_dtype(context, layout, item, variable);
  }
  return changed;
}

bool widen_list(Context& context, Layout& layout, Value value, const StagedVariable& variable) {
  layout.resizes |= value.has(Value::grown);
  if (layout.kind == Shape::unset && value.is_list()) {
    layout.kind = Shape::tuple;
    context.spend(value.items().size() * sizeof(Layout) / sizeof(Value));
    layout.items.resize(value.items().size());
    for (std::size_t i = 0; i < layout.items.size(); ++i) {
      widen(context, layout.items[i], value.items()[i], variable);
    }
    layout.value = value;
    return true;
  }
  if (layout.kind == Shape::fixed || layout.kind == Shape::tensor) {
    mismatch(context, variable, "one value",
             value.is_list() ? fmt::format("{} values", value.items().size()) : "a sequence");
  }
  if (layout.kind == Shape::tuple && value.is_list()) {
    if (layout.items.size() == value.items().size()) {
      bool changed = false;
      for (std::size_t i = 0; i < layout.items.size(); ++i) {
        changed |= widen(context, layout.items[i], value.items()[i], variable);
      }
      return changed;
    }
    if (!layout.resizes) {
      mismatch(context, variable, words_for(layout),
               fmt::format("{} values", value.items().size()));
    }
  }
  return widen_sequence(context, layout, value, variable);
}

}  // namespace

bool widen(Context& context, Layout& layout, Value value, const StagedVariable& variable) {
  const Nested nested(context);
  context.spend();
  if (value.is(Value::Kind::unset)) return false;
  if (value.is_list() || context.is_sequence(value))
    return widen_list(context, layout, value, variable);
  if (layout.kind == Shape::unset) {
    layout = {Shape::fixed, value};
    return true;
  }
  if (layout.kind == Shape::tuple || layout.kind == Shape::sequence) {
    mismatch(context, variable, words_for(layout), "one value");
  }
  if (layout.kind == Shape::tensor) return widen_dtype(context, layout, value, variable);
  if (layout.value.kind() == value.kind() &&
      same_argument(context, layout.value, value) == Truth::yes) {
    return false;
  }
  if (!is_numeric(layout.value) || !is_numeric(value)) {
    mismatch(context, variable, describe(context, layout.value), describe(context, value));
  }
  unfix(context, layout, variable);
  widen_dtype(context, layout, value, variable);
  return true;
}

void unfix(Context& context, Layout& layout, const StagedVariable& variable) {
  for (Layout& item : layout.items) unfix(context, item, variable);
  if (layout.kind != Shape::fixed || !is_numeric(layout.value)) return;
  layout.kind = Shape::tensor;
  widen_dtype(context, layout, layout.value, variable);
}

bool flatten(Context& context, const Layout& layout, Value value, Values& outputs) {
  const bool is_unset = value.is(Value::Kind::unset);
  if (layout.kind == Shape::tensor) {
    outputs.push_back(to_tensor(context, is_unset ? Value::boolean(false) : value, layout.dtype));
  } else if (layout.kind == Shape::sequence) {
    outputs.push_back(
        as_weak(to_sequence(context, is_unset ? Value::list({}) : value, layout.dtype), false));
  }
  for (std::size_t i = 0; i < layout.items.size(); ++i) {
    if (!flatten(context, layout.items[i], is_unset ? value : value.items()[i], outputs))
      return false;
  }
  return outputs.empty() || !outputs.back().is_unknown();
}

Value rebuild(Context& context, const Layout& layout, std::span<const Value>& outputs) {
  if (layout.kind == Shape::unset || layout.kind == Shape::fixed) return layout.value;
  if (layout.kind != Shape::tuple) {
    return as_weak(std::exchange(outputs, outputs.subspan(1)).front(), layout.weak);
  }
  Values items;
  for (const Layout& item : layout.items) items.push_back(rebuild(context, item, outputs));
  items.push_back(Value::none());  // what `append` expects after a grown list
  return Value::list(context.list(view(items)).items().first(layout.items.size()))
      .with(Value::results, layout.value.has(Value::results))
      .with(Value::grown, layout.resizes);
}

Values live_values(StagedState state) {
  const bool is_function = !state.empty() && state.front().role == Role::returned;
  const Value returned = is_function ? *state.front().value : Value();
  const Role dead = returned.as_integer() != 0 ? Role::named : Role::result;
  Values values;
  for (const StagedVariable& variable : state) {
    values.push_back(returned.is_whole() && variable.role == dead ? Value() : *variable.value);
  }
  return values;
}

RegionId open_region(Context& context) {
  // A model with deeper bodies could not be read again.
  int depth = 0;
  for (RegionId outer = context.region; outer != RegionId::none;
       outer = context.graph[outer].parent) {
    ++depth;
  }
  if (depth > limits::subgraph_nesting) {
    context.fail("subgraphs may nest at most {} deep", limits::subgraph_nesting);
  }
  context.spend(sizeof(Region));
  return context.graph.add_region(context.region);
}

bool build_control_flow(Context& context, Primitive primitive,
                        std::initializer_list<Value> arguments, std::size_t count,
                        Values& results) {
  const Scoped computes(context.computes, false);
  const Value built = emit(context, primitive, arguments);
  if (built.is_unknown()) return false;
  const auto items = built.is_list() ? built.items() : std::span<const Value>(&built, 1);
  if (items.size() != count ||
      !std::all_of(items.begin(), items.end(), [](Value item) { return item.is_graph(); })) {
    context.fail("the dialect's branch or loop must give {} values of the graph", count);
  }
  results.assign(items.begin(), items.end());
  return true;
}

void close_region(Context& context, std::span<const Value> outputs) {
  const Scoped computes(context.computes, false);
  const Graph& graph = context.graph;
  SmallVector<ValueId> ids;
  for (const Value output : outputs) {
    // Each output of a body must be the result of one of its own nodes, and no other output.
    ValueId id = to_graph(context, output);
    context.spend_on_items(ids.size());
    if (graph[id].region != context.region || graph[id].producer == NodeId::none ||
        std::find(ids.begin(), ids.end(), id) != ids.end()) {
      id = emit(context, Primitive::identity, {Value::of(id)}).id();
    }
    context.facts.type(id);
    ids.push_back(id);
  }
  context.graph.set_outputs(context.region, view(ids), Life::draft);
}

}  // namespace graft
