#include "python/aliases.hpp"

#include <algorithm>

#include "program/library.hpp"
#include "program/traits.hpp"

namespace graft::python {

Aliases::Aliases(const Dialect& dialect, Graph& graph)
    : program_(dialect.library().prelude),
      graph_(graph),
      has_views_(std::any_of(program_.traits.begin(), program_.traits.end(),
                             [this](auto name) { return program_[name] == "aliasing"; })) {}

Aliases::Kind Aliases::kind_of(NodeId node) const {
  if (node == NodeId::none) return Kind::undeclared;
  while (kinds_.size() <= index_of(graph_[node].op)) {
    const OpName name = graph_.op_name(OpId{static_cast<std::uint32_t>(kinds_.size())});
    const auto index = program_.find_operator(name.domain, name.name);
    const auto is = [&](std::string_view trait) {
      return has_trait(program_, program_.operators[*index], trait);
    };
    kinds_.push_back(!index            ? Kind::undeclared
                     : !is("aliasing") ? Kind::allocating
                     : is("casting")   ? Kind::casting
                                       : Kind::aliasing);
  }
  return kinds_[index_of(graph_[node].op)];
}

std::uint8_t& Aliases::flags(ValueId value) {
  flags_.resize(std::max<std::size_t>(flags_.size(), index_of(value) + 1));
  return flags_[index_of(value)];
}

bool Aliases::is_view(NodeId node) const {
  const Kind kind = kind_of(node);
  if (kind != Kind::aliasing && kind != Kind::casting) return false;
  const auto operands = graph_.operands(node);
  if (operands.empty() || operands[0] == ValueId::none || graph_[node].result_count == 0)
    return false;
  const DType from = graph_.type(operands[0]).dtype, to = graph_.type(graph_.result(node)).dtype;
  return kind == Kind::aliasing || from == to || from == DType::unknown || to == DType::unknown;
}

ValueId Aliases::owner(ValueId value) const {
  while (is_view(graph_[value].producer)) value = graph_.operands(graph_[value].producer)[0];
  return value;
}

bool Aliases::is_mutated(ValueId value) const {
  while (graph_[value].life == Life::draft && is_view(graph_[value].producer))
    value = graph_.operands(graph_[value].producer)[0];
  return has(value, mutated);
}

void Aliases::add(NodeId node, bool is_new) {
  const auto operands = graph_.operands(node);
  // What follows a read counts as one too, since a rule could make it read the same memory.
  bool reads = std::any_of(operands.begin(), operands.end(), [this](ValueId value) {
    return has(value, mutated) || has(value, from_read);
  });
  for (std::uint32_t i = 0; i < graph_[node].result_count; ++i) {
    if (is_new && is_view(node) && has(operands[0], mutated)) set_mutated(graph_.result(node, i));
    reads |= has(graph_.result(node, i), mutated);
    if (reads) flags(graph_.result(node, i)) |= from_read;
  }
  if (reads) graph_.set_reads(node);
}

void Aliases::mark_up_to_owner(ValueId value, Flag flag) {
  for (; !has(value, flag); value = graph_.operands(graph_[value].producer)[0]) {
    flags(value) |= flag;
    if (!is_view(graph_[value].producer)) break;
  }
}

void Aliases::replace(ValueId from, ValueId to) {
  if (has(from, mutated)) mark_up_to_owner(to, mutated);
  if (has(from, exposed)) add_output(to);
}

bool Aliases::can_replace(ValueId from, ValueId to) const {
  if (is_mutated(to)) return false;
  if (!has(from, mutated) && !(has_views_ && has(from, exposed))) return true;
  const ValueId memory = owner(to);
  if (!has(from, mutated) && memory == owner(from)) return true;
  // An input, a constant and the result of an unknown operator may be anyone's memory.
  if (kind_of(graph_[memory].producer) == Kind::undeclared) return false;
  return has(from, mutated) ? graph_[memory].life == Life::draft : !has(memory, exposed);
}

// The engine orders only the reads within a match, and these builtins reach others.
void Aliases::expect(const Pack& pack) {
  for (const Expr& expression : pack.program().expressions) {
    const auto builtin = static_cast<Builtin>(expression.code);
    leaves_matches_ |= expression.kind == ExprKind::call_builtin &&
                       (builtin == Builtin::operands || builtin == Builtin::consumers);
  }
}

bool Aliases::may_touch(NodeId node) const {
  if (leaves_matches_ && graph_[node].result_count > 0 && has(graph_.result(node), from_read))
    return false;
  if (!has_views_) return true;
  if (kind_of(node) == Kind::undeclared) return false;
  const auto operands = graph_.operands(node);
  const auto is_written = [this](ValueId value) { return has(value, mutated); };
  if (graph_[node].has_effects && std::any_of(operands.begin(), operands.end(), is_written))
    return false;
  return !is_view(node) || !is_written(graph_.result(node));
}

}  // namespace graft::python
