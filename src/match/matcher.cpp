#include "match/matcher.hpp"

#include "base/limits.hpp"
#include "interp/compare.hpp"
#include "interp/convert.hpp"
#include "interp/interpreter.hpp"
#include "interp/node_view.hpp"
#include "match/constants.hpp"
#include "match/nodes.hpp"

namespace graft {
namespace {

bool has(const Instruction& instruction, std::uint8_t flag) {
  return (instruction.flags & flag) != 0;
}

}  // namespace

Matcher::Matcher(Context& context)
    : context_(context), program_(context.program), graph_(context.graph), users_(context) {}

void Matcher::restart() {
  choices_.clear();
  roots_.clear();
  nodes_.clear();
  saved_.clear();
  activations_.resize(1);
  activations_[0].top = rule_->register_count;
  switch_to(0);
  next_ = rule_->code.first;
}

void Matcher::switch_to(std::uint32_t activation) {
  activation_ = activation;
  registers_ = frames_.data() + activations_[activation].base;
}

bool Matcher::run(const Rule& rule, NodeId node, MatchHandler& handler) {
  if (frames_.size() < rule.register_count) frames_.resize(rule.register_count);
  if (!avoided_.empty()) avoided_.clear();
  rule_ = &rule;
  restart();
  registers_[0] = handle_of(graph_, node);
  const Scoped<const std::vector<MatchedNode>*> matched(context_.matched, &nodes_);
  steps_ = first_retry_ = 0;
  searched_users_ = accepted_ = false;
  while (true) {
    try {
      search(handler);
      break;
    } catch (const Refusal& refusal) {
      ++doubts_;
      if (handler.traces && !has(program_.code[at_], flag::negated))
        handler.failed(match(), at_, &refusal);
      if (!back_track()) break;
    }
  }
  // An instruction takes about half as long as an evaluation step, and starting takes a few.
  constexpr std::uint64_t steps_to_start = 4;
  context_.earlier_work += steps_to_start + steps_ / 2;
  return accepted_;
}

bool Matcher::back_track() {
  while (!choices_.empty()) {
    if (++steps_ > limits::backtracking_steps) {
      context_.range = rule_->range;
      context_.fail("a rule may take at most {} backtracking steps at one node",
                    limits::backtracking_steps);
    }
    const Choice choice = choices_.back();
    choices_.pop_back();
    if (activations_.size() > 1) {
      if (!may_retry(choice)) continue;
      for (; saved_.size() > choice.saved_count; saved_.pop_back())
        frames_[saved_.back().index] = saved_.back().value;
      activations_.resize(choice.activation_count);
      switch_to(choice.activation);
    }
    nodes_.resize(choice.node_count);
    roots_.resize(choice.root_count);
    at_ = choice.at;
    next_ = at_ + 1;
    if (resume(program_.code[at_], choice.state)) return true;
  }
  return false;
}

void Matcher::push_choice(std::uint32_t state) {
  choices_.push_back({at_, state, static_cast<std::uint32_t>(nodes_.size()),
                      static_cast<std::uint32_t>(roots_.size()),
                      static_cast<std::uint32_t>(saved_.size()), activation_,
                      static_cast<std::uint32_t>(activations_.size())});
}

bool Matcher::resume(const Instruction& instruction, std::uint32_t state) {
  switch (instruction.opcode) {
    case Opcode::commute:
      std::swap(registers_[instruction.a], registers_[instruction.a + 1]);
      return true;
    case Opcode::split:
      return split(instruction, state);
    case Opcode::climb:
      return climb(instruction, state);
    default:
      next_ = instruction.c;
      return true;
  }
}

bool Matcher::bind(std::uint32_t slot, Value value) {
  registers_[slot] = value;
  return !value.is_unknown() && !value.is(Value::Kind::unset);
}

NodeId Matcher::context_node(const Instruction& instruction) const {
  return instruction.d == no_index ? NodeId::none : registers_[instruction.d].as_node();
}

// Inlined, since saving registers would cost more than most instructions do.
[[gnu::always_inline]] inline bool Matcher::step(const Instruction& in, MatchHandler& handler) {
  const Value subject = in.b == no_index ? Value() : registers_[in.b];
  const bool raw = has(in, flag::raw);
  switch (in.opcode) {
    case Opcode::root:
      return add_root(subject);
    case Opcode::node:
    case Opcode::any_node:
      return enter_node(in);
    case Opcode::operator_of:
      return bind(in.a,
                  Value::of(&context_.operators.of(subject.as_node())).with(Value::own_meaning));
    case Opcode::parameter:
      return bind(in.a, read_parameter(context_, subject.as_node(), in.c, raw));
    case Opcode::input:
      return bind(in.a, read_input(context_, subject.as_node(), in.c, raw));
    case Opcode::named:
      return bind(in.a,
                  read_named(context_, subject.as_node(), program_[program_.names[in.c]], raw));
    case Opcode::commute:
      return commute(in);
    case Opcode::inputs:
      return bind(in.a, read_inputs(context_, subject.as_node(), in.c));
    case Opcode::results:
      return bind(in.a,
                  read_results(context_, subject.as_node(), has(in, flag::fit) ? in.c : no_index));
    case Opcode::close:
      return !find_unnamed(context_, subject, program_.named_arguments[in.c]);
    case Opcode::other_attributes:
      return bind(in.a, other_attributes(context_, subject, program_.named_arguments[in.c]));
    case Opcode::climb:
      searched_users_ = true;
      return climb(in, 0);
    case Opcode::literal:
      return matches_literal(context_, subject, program_.literals[in.c], context_node(in),
                             has(in, flag::axis));
    case Opcode::scalar:
      return bind(in.a, scalar_of(context_, subject, context_node(in)));
    case Opcode::splat:
      return bind(in.a, splat_of(context_, subject, context_node(in)));
    case Opcode::same:
      return registers_[in.a].same_bits(subject) ||
             matches_bound(context_, subject, registers_[in.a], context_node(in),
                           has(in, flag::axis));
    case Opcode::is_none:
      return subject.is_none();
    case Opcode::is_constant:
      return is_constant(context_, subject);
    case Opcode::dtype_in: {
      const Value type = context_.element_type(subject);
      return type.is(Value::Kind::dtype) && (in.c >> type.as_integer() & 1) != 0;
    }
    case Opcode::dtype_of:
      return bind(in.a, context_.element_type(subject));
    case Opcode::shape_of:
      return subject.is_tensor() && !context_.is_sequence(subject) &&
             bind(in.a, shape_of(context_, subject));
    case Opcode::move:
      registers_[in.a] = subject;
      return true;
    case Opcode::jump:
    case Opcode::jump_if_none:
      if (in.opcode == Opcode::jump || subject.is_none()) next_ = in.c;
      return true;
    case Opcode::choice:
      push_choice(0);
      return true;
    case Opcode::dispatch:
      return dispatch(in);
    case Opcode::evaluate:
    case Opcode::execute:
    case Opcode::check:
      return step_expression(in);
    case Opcode::accept:
      context_.unknown_range = {};
      return accepted_ = handler.accept(match());
    case Opcode::as_list:
    case Opcode::length:
    case Opcode::item:
    case Opcode::trim:
    case Opcode::split:
    case Opcode::each:
      return step_list(in);
    default:
      return step_repetition(in);
  }
}

void Matcher::search(MatchHandler& handler) {
  while (!accepted_) {
    at_ = next_++;
    ++steps_;
    if (step(program_.code[at_], handler)) continue;
    const Instruction& failed = program_.code[at_];
    const bool is_avoided = std::exchange(is_avoiding_, false);
    if (has(failed, flag::negated)) {
      doubts_ += is_undecided(failed) ? 1 : 0;
    } else if (handler.traces && !is_avoided) {
      if (handler.overlooks(match(), at_)) continue;
      handler.failed(match(), at_, nullptr);
    }
    if (failed.opcode == Opcode::accept && avoid(std::exchange(handler.irremovable, NodeId::none)))
      continue;
    if (!back_track()) return;
  }
}

bool Matcher::step_list(const Instruction& in) {
  if (in.opcode == Opcode::as_list) return bind(in.a, as_list(context_, registers_[in.b]));
  const auto items = registers_[in.b].items();
  switch (in.opcode) {
    case Opcode::length:
      return has(in, flag::at_least) ? items.size() >= in.c : items.size() == in.c;
    case Opcode::item:
      return bind(in.a, items[has(in, flag::from_back) ? items.size() - 1 - in.c : in.c]);
    case Opcode::trim:
      return bind(in.a, Value::list(items.subspan(in.c, items.size() - in.c - in.d)));
    case Opcode::split:
      return split(in, 0);
    default: {
      auto position = static_cast<std::size_t>(registers_[in.a + 1].as_integer());
      while (position < items.size() && items[position].is_none() && !has(in, flag::raw))
        ++position;
      registers_[in.a + 1] = Value::count(position + 1);
      if (position < items.size()) return bind(in.a, items[position]);
      next_ = in.c;
      return true;
    }
  }
}

bool Matcher::step_expression(const Instruction& in) {
  Frame frame(this->frame());
  context_.unknown_range = {};
  if (in.opcode == Opcode::execute) return execute(context_, frame, {in.c, 1});
  const Value value = evaluate(context_, frame, in.c);
  if (in.opcode == Opcode::evaluate) return bind(in.a, value);
  context_.range = program_.expressions[in.c].range;
  const Truth holds = context_.is_staged(value) ? Truth::unknown : truth(context_, value);
  if (holds == Truth::unknown && context_.unknown_range.source == no_index) {
    context_.unknown_range = context_.range;
  }
  return holds == Truth::yes;
}

bool Matcher::add_root(Value value) {
  const NodeId node = producer_of(context_, value);
  if (node == NodeId::none || graph_[node].region != context_.home) return false;
  if (!roots_.empty()) {
    root_places_.resize(std::max<std::size_t>(root_places_.size(), graph_.node_count()));
    std::uint32_t& place = root_places_[index_of(node)];
    if (roots_[0] == node || (place < roots_.size() && roots_[place] == node)) return false;
    place = static_cast<std::uint32_t>(roots_.size());
  }
  roots_.push_back(node);
  return true;
}

bool Matcher::enter_node(const Instruction& in) {
  const Value subject = registers_[in.b];
  const NodeId node = producer_of(context_, subject);
  if (node == NodeId::none) return false;
  const bool is_named = in.opcode == Opcode::node;
  if (is_named && context_.operators.of(node).index != in.c) return false;
  if (subject.is_graph() && graph_.result_position(subject.id()) != in.d) return false;
  // The operands of a phi are not its user's: they may be those of an earlier iteration.
  if (graph_[node].is_phi && (node != roots_[0] || !nodes_.empty()) && !has(in, flag::negated))
    return false;
  // Matching a node outside a body would move its work into the body.
  const bool is_shared =
      has(in, flag::shared) || (subject.is_graph() && graph_.constant(subject.id()) != nullptr);
  if (graph_[node].region != context_.home && !is_shared) return false;
  if (is_named ? !has_newest_meaning(context_, node) : !matches_name(context_, node, in.c))
    return false;
  is_avoiding_ = activation_ != 0 && !is_shared && avoided_.contains(index_of(node));
  if (is_avoiding_) return false;
  nodes_.push_back({node, is_shared, activation_ != 0});
  registers_[in.a] = Value::of(node).with(Value::own_meaning, !is_named);
  return true;
}

bool Matcher::commute(const Instruction& in) {
  const NodeId node = registers_[in.b].as_node();
  const Value first = read_input(context_, node, 0, false);
  const Value second = read_input(context_, node, 1, false);
  if (!bind(in.a, first) || !bind(in.a + 1, second)) return false;
  const Form form = form_of(context_, node);
  // A third input may belong to one of the two, as a factor for the second does.
  if (form && form->commutative && graph_[node].operand_count == 2 && !first.same_bits(second))
    push_choice(0);
  return true;
}

bool Matcher::dispatch(const Instruction& in) {
  const NodeId node = producer_of(context_, registers_[in.b]);
  if (node == NodeId::none) return false;
  const std::uint32_t op = context_.operators.of(node).index;
  for (const DispatchCase& entry : program_.cases.subspan(in.c, in.d)) {
    if (entry.op != op) continue;
    next_ = entry.target;
    return true;
  }
  return false;
}

bool Matcher::split(const Instruction& in, std::uint32_t front) {
  const auto items = registers_[in.b].items();
  if (std::size_t{front} + in.d > items.size()) return false;
  push_choice(front + 1);
  registers_[in.a] = Value::list(items.first(front));
  registers_[in.a + 1] = Value::list(items.subspan(front));
  return true;
}

bool Matcher::climb(const Instruction& in, std::uint32_t cursor) {
  const Value subject = registers_[in.b];
  if (!subject.is_graph()) return false;
  const NodeId node = users_.next(subject.id(), at_, cursor);
  if (node == NodeId::none) return false;
  push_choice(cursor);
  return bind(in.a, handle_of(graph_, node));
}

}  // namespace graft
