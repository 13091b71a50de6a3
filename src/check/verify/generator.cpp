// The walk over a pattern: roots, and what each operand must be.
#include "check/verify/generator.hpp"

#include <algorithm>
#include <array>
#include <set>

#include "check/evaluator.hpp"

namespace graft::check {
namespace {

using Kind = PatternKind;

// Equal sizes make most operators fit each other, and hide a confusion of axes from the engine.
std::span<const std::int64_t> choose_sizes(Choices& choices) {
  static constexpr std::int64_t mixed[] = {1, 2, 2, 3, 3, 4}, twos[] = {2}, threes[] = {3},
                                small[] = {1, 2}, even[] = {2, 4, 4, 6, 8}, empty[] = {1, 2, 3, 0};
  using Sizes = std::span<const std::int64_t>;
  return choices.pick(
      std::array<Sizes, 10>{small, twos, mixed, mixed, mixed, mixed, threes, even, even, empty});
}

DType choose_usual_type(Choices& choices) {
  using enum DType;
  return choices.pick(std::array{f32, f32, f32, f32, f32, f32, f32,     f32,  i64, i32,
                                 i32, f16, f16, f64, u8,  i8,  boolean, bf16, u32, i16});
}

}  // namespace

Subject::Subject(const Dialect& dialect, const Pack& pack, const Rule& rule,
                 const HostFactory& make_host)
    : pack(pack),
      rule(rule),
      make_host(make_host),
      conditions(pack.program()),
      samples(dialect),
      has_tensors(!pack.program().given_dims.empty()) {
  const Program& program = pack.program();
  std::set<int, std::greater<>> changes;
  for (const OperatorDeclaration& op : program.operators) {
    if (op.is_borrowed) continue;
    for (const OperatorVersion& version : part(program.versions, op.versions)) {
      if (op.domain.count == 0) changes.insert(version.since);
      has_tensors |= version.broadcasting;
    }
    for (const Parameter& parameter : part(program.parameters, op.parameters))
      has_tensors |= parameter.is_axis;
  }
  if (!changes.empty()) opsets.assign(std::next(changes.begin()), changes.end());
}

Generated generate(Subject& subject, const Tape& tape, Random& random) {
  Choices choices(tape, random);
  return Generator(subject, choices).run();
}

Generator::Generator(Subject& subject, Choices& choices)
    : subject_(subject),
      program_(subject.pack.program()),
      choices_(choices),
      dice_{choices, choose_sizes(choices), subject.has_tensors},
      opset_(0),
      usual_type_(choose_usual_type(choices)),
      has_symbols_(choices.one_in(4)),
      host_([&] {
        if (choices.one_in(3) && !subject.opsets.empty()) opset_ = choices.pick(subject.opsets);
        return subject.make_host(opset_);
      }()),
      context_(subject.pack, *host_),
      rule_bindings_(context_, subject.conditions, subject.rule.source.slot_count),
      most_tries_(40 + std::min<std::size_t>(subject.rule.code.count, 160)) {
  context_.target_name = subject.target;
  context_.begin(main_region);
  subject.samples.begin(dice_);
}

Generated Generator::run() {
  const RuleGraph& rule = subject_.rule.source;
  std::vector<ValueId> outputs;
  const auto roots = part(program_.pattern_indices, rule.roots);
  try {
    bindings_->expect(rule.clauses);
    if (!settle() || !std::all_of(roots.begin(), roots.end(),
                                  [&](PatternId root) { return add_root(root, outputs); })) {
      return {.tries = tries_};
    }
  } catch (const Refusal&) {
    return {.tries = tries_};
  } catch (const Error&) {
    return {.tries = tries_};  // one of the interpreter's limits
  }
  const Choices::Scope scope(choices_, no_index);
  for (const ValueId value : spare_results_) {
    // A root's later result is used often, and a value inside the match now and then.
    const NodeId producer = context_.graph[value].producer;
    const bool is_of_root = std::any_of(outputs.begin(), outputs.end(), [&](ValueId output) {
      return context_.graph[output].producer == producer;
    });
    if (std::find(outputs.begin(), outputs.end(), value) == outputs.end() &&
        choices_.one_in(is_of_root ? 2 : 8 + 2 * spare_results_.size())) {
      outputs.push_back(value);
    }
  }
  return {Instance::read(context_.graph, outputs, opset_), choices_.tape(), alternatives_, tries_};
}

bool Generator::add_root(PatternId id, std::vector<ValueId>& outputs) {
  const Choices::Scope scope(choices_, id);
  const Pattern& pattern = program_.patterns[id];
  if (pattern.kind == Kind::star) {
    return for_members(choices_.below(3),
                       [&](std::size_t) { return add_root(children(pattern).back(), outputs); });
  }
  const Value root = operand(id, {});
  if (!root.is_graph() || context_.graph[root.id()].producer == NodeId::none) return false;
  // An earlier root that this one reads need not be an output as well.
  for (const ValueId read : context_.graph.operands(context_.graph[root.id()].producer)) {
    if (!outputs.empty() && !choices_.one_in(4)) std::erase(outputs, read);
  }
  outputs.push_back(root.id());
  return true;
}

Generator::Mark Generator::mark() const {
  return {bindings_->mark(), choices_.mark(), alternatives_.size(), spare_results_.size()};
}

void Generator::undo(const Mark& mark) {
  bindings_->undo(mark.bindings);
  choices_.undo(mark.choices);
  alternatives_.resize(mark.alternatives);
  spare_results_.resize(mark.spare_results);
}

bool Generator::settle() {
  return bindings_->settle(
      [this](PatternId pattern, Value value) { return match(pattern, value); });
}

// Without a pattern, the operand may be anything.
Value Generator::operand(PatternId pattern, Wish wish) {
  Demands demands;
  if (pattern != no_index && !collect(pattern, wish, demands)) return {};
  const Accept accept = [&](Value value) { return finish(demands, value); };
  Value value = demands.given;
  if (!is_made(value) && pattern == no_index && wish.proposal.plain.is_none()) return Value::none();
  if (!is_made(value)) {
    refine(demands, wish);
    if (demands.node == no_index) {
      value = leaf(demands, wish);
    } else if (program_.patterns[demands.node].kind == Kind::recursion) {
      value = recurse(program_.patterns[demands.node], wish);
    } else {
      return node(demands, wish, accept);
    }
  } else if (!value.is_graph() && !value.is_none()) {
    value = new_constant(value, choose_dtype(wish));
  }
  return is_made(value) && accept(value) ? value : Value();
}

bool Generator::collect(PatternId id, const Wish& wish, Demands& demands) {
  const Pattern& pattern = program_.patterns[id];
  const auto inner = children(pattern);
  const auto collect_all = [&](std::span<const PatternId> patterns) {
    return std::all_of(patterns.begin(), patterns.end(),
                       [&](PatternId each) { return collect(each, wish, demands); });
  };
  switch (pattern.kind) {
    case Kind::variable:
    case Kind::argument:
      if (bindings_->has(pattern.value)) {
        demands.given = (*bindings_)[pattern.value];
        return true;
      }
      demands.names.push_back(pattern.value);
      return collect_all(inner) && collect_all(bindings_->take_patterns(pattern.value));
    case Kind::optional:
      if (!wish.proposal.plain.is_none()) return collect_all(inner);
      demands.given = Value::none();
      return match(id, Value::none());
    case Kind::none:
      demands.given = Value::none();
      return true;
    case Kind::constant:
      return demands.is_constant = true;
    case Kind::element_type:
      if (inner.empty()) demands.types &= pattern.value;
      demands.dtypes.insert(demands.dtypes.end(), inner.begin(), inner.end());
      return true;
    case Kind::shape:
      demands.shapes.push_back(id);
      return true;
    case Kind::literal:
    case Kind::computed:
    case Kind::list:
    case Kind::scalar:
    case Kind::splat:
      demands.contents.push_back(id);
      return true;
    case Kind::node:
    case Kind::recursion:
      // Of two patterns for one node, either may be the stricter.
      if (demands.node == no_index || choices_.one_in(2)) demands.node = id;
      return true;
    case Kind::results:
      demands.results = id;
      return collect(inner.front(), wish, demands);
    case Kind::alternatives:
      return collect(choose(pattern), wish, demands);
    case Kind::guarded:
      bindings_->expect(pattern.clauses);
      return collect_all(inner);
    default:
      return collect_all(inner);
  }
}

PatternId Generator::choose(const Pattern& alternatives) {
  return alternatives_.emplace_back(choices_.pick(children(alternatives)));
}

// Makes the wish what the types in the pattern and the waiting conditions ask for.
void Generator::refine(const Demands& demands, Wish& wish) {
  wish.allowed &= demands.types;
  std::optional<Shape>& shape = wish.proposal.shape;
  for (const Slot name : demands.names) {
    const auto allowed = [&](Builtin builtin) {
      const std::span<const Value> values = bindings_->allowed(name, builtin);
      return values.empty() ? Value() : choices_.pick(values);
    };
    if (const Value type = allowed(Builtin::dtype); type.is(Value::Kind::dtype))
      wish.dtype = type.as_dtype();
    if (const Value rank = allowed(Builtin::rank); rank.is_whole() && rank.as_integer() < 8) {
      if (!shape) shape.emplace();
      while (std::ssize(*shape) < rank.as_integer()) shape->insert(shape->begin(), dice_.size());
      shape->erase(shape->begin(), shape->end() - std::max<std::int64_t>(rank.as_integer(), 0));
    }
    if (auto sizes = shape_in(allowed(Builtin::shape))) {
      shape = std::move(sizes);
      wish.is_firm = true;
    }
    if (const Value elements = allowed(Builtin::list); is_made(elements))
      wish.proposal = {.plain = elements};
  }
  // The names in these patterns are bound later, to what was really made.
  const Bindings::Mark start = bindings_->mark();
  for (const PatternId pattern : demands.dtypes) {
    const Value type = conform(pattern, Value::of(choose_dtype(wish)));
    if (type.is(Value::Kind::dtype)) wish.dtype = type.as_dtype();
  }
  for (const PatternId pattern : demands.shapes) {
    if (auto sizes = shape_in(conform(pattern, list_of(shape ? *shape : dice_.shape()))))
      shape = std::move(sizes);
  }
  bindings_->undo(start);
}

bool Generator::finish(const Demands& demands, Value value) {
  if (const Tensor* tensor = sample(value)) {
    if ((demands.types & type_bit(tensor->dtype())) == 0) return false;
    for (const PatternId pattern : demands.dtypes) {
      if (!match(pattern, Value::of(tensor->dtype()))) return false;
    }
    for (const PatternId pattern : demands.shapes) {
      if (!match(pattern, list_of({tensor->shape().begin(), tensor->shape().end()}))) return false;
    }
  }
  for (const Slot name : demands.names) {
    if (!bindings_->has(name)) bindings_->set(name, value);
  }
  return settle();
}

// A pattern that uses itself has variables of its own: its subject, and then its parameters.
Value Generator::recurse(const Pattern& use, const Wish& wish) {
  constexpr int deepest = 3;
  if (recursion_depth_ == deepest) return {};
  const Routine& routine = program_.routines[use.value];
  const auto arguments = children(use);
  bindings_->expect(use.clauses);
  if (!settle()) return {};
  Bindings own(context_, subject_.conditions, routine.slot_count);
  for (std::uint32_t i = 0; i < arguments.size(); ++i) {
    const Pattern& argument = program_.patterns[arguments[i]];
    const bool is_name = argument.kind == Kind::variable || argument.kind == Kind::argument;
    if (is_name && bindings_->has(argument.value)) own.set(i + 1, (*bindings_)[argument.value]);
  }
  Value value;
  {
    const Scoped inside(bindings_, &own);
    const Scoped deeper(recursion_depth_, recursion_depth_ + 1);
    value = operand(routine.body, wish);
  }
  for (std::uint32_t i = 0; i < arguments.size(); ++i) {
    if (own.has(i + 1) && !match(arguments[i], own[i + 1])) return {};
  }
  return value;
}

bool Generator::for_members(std::size_t count, const std::function<bool(std::size_t)>& make) {
  std::map<Slot, Values> lists;
  for (std::size_t i = 0; i < count; ++i) {
    const Choices::Scope scope(choices_, i);
    const Bindings::Mark start = bindings_->mark();
    // The conditions outside the run speak of the lists, and not of one member.
    const Scoped inside(bindings_->first_open, start.waiting);
    if (!make(i)) return false;
    for (const Slot slot : bindings_->bound_since(start)) lists[slot].push_back((*bindings_)[slot]);
    bindings_->undo(start);
  }
  for (const auto& [slot, items] : lists) bindings_->set(slot, context_.list(view(items)));
  return true;
}

bool Generator::is_rigid(PatternId id) {
  if (id == no_index) return false;
  const Pattern& pattern = program_.patterns[id];
  if (pattern.kind == Kind::node || pattern.kind == Kind::recursion) return true;
  if (pattern.kind >= Kind::element_type && pattern.kind <= Kind::list) return false;
  if (pattern.kind == Kind::scalar || pattern.kind == Kind::splat) return false;
  std::vector<PatternId> inner(children(pattern).begin(), children(pattern).end());
  if (pattern.kind == Kind::variable || pattern.kind == Kind::argument) {
    if (bindings_->has(pattern.value)) return (*bindings_)[pattern.value].is_graph();
    const Bindings::Mark start = bindings_->mark();
    if (inner.empty() && !bindings_->take_patterns(pattern.value).empty())
      inner.push_back(no_index);
    bindings_->undo(start);
  }
  return std::any_of(inner.begin(), inner.end(),
                     [this](PatternId each) { return each == no_index || is_rigid(each); });
}

const Tensor* Generator::sample(Value value) const {
  if (const Tensor* known = context_.known_tensor(value)) return known;
  const auto found = value.is_graph() ? samples_.find(value.id()) : samples_.end();
  return found == samples_.end() ? nullptr : &found->second;
}

}  // namespace graft::check
