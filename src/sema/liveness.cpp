#include "sema/liveness.hpp"

#include <boost/dynamic_bitset.hpp>

#include "sema/compilation.hpp"

namespace graft::sema {
namespace {

using Slots = boost::dynamic_bitset<>;

class Liveness {
 public:
  Liveness(ProgramDraft& draft, std::span<const Text> names) : draft_(draft), names_(names) {}

  /// Turns the slots that are live after `block` into those live before it.
  void walk_back(Slice block, Slots& live, bool records) {
    for (std::uint32_t i = block.count; i-- > 0;) {
      step_back(draft_.statements[block.first + i], live, records);
    }
  }

 private:
  void step_back(Statement& statement, Slots& live, bool records) {
    switch (statement.kind) {
      case StatementKind::assign:
      case StatementKind::append:
        set_target(statement.target, live, statement.kind == StatementKind::append);
        break;
      case StatementKind::return_value:
        live.reset();
        break;
      case StatementKind::branch: {
        if (records) record(statement, live);
        Slots other = live;
        walk_back(statement.body, live, records);
        walk_back(statement.otherwise, other, records);
        live |= other;
        break;
      }
      case StatementKind::while_loop:
      case StatementKind::for_loop:
        loop(statement, live, records);
        break;
      default:
        break;
    }
    add_slots(statement.value, live, false);
    add_slots(statement.message, live, false);
  }

  // What the body reads before it assigns is live at the top of every iteration, so one pass
  // reaches the fixed point.
  void loop(Statement& statement, Slots& live, bool records) {
    Slots exposed(names_.size());
    walk_back(statement.body, exposed, false);
    set_target(statement.target, exposed, false);
    live |= exposed;
    if (statement.kind == StatementKind::while_loop) add_slots(statement.value, live, false);
    if (!records) return;
    record(statement, live);
    Slots inside = live;
    walk_back(statement.body, inside, true);
  }

  void record(Statement& statement, const Slots& live) {
    Slots changed(names_.size());
    add_changes(statement, changed);
    changed &= live;
    statement.changed.first = next_index(draft_.variables);
    for (auto slot = changed.find_first(); slot != Slots::npos; slot = changed.find_next(slot)) {
      if (names_[slot].count == 0) continue;
      draft_.variables.push_back({names_[slot], static_cast<Slot>(slot)});
      ++statement.changed.count;
    }
  }

  void add_changes(const Statement& statement, Slots& slots) const {
    set_target(statement.target, slots, true);
    add_slots(statement.value, slots, true);
    add_slots(statement.message, slots, true);
    for (const Slice block : {statement.body, statement.otherwise}) {
      for (const Statement& inner : part(draft_.statements, block)) add_changes(inner, slots);
    }
  }

  void set_target(std::uint32_t index, Slots& slots, bool value) const {
    if (index == no_index) return;
    const Target& target = draft_.targets[index];
    if (target.slot != no_index) slots[target.slot] = value;
    for (std::uint32_t i = 0; i < target.parts.count; ++i) {
      set_target(target.parts.first + i, slots, value);
    }
  }

  void add_slots(ExprId id, Slots& slots, bool popped_only) const {
    if (id == no_index) return;
    const Expr& expression = draft_.expressions[id];
    switch (expression.kind) {
      case ExprKind::slot:
      case ExprKind::pop:
        if (!popped_only || expression.kind == ExprKind::pop) slots.set(expression.a);
        return;
      case ExprKind::literal:
      case ExprKind::trait:
      case ExprKind::param:
      case ExprKind::operator_name:
      case ExprKind::call_operator:
      case ExprKind::call_function:
        break;
      default:
        for (const ExprId operand : {expression.a, expression.b, expression.c}) {
          add_slots(operand, slots, popped_only);
        }
    }
    for (const CallArgument& item : part(draft_.arguments, expression.items)) {
      add_slots(item.value, slots, popped_only);
    }
  }

  ProgramDraft& draft_;
  std::span<const Text> names_;
};

}  // namespace

void note_changed_variables(ProgramDraft& draft, Slice body, std::span<const Text> names) {
  Slots live(names.size());
  Liveness(draft, names).walk_back(body, live, true);
}

}  // namespace graft::sema
