// Values, variables and lists.
#include "compile/emitter.hpp"

#include <algorithm>
#include <utility>

#include <fmt/format.h>

#include "sema/expressions.hpp"

namespace graft::compile {
namespace {

bool implies_constant(PatternKind kind) {
  using enum PatternKind;
  return kind == constant || kind == literal || kind == scalar || kind == splat || kind == list;
}

// Whether it names nothing and leaves no choice, so that it can simply be matched again.
bool is_literal(const PatternGraph& graph, PatternId id) {
  using enum PatternKind;
  const Pattern& pattern = graph[id];
  if (pattern.kind == literal || pattern.kind == none || pattern.kind == computed) return true;
  if (pattern.kind != list && pattern.kind != scalar && pattern.kind != splat &&
      pattern.kind != argument) {
    return false;
  }
  const auto children = graph[pattern.children];
  return std::all_of(children.begin(), children.end(),
                     [&](PatternId child) { return is_literal(graph, child); });
}

}  // namespace

void Emitter::start(std::uint32_t slot_count) {
  variables_.assign(slot_count, {});
  trail_.clear();
  type_tests_.clear();
  waiting_.clear();
  loads_.clear();
  routines_.clear();
  first_waiting_ = depth_ = largest_frame_ = 0;
  slot_count_ = slot_count;
  is_negated_ = false;
}

void Emitter::emit(const RuleGraph& source, Rule& rule) {
  start(source.slot_count);
  for (Slot slot = 0; slot < source.bound_slots; ++slot) variables_[slot].state = State::bound;
  rule.code.first = here();
  const auto roots = graph_[source.roots];
  add(graph_[roots[0]], {Opcode::root, 0, no_index, 0});
  match(roots[0], {.is_value = true, .is_root = true});
  for (const PatternId root : roots.subspan(1)) {
    settle();
    match_later_root(root);
    rule.has_siblings |= graph_[root].kind == PatternKind::star;
  }
  settle_all();
  for (const std::uint32_t index : graph_[source.clauses]) {
    const Clause& clause = graph_.clauses[index];
    run(clause, clause.expression, part(graph_.reads, clause.reads));
    settle_all();
  }
  add(rule.rewrite_range, no_index, {Opcode::accept});
  rule.code.count = here() - rule.code.first;

  rule.register_count = std::max(slot_count_, largest_frame_);
  rule.named_results = {sema::next_index(draft_.indices), source.roots.count};
  for (const PatternId root : roots) draft_.indices.push_back(named_results(root));
  rule.root_count = source.roots.count;
  rule.depth = depth_;
  rule.variables.first = sema::next_index(draft_.variables);
  for (std::uint32_t i = 0; i < source.variables.count; ++i) {
    const Variable variable = draft_.variables[source.variables.first + i];
    if (variables_[variable.slot].state == State::bound) draft_.variables.push_back(variable);
  }
  rule.variables.count = sema::next_index(draft_.variables) - rule.variables.first;
}

std::uint32_t Emitter::add(SourceRange range, std::uint32_t frame, const Instruction& instruction) {
  loads_.resize(slot_count_, no_index);
  draft_.code_sources.push_back(
      {range, frame == no_index ? no_index : compilation_.frames[frame].expansion,
       instruction.b != no_index ? loads_[instruction.b] : no_index, routine_});
  if (instruction.a != no_index && instruction.opcode != Opcode::same)
    loads_[instruction.a] = here();
  if (instruction.opcode == Opcode::commute || instruction.opcode == Opcode::split)
    loads_[instruction.a + 1] = here();
  draft_.code.push_back(instruction);
  if (is_negated_) draft_.code.back().flags |= flag::negated;
  return here() - 1;
}

Slot Emitter::new_slots(std::uint32_t count) {
  return std::exchange(slot_count_, slot_count_ + count);
}

void Emitter::error(const Pattern& pattern, std::string message, std::string label) {
  compilation_.error(pattern.range, pattern.frame, std::move(message), std::move(label));
}

void Emitter::match(PatternId id, const Subject& subject) {
  const Pattern& pattern = graph_[id];
  const sema::Compilation::Descent descent(compilation_, pattern.range, pattern.frame);
  const std::uint8_t axis = subject.is_axis ? flag::axis : 0;
  depth_ = std::max(depth_, subject.depth);
  Subject inner = subject;
  switch (pattern.kind) {
    case PatternKind::any:
    case PatternKind::star:
      return;
    case PatternKind::variable:
      match_variable(pattern, subject);
      return;
    case PatternKind::argument:
      return match_argument(pattern, subject);
    case PatternKind::literal:
      add(pattern, {Opcode::literal, axis, no_index, subject.slot, pattern.value, subject.context});
      return;
    case PatternKind::none:
      add(pattern, {Opcode::is_none, 0, no_index, subject.slot});
      return;
    case PatternKind::computed:
      add(pattern, {Opcode::evaluate, 0, new_slots(), no_index, pattern.value});
      return compare(pattern, slot_count_ - 1, subject);
    case PatternKind::element_class:
      return match_element_class(pattern, subject);
    case PatternKind::constant:
      add(pattern, {Opcode::is_constant, 0, no_index, subject.slot});
      return;
    case PatternKind::element_type:
    case PatternKind::shape:
      type_tests_.emplace_back(&pattern, Subject{.slot = subject.slot, .depth = subject.depth});
      return;
    case PatternKind::list:
    case PatternKind::scalar:
    case PatternKind::splat:
      inner = {.context = subject.is_axis ? subject.context : no_index,
               .depth = subject.depth,
               .is_axis = subject.is_axis};
      if (pattern.kind != PatternKind::list) {
        const Opcode opcode = pattern.kind == PatternKind::splat ? Opcode::splat : Opcode::scalar;
        return load_and_match(graph_.child(pattern),
                              {opcode, 0, no_index, subject.slot, no_index, subject.context},
                              inner);
      }
      if (subject.is_list)
        return match_items(pattern, graph_[pattern.children], subject.slot, inner);
      add(pattern, {Opcode::as_list, 0, new_slots(), subject.slot});
      return match_items(pattern, graph_[pattern.children], slot_count_ - 1, inner);
    case PatternKind::node:
      return match_node(pattern, subject);
    case PatternKind::alternatives:
      return match_alternatives(pattern, subject);
    case PatternKind::all_of:
      return match_all(pattern, subject);
    case PatternKind::optional:
      return match_optional(pattern, subject);
    case PatternKind::guarded:
      return match_guarded(pattern, subject);
    case PatternKind::results:
      return match_with_results(pattern, subject);
    case PatternKind::recursion:
      return match_recursion(pattern, subject);
    case PatternKind::shared:
      inner.is_shared = true;
      break;
    case PatternKind::exact:
      inner.is_exact = true;
      break;
  }
  match(graph_.child(pattern), inner);
}

void Emitter::match_all(const Pattern& pattern, Subject subject) {
  const auto children = graph_[pattern.children];
  for (const PatternId child : children)
    subject.is_constant |= implies_constant(graph_[child].kind);
  for (const PatternId child : children) match(child, subject);
}

// A value that a new variable names goes straight into that variable's register.
void Emitter::load_and_match(PatternId id, Instruction load, Subject subject) {
  const Pattern& pattern = graph_[id];
  if (pattern.accepts_absence) settle();  // or a clause could bind `head` between load and use
  const Slot head = graph_.head_variable(id);
  const bool is_new = head != no_index && variables_[head].state == State::unbound;
  subject.slot = load.a = is_new ? head : new_slots();
  const bool has_default = load.opcode == Opcode::parameter || load.opcode == Opcode::input ||
                           load.opcode == Opcode::named;
  load.flags = has_default ? (pattern.accepts_absence ? flag::raw : 0) : load.flags;
  subject.raw_load = has_default && pattern.accepts_absence ? &load : nullptr;
  subject.is_value &= !pattern.accepts_absence;
  add(pattern, load);
  if (std::exchange(subject.may_be_none, false) && !pattern.accepts_absence) {
    const ExprId is_there =
        sema::add(draft_.expressions, {ExprKind::binary,
                                       static_cast<std::uint8_t>(BinaryOp::not_equal),
                                       sema::add_slot_read(draft_, subject.slot, pattern.range),
                                       sema::add_literal(draft_, {}, pattern.range),
                                       no_index,
                                       {},
                                       pattern.range});
    add(pattern, {Opcode::check, 0, no_index, no_index, is_there,
                  sema::add(draft_.names, draft_.add_text("this input is absent"))});
  }
  match(id, subject);
}

void Emitter::compare(const Pattern& origin, Slot other, const Subject& subject) {
  if (other == subject.slot) return;
  add(origin, {Opcode::same, subject.is_axis ? flag::axis : std::uint8_t{0}, other, subject.slot,
               no_index, subject.context});
}

// Gives whether it bound the variable.
bool Emitter::match_variable(const Pattern& pattern, const Subject& subject) {
  VariableFacts& facts = variables_[pattern.value];
  facts.is_shared |= subject.is_shared;
  facts.is_constant |= subject.is_constant;
  facts.depth = std::max(facts.depth, subject.depth);
  if (facts.state != State::unbound) {
    if (facts.state == State::partial)
      report_unbound({pattern.value, pattern.range, pattern.frame});
    compare(pattern, pattern.value, subject);
    return false;
  }
  if (subject.slot != pattern.value) add(pattern, {Opcode::move, 0, pattern.value, subject.slot});
  facts.is_value &= subject.is_value;
  bind(pattern.value);
  return true;
}

void Emitter::match_argument(const Pattern& pattern, const Subject& subject) {
  const PatternId argument = graph_.child(pattern);
  const bool is_first = variables_[pattern.value].state == State::unbound;
  const bool is_matched_again = !is_first && is_literal(graph_, argument);
  if (is_matched_again || match_variable(pattern, subject)) match(argument, subject);
}

void Emitter::bind(Slot variable, State state) {
  if (variables_[variable].state == State::unbound) trail_.push_back(variable);
  variables_[variable].state = state;
}

void Emitter::report_unbound(const Read& read) {
  const std::string_view name = compilation_.text(read.range);
  const VariableFacts& facts = variables_[read.variable];
  if (compilation_.is_reported(read.range)) return;
  if (facts.state == State::partial) {
    compilation_.error(read.range, read.frame,
                       fmt::format("only some alternatives bind '{}'", name),
                       fmt::format("the others can bind it with 'with {} = none'", name),
                       {compilation_.note(facts.alternatives, "these are the alternatives")});
    bind(read.variable);
  } else {
    compilation_.error(read.range, read.frame,
                       fmt::format("'{}' is not bound yet where this runs", name),
                       "move this clause after the pattern that binds it");
  }
}

void Emitter::match_element_class(const Pattern& pattern, const Subject& subject) {
  const bool is_float = (pattern.value >> static_cast<int>(DType::f32) & 1) != 0;
  const CallArgument argument{.value = sema::add_slot_read(draft_, subject.slot, pattern.range)};
  const ExprId test =
      sema::add(draft_.expressions,
                {.kind = ExprKind::call_builtin,
                 .code = static_cast<std::uint8_t>(is_float ? Builtin::is_float : Builtin::is_int),
                 .items = {sema::add(draft_.arguments, argument), 1},
                 .range = pattern.range});
  add(pattern, {Opcode::check, 0, no_index, no_index, test});
}

void Emitter::match_types() {
  while (!type_tests_.empty()) {
    for (const auto& [pattern, subject] : std::exchange(type_tests_, {})) {
      const Subject inner{.depth = subject.depth};
      if (pattern->kind == PatternKind::shape) {
        add(*pattern, {Opcode::shape_of, 0, new_slots(), subject.slot});
        match_items(*pattern, graph_[pattern->children], slot_count_ - 1, inner);
      } else if (pattern->children.count == 0) {
        add(*pattern, {Opcode::dtype_in, 0, no_index, subject.slot, pattern->value});
      } else {
        load_and_match(graph_.child(*pattern), {Opcode::dtype_of, 0, no_index, subject.slot},
                       inner);
      }
    }
  }
}

void Emitter::match_items(const Pattern& origin, std::span<const PatternId> items, Slot list,
                          const Subject& member) {
  const auto is_star = [&](PatternId item) { return graph_[item].kind == PatternKind::star; };
  const auto match_item = [&](PatternId item, std::uint32_t index, std::uint8_t flags) {
    if (graph_[item].kind == PatternKind::any && !member.may_be_none) return;
    load_and_match(item, {Opcode::item, flags, no_index, list, index}, member);
  };
  auto stars = static_cast<std::uint32_t>(std::count_if(items.begin(), items.end(), is_star));
  std::uint32_t fixed = sema::next_index(items) - stars;
  depth_ = std::max(depth_, member.depth);
  if (stars == 0 || fixed > 0) {
    add(origin,
        {Opcode::length, stars > 0 ? flag::at_least : std::uint8_t{0}, no_index, list, fixed});
  }
  for (;; --stars) {
    std::uint32_t front = 0, back = 0;
    for (; front < items.size() && !is_star(items[front]); ++front)
      match_item(items[front], front, 0);
    if (stars == 0) return;
    while (!is_star(items[items.size() - 1 - back])) ++back;
    for (std::uint32_t i = back; i-- > 0;)
      match_item(items[items.size() - 1 - i], i, flag::from_back);
    const Pattern& star = graph_[items[front]];
    const Opcode cut = front + back == 0 ? Opcode::move : Opcode::trim;
    if (stars == 1) return match_star(star, {cut, 0, no_index, list, front, back}, member);

    if (cut == Opcode::trim) {
      add(star, {cut, 0, new_slots(), list, front, back});
      list = slot_count_ - 1;
    }
    fixed -= front + back;
    const Slot halves = new_slots(2);
    add(star, {Opcode::split, 0, halves, list, no_index, fixed});
    match_star(star, {Opcode::move, 0, no_index, halves}, member);
    list = halves + 1;
    items = items.subspan(front + 1, items.size() - front - 1 - back);
  }
}

void Emitter::match_star(const Pattern& star, Instruction load, const Subject& member) {
  const PatternId whole = graph_.child(star);
  depth_ = std::max(depth_, member.depth);
  if (load.opcode == Opcode::move) load.c = load.d = no_index;
  const bool constrains_each = star.children.count > 1;
  if (graph_[whole].kind == PatternKind::any && !constrains_each) return;
  const std::uint32_t loading = here();
  load_and_match(whole, load,
                 {.context = member.is_axis ? member.context : no_index,
                  .depth = member.depth,
                  .is_axis = member.is_axis,
                  .is_shared = member.is_shared,
                  .is_list = true});
  if (constrains_each) match_each(star, draft_.code[loading].a, member);
}

}  // namespace graft::compile
