// Why a condition is false or unknown: its deciding part, and the values that went into it.
#include <algorithm>

#include "base/text.hpp"
#include "explain/reasons.hpp"
#include "interp/compare.hpp"
#include "interp/interpreter.hpp"
#include "provenance/words.hpp"

namespace graft {
namespace {

class Inquiry {
 public:
  explicit Inquiry(Context& context) : context_(context), program_(context.program) {}

  /// The smallest part that keeps the expression from being `wanted`.
  ExprId deciding_part(Frame& frame, ExprId id, Truth wanted) {
    while (true) {
      const Expr& expr = program_.expressions[id];
      const bool needs_both =
          expr.kind == (wanted == Truth::yes ? ExprKind::logical_and : ExprKind::logical_or);
      // The compiler guards a check that waited beyond its alternative with an `or` of its own.
      const bool is_guard = expr.kind == ExprKind::logical_or &&
                            covers(program_.expressions[expr.a].range, expr.range);
      if (is_guard) {
        id = expr.b;
      } else if (needs_both) {
        id = truth_of(frame, expr.a) == wanted ? expr.b : expr.a;
      } else {
        return id;
      }
    }
  }

  /// Notes the values that keep the expression from being `wanted`.
  void examine(Frame& frame, ExprId id, Truth wanted, int depth = 0) {
    constexpr int deepest = 24;
    if (depth > deepest) return;
    id = deciding_part(frame, id, wanted);
    const Expr& expr = program_.expressions[id];
    switch (expr.kind) {
      case ExprKind::logical_not:
        return examine(frame, expr.a, negate(wanted), depth + 1);
      case ExprKind::logical_and:
      case ExprKind::logical_or:
        examine(frame, expr.a, wanted, depth + 1);
        return examine(frame, expr.b, wanted, depth + 1);
      case ExprKind::conditional:
        if (const Truth holds = truth_of(frame, expr.a); holds != Truth::unknown) {
          return examine(frame, holds == Truth::yes ? expr.b : expr.c, wanted, depth + 1);
        }
        return examine(frame, expr.a, wanted, depth + 1);
      case ExprKind::call_function:
        if (!enter(frame, expr, wanted, depth)) note_operands(frame, expr);
        return;
      case ExprKind::call_builtin:
        return examine_builtin(frame, expr, wanted, depth);
      case ExprKind::slot:
      case ExprKind::param:
        return note(frame, id);
      default:
        return note_operands(frame, expr);
    }
  }

  /// Notes the variables that are read within `range`.
  void note_variables(Frame& frame, ExprId root, SourceRange range) {
    for (std::vector<ExprId> pending{root}; !pending.empty();) {
      const ExprId id = pending.back();
      pending.pop_back();
      const Expr& expr = program_.expressions[id];
      if (expr.kind == ExprKind::slot && covers(range, expr.range)) note(frame, id);
      const std::vector<ExprId> operands = operands_of(expr);
      pending.insert(pending.end(), operands.rbegin(), operands.rend());
    }
  }

  Truth truth_of(Frame& frame, ExprId id) {
    const Value value = value_of(frame, id);
    return context_.is_staged(value) ? Truth::unknown : truth(context_, value);
  }
  Value value_of(Frame& frame, ExprId id) { return evaluate(context_, frame, id); }

  std::string findings() const { return facts_.empty() ? "" : ": " + listed(facts_, "and"); }

 private:
  // Not those that depend on a comprehension's own variables.
  std::vector<ExprId> operands_of(const Expr& expr) const {
    std::vector<ExprId> operands;
    const auto items = part(program_.arguments, expr.items);
    switch (expr.kind) {
      case ExprKind::comprehension:
        return {items.front().value};
      case ExprKind::conditional:
        return {expr.a, expr.b, expr.c};
      case ExprKind::logical_and:
      case ExprKind::logical_or:
      case ExprKind::binary:
      case ExprKind::index:
        return {expr.a, expr.b};
      case ExprKind::negate:
      case ExprKind::invert:
      case ExprKind::logical_not:
      case ExprKind::comparison:
      case ExprKind::slice:
      case ExprKind::call_variable:
        operands.push_back(expr.a);
        break;
      default:
        break;
    }
    for (const CallArgument& item : items) {
      if (item.value != no_index) operands.push_back(item.value);
    }
    return operands;
  }

  void note_operands(Frame& frame, const Expr& expr) {
    for (const ExprId operand : operands_of(expr)) note(frame, operand);
  }

  void note(Frame& frame, ExprId id) {
    const Expr& expr = program_.expressions[id];
    if (expr.kind == ExprKind::comprehension) return note_operands(frame, expr);
    if (is_spelled_out(expr)) return;
    const Value value = value_of(frame, id);
    if (value.is(Value::Kind::unset)) return;
    add_fact(ticked(source_text(program_, expr.range)) + " is " + value_words(context_, value));
    if (value.is_unknown() && expr.kind != ExprKind::slot) note_variables(frame, id, expr.range);
  }

  void add_fact(std::string fact) {
    constexpr std::size_t most = 6;
    if (facts_.size() < most && std::find(facts_.begin(), facts_.end(), fact) == facts_.end()) {
      facts_.push_back(std::move(fact));
    }
  }

