#include "editor/spacing.hpp"

#include <algorithm>
#include <initializer_list>

namespace graft::editor {
namespace {

using syntax::Kind;
using syntax::Ref;

constexpr int step = Layout::step;
constexpr Break tight, space{Break::Kind::never, 1};
constexpr Break soft(int indent = 0) { return {Break::Kind::if_needed, 1, indent}; }
constexpr Break line(int indent = 0) { return {Break::Kind::always, 0, indent}; }

bool is_any(Ref node, std::initializer_list<Kind> kinds) {
  return std::count(kinds.begin(), kinds.end(), node.kind()) > 0;
}
bool is_any(const Piece& piece, std::initializer_list<Kind> kinds) {
  return piece.child && is_any(*piece.child, kinds);
}
bool is_symbol(const Piece& piece, std::string_view spelling) {
  return piece.child && piece.child->is(Kind::symbol, spelling);
}

// A single short member may share the line of its braces.
Break in_braces(Ref node, Surroundings around, int indent) {
  const bool is_short_stage =
      node.is(Kind::stage) && node.size() == 2 && is_any(node[1], {Kind::enable, Kind::include});
  const bool is_short_block = node.is(Kind::block) && node.size() == 1 &&
                              !around.is_function_body &&
                              !is_any(node[0], {Kind::branch, Kind::while_loop, Kind::for_loop});
  return is_short_stage || is_short_block || node.is(Kind::conditional) ? soft(indent)
                                                                        : line(indent);
}

Break between_declarations(const Piece& before, const Piece& after, int indent) {
  const auto stands_apart = [](const Piece& piece) {
    return is_any(piece, {Kind::rule, Kind::test, Kind::target}) ||
           (piece.is(Kind::annotation) && (*piece.child)[0].text() != "cached");
  };
  const bool is_blank =
      !before.is(Kind::annotation) && (stands_apart(before) || stands_apart(after));
  return {is_blank ? Break::Kind::blank_line : Break::Kind::always, 0, indent};
}

Break in_declaration(Ref node, const Piece& before, const Piece& after) {
  if (after.is(Kind::parameters)) return tight;
  if (before.is(Kind::promote)) return line();
  if (node.is(Kind::op)) {
    const bool starts_part = after.token == "->" || after.token == "for" ||
                             is_any(after, {Kind::since, Kind::until, Kind::where});
    return starts_part ? soft(2 * step) : space;
  }
  if (before.token == "=") return soft(step);
  if (!is_any(after, {Kind::where, Kind::let})) return space;
  return node.size() > 4 ? line(step) : soft(step);
}

// `f(unit=1)`, but `op F(unit: int = 1)`.
Break in_parameter(Ref node, Surroundings around, const Piece& before, const Piece& after) {
  if (node.is(Kind::default_value) || after.is(Kind::default_value))
    return around.is_in_operator ? space : tight;
  return is_symbol(before, "*") || is_symbol(after, "?") || after.is(Kind::attribute_type) ? tight
                                                                                           : space;
}

Break by_kind(Ref node, Surroundings around, const Piece& before, const Piece& after) {
  // clang-format off
  switch (node.kind()) {
    case Kind::number: case Kind::path: case Kind::field: case Kind::operator_variable:
    case Kind::negate: case Kind::invert: case Kind::approximate: case Kind::spread:
    case Kind::spread_named: case Kind::named: case Kind::optional: case Kind::slice:
    case Kind::annotation: case Kind::promote: case Kind::call: case Kind::index:
      return tight;
    case Kind::symbol:
      return before.token == "not" ? space : tight;
    case Kind::typed: case Kind::given:
      return after.token == ":" || after.is(Kind::shape) ? tight : space;
    case Kind::parameter: case Kind::default_value:
      return in_parameter(node, around, before, after);
    case Kind::binary: case Kind::comparison:
      return after.is(Kind::symbol) ? soft() : space;
    case Kind::logical_and: case Kind::logical_or: case Kind::alternatives:
      return after.child ? space : soft();
    case Kind::comprehension: case Kind::guarded: case Kind::where: case Kind::target_clause:
      return after.token == "with" || is_any(after, {Kind::for_clause, Kind::if_clause, Kind::where,
                                                     Kind::let, Kind::reason}) ? soft() : space;
    case Kind::conditional:
      return after.token == "else" ? soft() : space;
    case Kind::function: case Kind::define: case Kind::lowering: case Kind::pattern:
    case Kind::restatement: case Kind::op:
      return in_declaration(node, before, after);
    case Kind::file:
      return between_declarations(before, after, 0);
    case Kind::stage:
      return before.child && after.child ? between_declarations(before, after, step) : space;
    case Kind::block:
      return line(step);
    case Kind::rule: case Kind::test: case Kind::target:
      return after.token == "given" || after.is(Kind::function) || (after.child && is_clause(*after.child))
                 ? line(step) : space;
    default:
      return space;
  }
  // clang-format on
}

}  // namespace

Break between(Ref node, Surroundings around, const Piece& before, const Piece& after) {
  const bool is_record = node.is(Kind::record);
  const std::string_view left = before.token, right = after.token;
  if (right == "," || right == ";" || right == ")" || right == "]") return tight;
  if (right == "}") return left == "{" || is_record ? tight : in_braces(node, around, 0);
  if (left == "(" || left == "[" || (left == "{" && is_record)) return {Break::Kind::if_hanging};
  if (left == "{") return in_braces(node, around, step);
  if (left == ",") return soft(node.is(Kind::op) ? 4 * step : 0);
  return by_kind(node, around, before, after);
}

bool is_clause(Ref node) {
  return is_any(node,
                {Kind::match, Kind::where, Kind::let, Kind::rewrite, Kind::input, Kind::expect,
                 Kind::opset, Kind::target_name, Kind::target_clause, Kind::return_value,
                 Kind::assertion, Kind::use, Kind::include, Kind::enable});
}

bool holds_lines(Ref node) {
  return is_any(node, {Kind::file, Kind::stage, Kind::block, Kind::rule, Kind::test, Kind::target,
                       Kind::pattern});
}

Surroundings within(Ref node, Surroundings around) {
  const std::string_view longest = node.is(Kind::rule)                         ? "rewrite"
                                   : is_any(node, {Kind::test, Kind::target})  ? "expect"
                                   : node.is(Kind::pattern) && node.size() > 4 ? "where"
                                                                               : "";
  return {static_cast<int>(longest.size()), around.is_in_operator || node.is(Kind::op),
          is_any(node, {Kind::function, Kind::define, Kind::lowering})};
}

}  // namespace graft::editor
