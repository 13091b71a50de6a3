#include "interp/carried.hpp"
#include "interp/invoke.hpp"
#include "interp/materialize.hpp"

namespace graft {
namespace {

struct Branch {
  RegionId region;
  Values values;
  Values outputs;
};

bool run_branch(Context& context, StagedState state, Action action, Branch& branch) {
  branch.region = open_region(context);
  const Scoped region(context.region, branch.region);
  const Scoped range(context.range, context.range);
  if (!action()) return false;
  branch.values = live_values(state);
  return true;
}

// A value that only one branch computes cannot be used outside it, even if the other has none.
void unfix_inner(Context& context, Layout& layout, const StagedVariable& variable) {
  for (Layout& item : layout.items) unfix_inner(context, item, variable);
  const bool is_inner =
      layout.value.is_graph() &&
      !context.graph.encloses(context.graph[layout.value.id()].region, context.region);
  if (is_inner) unfix(context, layout, variable);
}

}  // namespace

bool stage_if(Context& context, Value condition, StagedState state, Action then, Action otherwise) {
  Values before;
  for (const StagedVariable& variable : state) before.push_back(*variable.value);
  Branch branches[2];
  if (!run_branch(context, state, then, branches[0])) return false;
  for (std::size_t i = 0; i < state.size(); ++i) *state[i].value = before[i];
  if (!run_branch(context, state, otherwise, branches[1])) return false;

  std::vector<Layout> layouts(state.size());
  for (std::size_t i = 0; i < state.size(); ++i) {
    for (const Branch& branch : branches) widen(context, layouts[i], branch.values[i], state[i]);
    unfix_inner(context, layouts[i], state[i]);
  }
  for (Branch& branch : branches) {
    const Scoped region(context.region, branch.region);
    for (std::size_t i = 0; i < state.size(); ++i) {
      if (!flatten(context, layouts[i], branch.values[i], branch.outputs)) return false;
    }
    close_region(context, view(branch.outputs));
  }

  Values results;
  if (!branches[0].outputs.empty()) {
    const Value flag = cast(context, condition, DType::boolean);
    const std::size_t count = branches[0].outputs.size();
    if (!build_control_flow(context, Primitive::branch,
                            {flag, Value::of(branches[0].region), Value::of(branches[1].region),
                             Value::count(count)},
                            count, results))
      return false;
  }
  std::span<const Value> rest = view(results);
  for (std::size_t i = 0; i < state.size(); ++i)
    *state[i].value = rebuild(context, layouts[i], rest);
  return true;
}

}  // namespace graft