  bool is_spelled_out(const Expr& expr) const {
    if (expr.kind != ExprKind::list && expr.kind != ExprKind::negate) {
      return expr.kind == ExprKind::literal || expr.kind == ExprKind::operator_name ||
             expr.kind == ExprKind::trait;
    }
    const std::vector<ExprId> operands = operands_of(expr);
    return std::all_of(operands.begin(), operands.end(),
                       [&](ExprId id) { return is_spelled_out(program_.expressions[id]); });
  }

  void examine_builtin(Frame& frame, const Expr& call, Truth wanted, int depth) {
    const auto items = part(program_.arguments, call.items);
    const auto builtin = static_cast<Builtin>(call.code);
    if (builtin == Builtin::proven) return examine(frame, items[0].value, wanted, depth + 1);
    const bool one_decides = builtin == (wanted == Truth::yes ? Builtin::all : Builtin::any);
    if (one_decides && examine_items(frame, program_.expressions[items[0].value], wanted, depth)) {
      return;
    }
    note_operands(frame, call);
  }

  // Finds the item that decides `all(E for x in xs)`.
  bool examine_items(Frame& frame, const Expr& each, Truth wanted, int depth) {
    if (each.kind != ExprKind::comprehension || each.items.count != 1) return false;
    const CallArgument& clause = program_.arguments[each.items.first];
    const Value list = value_of(frame, clause.value);
    if (!list.is_list()) return false;
    for (const Value item : list.items()) {
      if (!assign(context_, frame, clause.key, item) || truth_of(frame, each.a) == wanted) continue;
      note(frame, clause.value);
      examine(frame, each.a, wanted, depth + 1);
      return true;
    }
    return false;
  }

  // Looks inside `fn name(…) = E`.
  bool enter(Frame& frame, const Expr& call, Truth wanted, int depth) {
    const Function& function = program_.functions[call.a];
    const auto items = part(program_.arguments, call.items);
    const auto is_positional = [](const CallArgument& item) {
      return item.kind == CallArgument::Kind::positional;
    };
    if (function.body.count != 1 || function.promotion != Promotion::off ||
        program_.statements[function.body.first].kind != StatementKind::return_value ||
        items.size() != function.parameters.count ||
        !std::all_of(items.begin(), items.end(), is_positional)) {
      return false;
    }
    Frame inner(context_, std::max(function.slot_count, function.parameters.count));
    for (std::size_t i = 0; i < items.size(); ++i) {
      inner.slots[i] = value_of(frame, items[i].value);
      if (inner.slots[i].is_unknown()) return false;
    }
    const ExprId body = program_.statements[function.body.first].value;
    if (body == no_index) return false;
    const ExprId decisive = deciding_part(inner, body, wanted);
    add_fact(fmt::format("{} needs {}{}", printable(program_[function.name]),
                         ticked(source_text(program_, program_.expressions[decisive].range)),
                         wanted == Truth::yes ? "" : " to be false"));
    examine(inner, decisive, wanted, depth + 1);
    return true;
  }

  Context& context_;
  const Program& program_;
  std::vector<std::string> facts_;
};

// Looking again can run what the check itself skipped, and that may fail.
template <class Look>
void as_far_as_possible(Look look) {
  try {
    look();
  } catch (const Error&) {
    return;
  } catch (const Refusal&) {
    return;
  }
}

}  // namespace

Cause failed_condition(Context& context, const Match& match, const Instruction& check) {
  const Program& program = context.program;
  Inquiry inquiry(context);
  Frame frame(match.registers);
  ExprId decisive = check.c;
  std::string_view verdict = "is false";
  as_far_as_possible([&] {
    decisive = inquiry.deciding_part(frame, check.c, Truth::yes);
    if (context.is_staged(inquiry.value_of(frame, decisive))) {
      verdict = "is known only when the model runs";
    } else if (inquiry.truth_of(frame, decisive) == Truth::unknown) {
      verdict = "is unknown";
    }
    inquiry.examine(frame, decisive, Truth::yes);
  });
  const SourceRange range = program.expressions[decisive].range;
  std::string message =
      fmt::format("{} {}{}", ticked(source_text(program, range)), verdict, inquiry.findings());
  if (check.d != no_index) {
    message = fmt::format("{} ({})", printable(program[program.names[check.d]]), message);
  }
  return {std::move(message),
          verdict == "is false" ? Nearness::same_kind : Nearness::close,
          {range},
          true};
}

Cause unknown_fact(Context& context, const Match& match, std::span<const ExprId> expressions) {
  const SourceRange range = context.unknown_range;
  if (range.source == no_index) {
    return {"it needs a type, shape or size that is unknown", Nearness::close};
  }
  Inquiry inquiry(context);
  Frame frame(match.registers);
  for (const ExprId id : expressions) {
    // What is unknown may lie in a function, whose variables are gone.
    const SourceRange whole = context.program.expressions[id].range;
    as_far_as_possible(
        [&] { inquiry.note_variables(frame, id, covers(whole, range) ? range : whole); });
  }
  return {ticked(source_text(context.program, range)) + " is unknown" + inquiry.findings(),
          Nearness::close,
          {range},
          true};
}

}  // namespace graft
