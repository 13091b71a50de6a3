#include "sema/expressions.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "base/limits.hpp"
#include "sema/literals.hpp"
#include "sema/signature.hpp"

namespace graft::sema {
namespace {

bool is_builtin_call(const Expr& expression, Builtin builtin) {
  return expression.kind == ExprKind::call_builtin &&
         expression.code == static_cast<std::uint8_t>(builtin);
}

}  // namespace

ExprId add_literal(ProgramDraft& draft, const Literal& literal, SourceRange range) {
  return add(draft.expressions,
             {.kind = ExprKind::literal, .a = add(draft.literals, literal), .range = range});
}

BinaryOp binary_op(std::string_view sign) {
  return static_cast<BinaryOp>(std::find(binary_signs, std::end(binary_signs) - 1, sign) -
                               binary_signs);
}

ExprId add_slot_read(ProgramDraft& draft, Slot slot, SourceRange range) {
  return add(draft.expressions, {.kind = ExprKind::slot, .a = slot, .range = range});
}

ExprId ExpressionCompiler::fail(Ref node, std::string message, std::string label) {
  compilation_.error(node.range(), site_.frame, std::move(message), std::move(label));
  return add_literal(draft_, {}, node.range());
}

ExprId ExpressionCompiler::add_expr(ExprKind kind, Ref node, std::uint32_t a, std::uint32_t b,
                                    std::uint32_t c) {
  return add(draft_.expressions, {kind, 0, a, b, c, {}, node.range()});
}

ExprId ExpressionCompiler::with_items(ExprId expression, std::span<const CallArgument> items) {
  draft_.expressions[expression].items = add_all(draft_.arguments, items);
  return expression;
}

ExprId ExpressionCompiler::lower(Ref node) {
  const Compilation::Descent descent(compilation_, node.range(), site_.frame);
  switch (node.kind()) {
    case Kind::number:
    case Kind::string:
    case Kind::keyword:
      return add_literal(draft_, read_literal(compilation_, node), node.range());
    case Kind::name:
      return name(node);
    case Kind::operator_variable:
      return name(node[0]);
    case Kind::path:
      return path(node);
    case Kind::group:
      return node.size() == 1 && !node[0].is(Kind::spread) ? lower(node[0]) : list(node);
    case Kind::list:
      return node.size() == 1 && node[0].is(Kind::comprehension) ? lower(node[0]) : list(node);
    case Kind::tuple:
      return list(node);
    case Kind::comprehension:
      return comprehension(node);
    case Kind::negate:
      if (!node[0].is(Kind::number)) return add_expr(ExprKind::negate, node, lower(node[0]));
      return add_literal(draft_, read_literal(compilation_, node[0], true), node.range());
    case Kind::invert:
      return add_expr(ExprKind::invert, node, lower(node[0]));
    case Kind::field:
      return field(lower(node[0]), node[1], node.range());
    case Kind::record:
      return record(node);
    case Kind::logical_not:
      return add_expr(ExprKind::logical_not, node, lower(node[0]));
    case Kind::logical_and:
    case Kind::logical_or: {
      const ExprId left = lower(node[0]);
      return add_expr(node.is(Kind::logical_or) ? ExprKind::logical_or : ExprKind::logical_and,
                      node, left, lower(node[1]));
    }
    case Kind::binary: {
      const ExprId left = lower(node[0]);
      return binary(node[1], left, lower(node[2]), node.range());
    }
    case Kind::comparison:
      return comparison(node);
    case Kind::conditional: {
      const ExprId condition = lower(node[0]), first = lower(node[1]);
      return add_expr(ExprKind::conditional, node, condition, first, lower(node[2]));
    }
    case Kind::index:
      return index(node);
    case Kind::call:
      return call(node);
    case Kind::spread:
      return fail(node, "'*' spreads a list only in a list or a call");
    case Kind::slice:
    case Kind::symbol:
      return fail(node, "a size cannot be a slice");
    default:
      return fail(node, "this pattern is used as a value", "name it with 'name @ …'");
  }
}

ExprId ExpressionCompiler::binary(Ref symbol, ExprId left, ExprId right, SourceRange range) {
  std::string_view sign = symbol.text();
  if (sign.ends_with('=')) sign.remove_suffix(1);
  return add(draft_.expressions, {ExprKind::binary,
                                  static_cast<std::uint8_t>(binary_op(sign)),
                                  left,
                                  right,
                                  no_index,
                                  {},
                                  range});
}

bool ExpressionCompiler::is_variable(std::string_view name) const {
  return variables_.has(name) ||
         std::any_of(loop_variables_.begin(), loop_variables_.end(),
                     [&](const auto& variable) { return variable.first == name; });
}

ExprId ExpressionCompiler::name(Ref node) {
  const std::string_view word = node.text();
  for (auto variable = loop_variables_.rbegin(); variable != loop_variables_.rend(); ++variable) {
    if (variable->first == word) return add_slot_read(draft_, variable->second, node.range());
  }
  if (variables_.has(word)) return variables_.read(node);
  if (const Definition* param = compilation_.find(site_, Space::param, node)) {
    if (param->index != no_index) return add_expr(ExprKind::param, node, param->index);
    return fail(node, fmt::format("the param '{}' has no value yet", word),
                "a param can use only those declared before it");
  }
  compilation_.refer(node);
  if (const auto literal = compilation_.named_literal(word))
    return add_literal(draft_, *literal, node.range());
  if (const auto op = find_operator(compilation_, node)) {
    return add_expr(ExprKind::operator_name, node, *op);
  }
  if (word == "erase") return add_expr(ExprKind::erase, node, no_index);
  if (const auto trait = compilation_.find_trait(word)) {
    return add(draft_.expressions, {.kind = ExprKind::trait,
                                    .code = static_cast<std::uint8_t>(*trait),
                                    .range = node.range()});
  }
  return unknown_name(node);
}

ExprId ExpressionCompiler::unknown_name(Ref node) {
  const std::string_view word = node.text();
  if (compilation_.explains_absence(site_, node)) return add_literal(draft_, {}, node.range());
  if (word == "_") return fail(node, "'_' has no value", "give what it matches a name");
  std::string label = variables_.explain_unknown(word);
  if (word == "float" || word == "int") {
    label = fmt::format("ask 'is_{}(x)', or name a type such as {}", word,
                        word == "int" ? "i64" : "f32");
  } else if (word == "break" || word == "continue") {
    label = "a loop ends only by its condition or by 'return'";
  } else if (compilation_.find(site_, Space::function, node) != nullptr) {
    label = "this is a function; its '(' must touch its name";
  }
  if (label.empty()) {
    Names names;
    for (const auto& variable : loop_variables_) names.push_back(variable.first);
    variables_.add_names(names);
    compilation_.add_visible_names(site_, Space::param, names);
    names.insert(names.end(), {"true", "false", "none"});
    add_dtype_names(names);
    for (const Text trait : draft_.traits) names.push_back(compilation_.text(trait));
    for (const OperatorDeclaration& op : draft_.operators) {
      if (op.domain.count == 0 && word.size() > 2) names.push_back(compilation_.text(op.name));
    }
    label = suggestion(word, names, variables_.how_to_declare(word));
  }
  return fail(node, fmt::format("unknown name '{}'", word), std::move(label));
}

ExprId ExpressionCompiler::path(Ref node) {
  if (const auto op = find_operator(compilation_, node)) {
    return add_expr(ExprKind::operator_name, node, *op);
  }
  if (const ExprId record = owner(node); record != no_index)
    return field(record, node.back(), node.range());
  unknown_callee(compilation_, site_, node, "operator", {}, "declare it with 'op'");
  return add_literal(draft_, {}, node.range());
}

ExprId ExpressionCompiler::owner(Ref node) {
  if (node.is(Kind::field)) return lower(node[0]);
  if (!is_variable(node[0].text()) && compilation_.find(site_, Space::param, node[0]) == nullptr)
    return no_index;
  ExprId value = name(node[0]);
  for (std::uint32_t i = 1; i + 1 < node.size(); ++i) {
    value = field(value, node[i], {node.range().source, node.range().begin, node[i].range().end});
  }
  return value;
}

ExprId ExpressionCompiler::field(ExprId record, Ref name, SourceRange range) {
  const Literal key{.kind = Literal::Kind::text, .text = text_of(compilation_, name)};
  return add(draft_.expressions, {.kind = ExprKind::index,
                                  .a = record,
                                  .b = add_literal(draft_, key, name.range()),
                                  .range = range});
}

ExprId ExpressionCompiler::record(Ref node) {
  NameMap<bool> seen;
  for (const Ref field : node) {
    if (field.is(Kind::named) && !seen.emplace(field[0].text(), true).second) {
      fail(field[0], fmt::format("'{}' is given twice", field[0].text()));
    }
  }
  const Arguments fields = arguments(node.from(0));
  return with_items(add_expr(ExprKind::record, node, no_index), {fields.data(), fields.size()});
}

CallArgument ExpressionCompiler::item(Ref node) {
  if (!node.is(Kind::spread)) return {.value = lower(node)};
  return {.kind = CallArgument::Kind::spread, .value = lower(node[0])};
}

ExprId ExpressionCompiler::add_list(std::span<const CallArgument> items, SourceRange range) {
  return with_items(add(draft_.expressions, {.kind = ExprKind::list, .range = range}), items);
}

ExprId ExpressionCompiler::list(Ref node) {
  std::vector<CallArgument> items;
  for (const Ref child : node) {
    if (child.is(Kind::comprehension)) fail(child, "this comprehension needs brackets of its own");
    items.push_back(item(child));
  }
  return add_list(items, node.range());
}

ExprId ExpressionCompiler::comprehension(Ref node) {
  const std::size_t outer = loop_variables_.size();
  const std::uint32_t outer_clauses = std::exchange(open_clauses_, open_clauses_ + node.size() - 1);
  if (open_clauses_ > limits::syntax_nesting) {
    open_clauses_ = outer_clauses;
    return fail(node, fmt::format("these clauses are nested more than {} levels deep",
                                  limits::syntax_nesting));
  }
  std::vector<CallArgument> clauses;
  for (const Ref clause : node.from(1)) {
    CallArgument lowered{.kind = CallArgument::Kind::if_clause, .value = lower(clause.back())};
    if (clause.is(Kind::for_clause)) {
      lowered.kind = CallArgument::Kind::for_clause;
      lowered.key = target(clause[0], [this](Ref word) {
        return loop_variables_.emplace_back(word.text(), variables_.add_slot()).second;
      });
    }
    clauses.push_back(lowered);
  }
  const ExprId element = lower(node[0]);
  loop_variables_.resize(outer);
  open_clauses_ = outer_clauses;
  return with_items(add_expr(ExprKind::comprehension, node, element), clauses);
}

ExprId ExpressionCompiler::comparison(Ref node) {
  const ExprId first = lower(node[0]);
  if (node.size() == 3) {
    const auto code = static_cast<std::uint8_t>(binary_op(node[1].text()));
    const ExprId second = lower(node[2]);
    check_comparison(static_cast<BinaryOp>(code), first, second, node.range());
    return add(draft_.expressions,
               {ExprKind::binary, code, first, second, no_index, {}, node.range()});
  }
  std::vector<CallArgument> others;
  for (std::uint32_t i = 1; i < node.size(); i += 2) {
    const BinaryOp op = binary_op(node[i].text());
    const ExprId left = others.empty() ? first : others.back().value;
    others.push_back({.key = static_cast<std::uint32_t>(op), .value = lower(node[i + 1])});
    check_comparison(op, left, others.back().value, node.range());
  }
  return with_items(add_expr(ExprKind::comparison, node, first), others);
}

ExprId ExpressionCompiler::index(Ref node) {
  ExprId value = lower(node[0]);
  const Expr base = draft_.expressions[value];
  const bool is_dtype =
      is_builtin_call(base, Builtin::dtype) ||
      (base.kind == ExprKind::literal && draft_.literals[base.a].kind == Literal::Kind::dtype);
  const bool has_one = node.size() == 2 && !node[1].is(Kind::spread);
  if (is_dtype || (declares_type && !has_one && !node.find(Kind::slice)))
    return tensor_type(node, value);
  if (node.size() == 1) return fail(node, "the index is missing");
  if (node.size() > limits::indices + 1) {
    return fail(node, fmt::format("there are more than {} indices", limits::indices));
  }
  // As in NumPy, an index drops its axis and a slice keeps it. After `...`, axes count from the
  // back.
  int axis = 0;
  bool has_ellipsis = false;
  for (std::uint32_t i = 1; i < node.size(); ++i) {
    const Ref position = node[i];
    if (position.is(Kind::symbol)) {
      if (std::exchange(has_ellipsis, true)) return fail(position, "an index has only one '...'");
      axis = static_cast<int>(i + 1) - static_cast<int>(node.size());
      continue;
    }
    if (position.is(Kind::slice)) {
      CallArgument bounds[3];
      bool is_whole = node.size() > 2;
      for (std::uint32_t k = 0; k < position.size(); ++k) {
        is_whole &= position[k].is(Kind::missing);
        if (!position[k].is(Kind::missing)) bounds[k].value = lower(position[k]);
      }
      if (!is_whole) {
        value = with_items(add_expr(ExprKind::slice, node, value), bounds);
        draft_.expressions[value].code = static_cast<std::uint8_t>(axis);
      }
    } else {
      value = add_expr(ExprKind::index, node, value, lower(position));
      draft_.expressions[value].code = static_cast<std::uint8_t>(axis);
    }
    axis += position.is(Kind::slice) || has_ellipsis ? 1 : 0;
  }
  return value;
}

ExprId ExpressionCompiler::tensor_type(Ref node, ExprId element) {
  std::vector<CallArgument> dims;
  for (const Ref dim : node.from(1)) {
    const bool is_unknown = dim.is(Kind::name, "_");
    dims.push_back(is_unknown ? CallArgument{.value = add_literal(draft_, {}, dim.range())}
                              : item(dim));
  }
  return add_expr(ExprKind::index, node, element, add_list(dims, node.range()));
}

std::uint32_t ExpressionCompiler::target(Ref node, const std::function<Slot(Ref)>& bind) {
  NameMap<bool> seen;
  return add(draft_.targets, make_target(node, [&](Ref word) {
               if (!node.is(Kind::name) && !seen.emplace(word.text(), true).second) {
                 fail(word, fmt::format("'{}' is assigned twice here", word.text()));
               }
               return bind(word);
             }));
}

Target ExpressionCompiler::make_target(Ref node, const std::function<Slot(Ref)>& bind) {
  Target made{.range = node.range()};
  if (node.is(Kind::group) && node.size() == 1) return make_target(node[0], bind);
  if (node.is(Kind::name)) {
    made.name = node.run();
    if (node.text() != "_") made.slot = bind(node);
  } else if (node.is(Kind::tuple) || node.is(Kind::list)) {
    if (node.size() > limits::function_variables) {
      fail(node, fmt::format("at most {} names can be unpacked", limits::function_variables));
      return made;
    }
    std::vector<Target> parts;
    for (const Ref child : node) parts.push_back(make_target(child, bind));
    made.unpacks = true;
    made.parts = add_all(draft_.targets, parts);
  } else {
    fail(node, "only names can be assigned to",
         node.is(Kind::index) ? "lists are values: build a new one" : "");
  }
  return made;
}

void ExpressionCompiler::check_unpacking(std::uint32_t target, ExprId value) {
  const Target& names = draft_.targets[target];
  const Expr& expression = draft_.expressions[value];
  if (!names.unpacks) return;
  if (expression.kind == ExprKind::call_operator) {
    Signature(compilation_, site_, expression.a).check_result_count(names.parts.count, names.range);
  }
  if (expression.kind != ExprKind::list || expression.items.count == names.parts.count) return;
  for (const CallArgument& entry : part(draft_.arguments, expression.items)) {
    if (entry.kind == CallArgument::Kind::spread) return;
  }
  compilation_.error(
      names.range, site_.frame,
      fmt::format("{} cannot be unpacked into {}", counted(expression.items.count, "value"),
                  counted(names.parts.count, "name")));
}

bool ExpressionCompiler::suits(AttributeType type, ExprId value) const {
  const Expr& expression = draft_.expressions[value];
  if (expression.kind == ExprKind::literal) {
    return can_hold(type, draft_.literals[expression.a].kind, false);
  }
  if (expression.kind != ExprKind::list) return true;
  if (!is_list(type)) return type == AttributeType::any || type == AttributeType::tensor;
  for (const CallArgument& entry : part(draft_.arguments, expression.items)) {
    const Expr& element = draft_.expressions[entry.value];
    if (element.kind != ExprKind::literal) continue;
    if (!can_hold(type, draft_.literals[element.a].kind, true)) return false;
  }
  return true;
}

}  // namespace graft::sema
