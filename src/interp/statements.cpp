#include <algorithm>

#include "base/text.hpp"
#include "interp/arithmetic.hpp"
#include "interp/collections.hpp"
#include "interp/compare.hpp"
#include "interp/convert.hpp"
#include "interp/interpreter.hpp"
#include "interp/staging.hpp"

namespace graft {
namespace {

using State = SmallVector<StagedVariable>;

bool has_returned(const Frame& frame) {
  return frame.returned.is_whole() && frame.returned.as_integer() != 0;
}

// What an If or Loop must carry: the flag first, since the rest is dead or alive by it.
State state_of(const Context& context, Frame& frame, Slice changed) {
  // Each path starts from the same variables, so none may change a list in place.
  for (Value& slot : frame.slots) slot = slot.with(Value::owned, false);
  State state{{&frame.returned, "the return", StagedVariable::Role::returned},
              {&frame.result, "the result", StagedVariable::Role::result}};
  for (const Variable& variable : part(context.program.variables, changed)) {
    state.push_back(
        {&frame.slots[variable.slot], context.program[variable.name], StagedVariable::Role::named});
  }
  return state;
}

bool always_returns(const Program& program, Slice statements) {
  const auto block = part(program.statements, statements);
  return std::any_of(block.begin(), block.end(), [&](const Statement& statement) {
    return statement.kind == StatementKind::return_value ||
           (statement.kind == StatementKind::branch && always_returns(program, statement.body) &&
            always_returns(program, statement.otherwise));
  });
}

// A branch may assign a variable that nothing reads later, and the other must not see that.
bool stage_branches(Context& context, Frame& frame, Value condition, Slice changed, Action then,
                    Action otherwise) {
  const State state = state_of(context, frame, changed);
  context.spend_on_items(frame.slots.size());
  const Values before(frame.slots.begin(), frame.slots.end());
  return stage_if(context, condition, view(state), then, [&] {
    std::copy(before.begin(), before.end(), frame.slots.begin());
    return otherwise();
  });
}

// Runs `action` on the paths that have not returned yet.
bool unless_returned(Context& context, Frame& frame, Slice changed, Action action) {
  // Where inference decides the flag, the other path would see only placeholders.
  if (frame.returned.is_graph()) {
    const auto decided = plain_elements(context, frame.returned);
    if (decided && decided->is_whole()) frame.returned = *decided;
  }
  if (!frame.returned.is_graph()) return has_returned(frame) || action();
  const auto take = [&](bool returned) {
    frame.returned = Value::boolean(returned);
    return returned || action();
  };
  return stage_branches(
      context, frame, frame.returned, changed, [&] { return take(true); },
      [&] { return take(false); });
}

bool execute_while(Context& context, Frame& frame, const Statement& loop) {
  const auto condition = [&] { return peek(context, frame, loop.value); };
  const auto body = [&] { return execute(context, frame, loop.body, loop.changed); };
  while (!has_returned(frame)) {
    context.range = loop.range;
    context.spend();
    const Value holds = condition();
    if (holds.is_unknown()) return false;
    context.range = context.program.expressions[loop.value].range;
    const Truth known = context.is_staged(holds) ? Truth::yes : truth(context, holds);
    if (known != Truth::yes) return known == Truth::no;
    if (context.is_staged(holds) || frame.returned.is_graph()) {
      return stage_while(context, holds, view(state_of(context, frame, loop.changed)), body,
                         condition);
    }
    if (!body()) return false;
  }
  return true;
}

bool execute_for(Context& context, Frame& frame, const Statement& loop, Value source) {
  const auto step = [&](Value item) {
    return assign(context, frame, loop.target, item) &&
           execute(context, frame, loop.body, loop.changed);
  };
  if (context.is_staged(source) || source.is(Value::Kind::zipped)) {
    return stage_for(context, source, view(state_of(context, frame, loop.changed)), step);
  }
  const auto items = fixed_items(context, source);
  if (!items) return false;
  for (const Value item : *items) {
    context.range = loop.range;
    context.spend();
    if (has_returned(frame)) break;
    if (!unless_returned(context, frame, loop.changed, [&] { return step(item); })) return false;
  }
  return true;
}

bool execute_assertion(Context& context, Frame& frame, const Statement& assertion, Value claim) {
  if (context.is_staged(claim)) {
    context.fail("this assertion is about a graph value, and a model cannot check it when it runs");
  }
  const Truth holds = truth(context, claim);
  if (holds != Truth::no) return holds == Truth::yes;
  std::string message = "assertion failed";
  if (assertion.message != no_index) {
    const Value why = evaluate(context, frame, assertion.message);
    message +=
        ": " + (why.is(Value::Kind::text) ? printable(why.as_text()) : describe(context, why));
  }
  context.range = assertion.range;
  context.fail(std::move(message));
}

// `rest` is what follows in the block. It is emptied if the branch takes it in.
bool execute_branch(Context& context, Frame& frame, const Statement& branch, Value condition,
                    Slice& rest, Slice outer_changed) {
  if (!context.is_staged(condition)) {
    const Truth holds = truth(context, condition);
    return holds != Truth::unknown &&
           execute(context, frame, holds == Truth::yes ? branch.body : branch.otherwise,
                   branch.changed);
  }
  // After `if c { return a }` the rest belongs to the other branch, which spares a second If.
  const bool takes_rest = always_returns(context.program, branch.body) ||
                          always_returns(context.program, branch.otherwise);
  const Slice tail = takes_rest ? std::exchange(rest, {}) : Slice{};
  const auto run = [&](Slice block) {
    return execute(context, frame, block, branch.changed) &&
           execute(context, frame, tail, outer_changed);
  };
  return stage_branches(
      context, frame, condition, takes_rest ? outer_changed : branch.changed,
      [&] { return run(branch.body); }, [&] { return run(branch.otherwise); });
}

std::uint32_t results_wanted(const Context& context, const Frame& frame,
                             const Statement& statement) {
  if (statement.kind == StatementKind::return_value) return frame.wanted_results;
  if (statement.kind != StatementKind::assign) return 1;
  const Target& target = context.program.targets[statement.target];
  return target.unpacks ? target.parts.count | unpacking : 1;
}

bool execute_one(Context& context, Frame& frame, const Statement& statement, Slice& rest,
                 Slice changed) {
  if (statement.kind == StatementKind::while_loop) return execute_while(context, frame, statement);
  const Value value =
      statement.value == no_index
          ? Value::none()
          : evaluate(context, frame, statement.value, results_wanted(context, frame, statement));
  if (value.is_unknown()) return false;
  if (statement.value != no_index) {
    context.range = context.program.expressions[statement.value].range;
  }
  switch (statement.kind) {
    case StatementKind::assign:
      return assign(context, frame, statement.target, value);
    case StatementKind::append: {
      context.range = statement.range;
      Value& list = frame.slots[context.program.targets[statement.target].slot];
      list = append(context, list, value);
      return !list.is_unknown();
    }
    case StatementKind::branch:
      return execute_branch(context, frame, statement, value, rest, changed);
    case StatementKind::for_loop:
      return execute_for(context, frame, statement, value);
    case StatementKind::return_value:
      frame.result = value;
      frame.returned = Value::boolean(true);
      return true;
    case StatementKind::assertion:
      return execute_assertion(context, frame, statement, value);
    default:
      return true;
  }
}

}  // namespace

bool execute(Context& context, Frame& frame, Slice statements, Slice changed) {
  const Nested nested(context);
  context.spend_on_items(statements.count);
  while (statements.count > 0 && !has_returned(frame)) {
    if (frame.returned.is_graph()) {
      return unless_returned(context, frame, changed,
                             [&] { return execute(context, frame, statements, changed); });
    }
    const Statement& statement = context.program.statements[statements.first];
    statements = {statements.first + 1, statements.count - 1};
    if (!execute_one(context, frame, statement, statements, changed)) return false;
  }
  return true;
}

bool assign(Context& context, Frame& frame, std::uint32_t index, Value value) {
  const Target& target = context.program.targets[index];
  if (value.is_unknown()) return false;
  if (!target.unpacks) {
    if (target.slot != no_index) frame.slots[target.slot] = value.with(Value::results, false);
    return true;
  }
  context.range = target.range;
  context.spend(target.parts.count);
  const auto items = fixed_items(context, value);
  if (items && items->size() != target.parts.count) {
    context.fail("cannot unpack {} values into {} names", items->size(), target.parts.count);
  }
  for (std::uint32_t i = 0; i < target.parts.count; ++i) {
    const Value item = items ? (*items)[i] : graft::index(context, value, Value::integer(i));
    if (!assign(context, frame, target.parts.first + i, item)) return false;
  }
  return true;
}

}  // namespace graft
