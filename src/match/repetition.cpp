// The matcher's instructions for runs, for patterns that use themselves, and for `is not`.
#include <algorithm>

#include "base/limits.hpp"
#include "interp/compare.hpp"
#include "interp/node_view.hpp"
#include "match/matcher.hpp"
#include "match/nodes.hpp"

namespace graft {

bool Matcher::step_repetition(const Instruction& in) {
  switch (in.opcode) {
    case Opcode::reset:
      registers_[in.a] = Value::integer(0);
      registers_[in.a + 1] = Value::none();
      break;
    case Opcode::sibling: {
      searched_users_ = true;
      const Value anchor = registers_[in.b];
      auto cursor = static_cast<std::uint32_t>(registers_[in.a + 1].as_integer());
      const NodeId node = anchor.is_graph() ? users_.next(anchor.id(), at_, cursor) : NodeId::none;
      registers_[in.a] = node == NodeId::none ? Value::none() : handle_of(graph_, node);
      registers_[in.a + 1] = Value::integer(cursor);
      break;
    }
    case Opcode::member:
      activations_.push_back(
          {activation_, no_index, activations_[activation_].base, activations_.back().top});
      activation_ = static_cast<std::uint32_t>(activations_.size() - 1);
      break;
    case Opcode::collect:
      collect(in);
      break;
    case Opcode::gather:
      gather(in);
      break;
    case Opcode::call:
      call(in);
      break;
    case Opcode::leave:
      leave();
      break;
    case Opcode::attempt:
      registers_[in.a] = Value::count(choices_.size());
      registers_[in.a + 1] = Value::integer(doubts_);
      push_choice(0);
      break;
    case Opcode::commit:
    case Opcode::refute:
      choices_.resize(std::min<std::size_t>(choices_.size(), registers_[in.b].as_integer()));
      return in.opcode == Opcode::commit;
    case Opcode::decided:
      return registers_[in.b + 1].as_integer() == doubts_;
    default:
      break;
  }
  return true;
}

// The saved registers of the members form a chain: each run of them starts with the link to the
// last.
void Matcher::collect(const Instruction& in) {
  const std::uint32_t base = activations_[activation_].base;
  const Value link = Value::count(saved_.size());
  saved_.push_back({base + in.a, registers_[in.a]});
  for (const Slot slot : program_.indices.subspan(in.c, in.d))
    saved_.push_back({base + slot, registers_[slot]});
  registers_[in.a] = link;
  activations_[activation_].has_matched = true;
  activation_ = activations_[activation_].parent;
}

void Matcher::gather(const Instruction& in) {
  SmallVector<std::size_t> members;
  for (Value link = registers_[in.a]; !link.is_none(); link = saved_[members.back()].value)
    members.push_back(link.as_integer());
  for (std::uint32_t i = 0; i < in.d; ++i) {
    const std::span<Value> list = context_.allocate(members.size());
    std::transform(members.rbegin(), members.rend(), list.begin(),
                   [&](std::size_t member) { return saved_[member + 1 + i].value; });
    registers_[program_.indices[in.c + i]] = Value::list(list);
  }
}

void Matcher::call(const Instruction& in) {
  searched_users_ = true;
  const std::uint32_t caller = activations_[activation_].base, base = activations_.back().top;
  const std::size_t end = std::size_t{base} + rule_->register_count;
  if (end * sizeof(Value) > limits::scratch_bytes) {
    context_.range = program_.code_sources[at_].range;
    context_.fail("patterns that use themselves may take at most {} MiB",
                  limits::scratch_bytes >> 20);
  }
  if (frames_.size() < end) frames_.resize(end);
  frames_[base] = frames_[caller + in.b];
  std::copy_n(frames_.begin() + caller + in.a, in.d, frames_.begin() + base + 1);
  // A subject that is no node's operand comes with an unset register.
  if (Value& user = frames_[base + in.d]; !user.is(Value::Kind::node))
    user = Value::of(NodeId::none);
  activations_.push_back({activation_, at_, base, base + program_.code[in.c].c});
  switch_to(static_cast<std::uint32_t>(activations_.size() - 1));
  next_ = in.c + 1;
}

void Matcher::leave() {
  Activation& callee = activations_[activation_];
  const Instruction& call = program_.code[callee.call];
  const Value* parameters = registers_ + 1;
  callee.has_matched = true;
  next_ = callee.call + 1;
  switch_to(callee.parent);
  std::copy_n(parameters, call.d, registers_ + call.a);
}

// The ways in which n members or calls can match grow like 2^n, so not all of them can be tried.
bool Matcher::may_retry(const Choice& choice) {
  if (!activations_[choice.activation].has_matched) return true;
  const std::uint64_t work = steps_ + context_.steps;
  if (first_retry_ == 0) first_retry_ = work;
  return work < first_retry_ + limits::retry_steps;
}

// Trying every way that has the node would take too long, so the search starts again without it.
bool Matcher::avoid(NodeId node) {
  const auto is_it = [node](const MatchedNode& entry) {
    return entry.node == node && entry.is_repeated;
  };
  if (activations_.size() == 1 || std::none_of(nodes_.begin(), nodes_.end(), is_it) ||
      !avoided_.insert(index_of(node)).second)
    return false;
  restart();
  return true;
}

// Whether an instruction that has just failed might succeed if more were known.
bool Matcher::is_undecided(const Instruction& in) {
  const Value subject = in.b == no_index ? Value() : registers_[in.b];
  switch (in.opcode) {
    case Opcode::node: {
      const NodeId node = producer_of(context_, subject);
      return node != NodeId::none && context_.operators.of(node).index == in.c &&
             !has_newest_meaning(context_, node);
    }
    case Opcode::close: {
      const auto extra = find_unnamed(context_, subject, program_.named_arguments[in.c]);
      return extra && (extra->kind == Unnamed::Kind::meaning || extra->usual.is_unknown());
    }
    case Opcode::literal:
    case Opcode::same: {
      const Value other = in.opcode == Opcode::same
                              ? registers_[in.a]
                              : literal_value(program_, program_.literals[in.c]);
      if ((in.flags & flag::axis) != 0 && in.d != no_index &&
          !axis_rank(context_, context_node(in)))
        return true;
      return !subject.is_tensor() && !other.is_tensor() &&
             equal(context_, subject, other) == Truth::unknown;
    }
    case Opcode::dtype_in:
    case Opcode::dtype_of:
      return subject.is_tensor() && !context_.is_sequence(subject) &&
             context_.element_type(subject).is_unknown();
    case Opcode::check:
      return context_.unknown_range.source != no_index;
    case Opcode::execute:
    case Opcode::decided:
      return true;
    default:
      return in.a != no_index && registers_[in.a].is_unknown();
  }
}

}  // namespace graft
