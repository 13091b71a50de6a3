// Calls of operators, functions and builtins.
#include <algorithm>

#include <fmt/format.h>

#include "sema/expressions.hpp"
#include "sema/functions.hpp"
#include "sema/parameters.hpp"
#include "sema/signature.hpp"

namespace graft::sema {

using ArgumentKind = CallArgument::Kind;

std::optional<Ref> ExpressionCompiler::receiver(Ref call, std::string_view method) const {
  if (!call.is(Kind::call) || !call[0].is(Kind::path) || call[0].size() != 2) return std::nullopt;
  if (call[0][1].text() != method || !is_variable(call[0][0].text())) return std::nullopt;
  return call[0][0];
}

ExprId ExpressionCompiler::call(Ref node) {
  const Ref callee = node[0];
  check_argument_order(compilation_, site_, node);
  if (callee.is(Kind::operator_variable)) {
    const ExprId op = lower(callee);
    const Arguments items = arguments(node.from(1));
    return with_items(add_expr(ExprKind::call_variable, node, op), {items.data(), items.size()});
  }
  if (callee.is(Kind::name)) {
    if (Definition* function = compilation_.find(site_, Space::function, callee)) {
      return call_function(node, *function);
    }
    for (std::size_t i = 0; i < std::size(builtin_signatures); ++i) {
      if (builtin_signatures[i].name == callee.text()) return call_builtin(node, i);
    }
  } else if (callee.size() > 1 && callee.back().is(Kind::name, "get") &&
             (callee.is(Kind::field) || !find_operator(compilation_, callee))) {
    if (const ExprId record = owner(callee); record != no_index)
      return call_builtin(node, static_cast<std::size_t>(Builtin::get), record);
  } else if (!callee.is(Kind::path) && !callee.is(Kind::string)) {
    return fail(callee, "only an operator or a function can be called");
  }
  if (const auto op = find_operator(compilation_, callee)) return call_operator(node, *op);
  if (const auto list = receiver(node, "pop")) return pop(node, *list);
  return unknown_call(node);
}

ExpressionCompiler::Arguments ExpressionCompiler::arguments(Ref::Run nodes) {
  Arguments items;
  for (const Ref argument : nodes) {
    if (argument.is(Kind::named)) {
      items.push_back({ArgumentKind::named, no_index, argument[0].run(), lower(argument[1])});
    } else if (argument.is(Kind::spread_named)) {
      items.push_back({.kind = ArgumentKind::spread_named, .value = lower(argument[0])});
    } else {
      items.push_back(item(argument));
    }
  }
  return items;
}

ExprId ExpressionCompiler::call_operator(Ref node, std::uint32_t op) {
  Arguments items = arguments(node.from(1));
  Signature signature(compilation_, site_, op);
  bool open_inputs = false, open_attributes = false;
  std::uint32_t position = 0;
  for (std::uint32_t i = 0; i < items.size(); ++i) {
    const Ref argument = node[i + 1];
    open_inputs |= argument.is(Kind::spread);
    open_attributes |= argument.is(Kind::spread_named);
    if (items[i].kind == ArgumentKind::positional) signature.give_position(position++, argument);
    // `outputs=n` names no parameter: it asks for a list of n results.
    if (items[i].kind != ArgumentKind::named || argument[0].text() == "outputs") continue;
    const auto parameter = signature.give_name(argument[0]);
    if (!parameter) continue;
    items[i].key = *parameter;
    check_choices({op, *parameter}, items[i].value);
    if (!suits(signature.type_of(*parameter), items[i].value)) {
      signature.wrong_type(*parameter, argument[1].range());
    }
  }
  signature.require_the_rest(node[0], open_inputs, open_attributes, false);
  return with_items(add_expr(ExprKind::call_operator, node, op), {items.data(), items.size()});
}

ExprId ExpressionCompiler::call_function(Ref node, Definition& function) {
  Arguments items = arguments(node.from(1));
  std::vector<std::uint32_t> keys;
  match_parameters(compilation_, site_, node, *function.syntax.find(Kind::parameters), keys);
  for (std::uint32_t i = 0; i < items.size(); ++i) {
    if (items[i].kind == ArgumentKind::named) items[i].key = keys[i];
    if (items[i].kind == ArgumentKind::spread_named) {
      fail(node[i + 1], "'**' passes attributes only to an operator");
    }
  }
  const std::uint32_t index = request_function(compilation_, function, site_, node.range());
  return with_items(add_expr(ExprKind::call_function, node, index), {items.data(), items.size()});
}

ExprId ExpressionCompiler::call_builtin(Ref node, std::size_t builtin, ExprId receiver) {
  const BuiltinSignature& signature = builtin_signatures[builtin];
  Arguments items = arguments(node.from(1));
  if (receiver != no_index) items.insert(items.begin(), {.value = receiver});
  std::size_t count = receiver != no_index ? 1 : 0;
  bool is_open = false;
  for (const Ref argument : node.from(1)) {
    if (argument.is(Kind::named) || argument.is(Kind::spread_named)) {
      return fail(argument, fmt::format("'{}' takes its arguments by position", signature.name));
    }
    is_open |= argument.is(Kind::spread);
    count += argument.is(Kind::spread) ? 0 : 1;
  }
  const bool too_few = count < signature.fewest && !is_open;
  if (too_few || (count > signature.most && signature.most != many)) {
    const char* bound = signature.fewest == signature.most ? ""
                        : too_few                          ? "at least "
                                                           : "at most ";
    return fail(
        node, fmt::format("'{}' takes {}{}, not {}", signature.name, bound,
                          counted(too_few ? signature.fewest : signature.most, "argument"), count));
  }
  const ExprId made = add_expr(ExprKind::call_builtin, node, no_index);
  draft_.expressions[made].code = static_cast<std::uint8_t>(builtin);
  return with_items(made, {items.data(), items.size()});
}

ExprId ExpressionCompiler::pop(Ref node, Ref list) {
  if (!variables_.can_change()) {
    return fail(node, "'pop' can change a list only in a function", "take the last with '[-1]'");
  }
  if (node.size() > 1) return fail(node[1], "'pop' takes no argument");
  const ExprId read = name(list);
  return add_expr(ExprKind::pop, node, draft_.expressions[read].a);
}

ExprId ExpressionCompiler::unknown_call(Ref node) {
  const Ref callee = node[0];
  arguments(node.from(1));
  if (receiver(node, "append")) {
    return fail(node, "'append' is a statement of a function, and has no value",
                "write 'xs + [v]' for a longer list");
  }
  if (callee.is(Kind::path) && is_variable(callee[0].text())) {
    return fail(callee, fmt::format("values have no method '{}'", callee.back().text()),
                "they have 'append', 'pop' and 'get'");
  }
  if (callee.is(Kind::path)) return path(callee);
  if (is_variable(callee.text())) {
    return fail(callee, fmt::format("'{}' is a variable, not a function", callee.text()),
                fmt::format("if it holds an operator, write '${}(…)'", callee.text()));
  }
  if (compilation_.find(site_, Space::pattern, callee) != nullptr) {
    return fail(callee, fmt::format("'{}' is a pattern, and cannot compute a value", callee.text()),
                "define a 'fn'");
  }
  Names names;
  compilation_.add_visible_names(site_, Space::function, names);
  for (const BuiltinSignature& builtin : builtin_signatures) names.push_back(builtin.name);
  unknown_callee(compilation_, site_, callee, "operator or function", std::move(names),
                 "an operator needs an 'op' declaration before it can be built", "fn");
  return add_literal(draft_, {}, node.range());
}

}  // namespace graft::sema
