// Patterns that repeat: over the members of a run, or by using themselves.
#include <algorithm>
#include <utility>

#include <fmt/format.h>

#include "base/limits.hpp"
#include "compile/emitter.hpp"

namespace graft::compile {
namespace {

// Whether it binds nothing and leaves no choice, so that nothing of a member needs to be saved.
bool is_plain_test(const PatternGraph& graph, PatternId id) {
  const Pattern& pattern = graph[id];
  const auto children = graph[pattern.children];
  if (pattern.kind == PatternKind::constant || pattern.kind == PatternKind::element_type)
    return children.empty();
  return pattern.kind == PatternKind::all_of &&
         std::all_of(children.begin(), children.end(),
                     [&](PatternId child) { return is_plain_test(graph, child); });
}

}  // namespace

Emitter::Loop Emitter::begin_loop(const Pattern& star) {
  match_types();
  const Slot member = new_slots(3);
  add(star, {Opcode::reset, 0, member + 1});
  return {member, trail_.size()};
}

void Emitter::match_member(const Pattern& star, const Subject& member) {
  const PatternId each = graph_[star.children].back();
  if (!is_plain_test(graph_, each)) add(star, {Opcode::member});
  const std::size_t outer_waiting = std::exchange(first_waiting_, waiting_.size());
  match(each, member);
  settle_all();
  first_waiting_ = outer_waiting;
}

// The variables that a member binds are saved first, since they become lists.
void Emitter::end_loop(const Pattern& star, const Loop& loop, std::uint32_t top,
                       std::uint32_t exit) {
  std::vector<Slot> saved(trail_.begin() + static_cast<std::ptrdiff_t>(loop.trail), trail_.end());
  const auto bound = std::stable_partition(saved.begin(), saved.end(), [this](Slot variable) {
    return variables_[variable].state == State::bound;
  });
  const auto list_count = static_cast<std::uint32_t>(bound - saved.begin());
  for (const Slot variable : saved) variables_[variable].is_value = false;
  // The value of a `with` passes through a register that no variable is bound to.
  for (std::uint32_t at = top; at < here(); ++at) {
    if (draft_.code[at].b < variables_.size() &&
        variables_[draft_.code[at].b].state == State::unbound)
      saved.push_back(draft_.code[at].b);
  }
  for (Slot slot = loop.member; slot < slot_count_; ++slot) saved.push_back(slot);
  const Slice slots = sema::add_all(draft_.indices, saved);
  const Slot link = loop.member + 2;
  if (!is_plain_test(graph_, graph_[star.children].back()))
    add(star, {Opcode::collect, 0, link, no_index, slots.first, slots.count});
  add(star, {Opcode::jump, 0, no_index, no_index, top});
  draft_.code[exit].c = here();
  if (list_count > 0) add(star, {Opcode::gather, 0, link, no_index, slots.first, list_count});
  for (const Slot variable : saved) {
    if (variable < loads_.size()) loads_[variable] = no_index;
  }
}

void Emitter::match_each(const Pattern& star, Slot list, Subject member) {
  const Loop loop = begin_loop(star);
  member.slot = loop.member;
  member.may_be_none = false;
  const std::uint32_t top =
      add(star, {Opcode::each, star.value == 0 ? flag::raw : std::uint8_t{0}, loop.member, list});
  match_member(star, member);
  end_loop(star, loop, top, top);
}

// An argument that is bound goes into the routine. Any other is matched against what comes out.
void Emitter::match_recursion(const Pattern& pattern, const Subject& subject) {
  settle();
  for (const std::uint32_t index : graph_[pattern.clauses]) {
    const Clause& clause = graph_.clauses[index];
    run(clause, clause.expression, part(graph_.reads, clause.reads));
  }
  const auto arguments = graph_[pattern.children];
  const Slot first = new_slots(pattern.children.count + 1);
  RoutineUse use{pattern.value, {}, {}, subject.is_shared, is_negated_};
  for (std::uint32_t i = 0; i < arguments.size(); ++i) {
    const Slot name = graph_.head_variable(arguments[i]);
    use.comes_in.push_back(name != no_index && variables_[name].state == State::bound);
    use.goes_out.push_back(graph_[arguments[i]].kind != PatternKind::any);
    if (use.comes_in.back()) add(pattern, {Opcode::move, 0, first + i, name});
  }
  add(pattern, {Opcode::move, 0, first + pattern.children.count, subject.context});
  const std::uint32_t call =
      add(pattern, {Opcode::call, 0, first, subject.slot, no_index, pattern.children.count + 1});
  const auto [routine, is_new] = outermost_->routines_.try_emplace(use, call + 2);
  draft_.code[call].c = routine->second;
  if (is_new) {
    // It stands at its first call, so that a report can tell which instruction comes after which.
    const std::uint32_t skip = add(pattern, {Opcode::jump});
    emit_routine(pattern, use);
    draft_.code[skip].c = here();
  }
  for (std::uint32_t i = 0; i < arguments.size(); ++i) {
    loads_[first + i] = no_index;
    match(arguments[i], {.slot = first + i,
                         .depth = subject.depth,
                         .is_value = true,
                         .is_shared = subject.is_shared});
  }
}

void Emitter::emit_routine(const Pattern& origin, const RoutineUse& use) {
  const Routine& routine = graph_.routines[use.routine];
  if (routine.body == no_index) return;  // Its error is reported.
  if (outermost_->routines_.size() > limits::routines) {
    error(origin,
          fmt::format("patterns use themselves in more than {} ways here", limits::routines));
    throw sema::Abandoned{};
  }
  Emitter inner(compilation_, graph_);
  inner.start(routine.slot_count);
  inner.outermost_ = outermost_;
  inner.routine_ = here();
  inner.is_negated_ = is_negated_;
  const auto parameters = part(graph_.reads, routine.parameters);
  for (std::uint32_t i = 0; i < parameters.size(); ++i) {
    if (use.comes_in[i]) inner.variables_[parameters[i].variable].state = State::bound;
  }
  const std::uint32_t enter = inner.add(origin, {Opcode::enter});
  inner.match(
      routine.body,
      {.context = routine.parameters.count + 1, .is_value = true, .is_shared = use.is_shared});
  inner.settle_all();
  for (std::uint32_t i = 0; i < parameters.size(); ++i) {
    if (use.goes_out[i] && inner.variables_[parameters[i].variable].state != State::bound)
      inner.report_unbound(parameters[i]);
  }
  inner.add(origin, {Opcode::leave});
  draft_.code[enter].c = inner.slot_count_;
  outermost_->largest_frame_ = std::max(outermost_->largest_frame_, inner.slot_count_);
}

}  // namespace graft::compile
