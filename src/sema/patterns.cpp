// Patterns other than calls.
#include <algorithm>
#include <cmath>

#include <fmt/format.h>

#include "base/limits.hpp"
#include "sema/literals.hpp"
#include "sema/rule_builder.hpp"
#include "sema/signature.hpp"

namespace graft::sema {
namespace {

constexpr double default_tolerance = 1e-5;

// The set that `float` or `int` stands for; 0 for any other word.
std::uint32_t element_class(std::string_view word) {
  if (word != "float" && word != "int") return 0;
  const Category wanted = word == "int" ? Category::integer : Category::floating;
  std::uint32_t set = 0;
  for (int code = 1; code < dtype_count; ++code) {
    if (category(static_cast<DType>(code)) == wanted) set |= 1U << code;
  }
  return set;
}

double real_of(const Literal& number) {
  if (number.is_large) return static_cast<double>(static_cast<std::uint64_t>(number.integer));
  return number.kind == Literal::Kind::real ? number.real : static_cast<double>(number.integer);
}

}  // namespace

PatternId RuleBuilder::fail(Ref node, Position at, std::string message, std::string label) {
  compilation_.error(node.range(), site(at).frame, std::move(message), std::move(label));
  return make(PatternKind::any, node, at);
}

PatternId RuleBuilder::make(PatternKind kind, Ref node, Position at,
                            std::span<const PatternId> children, std::uint32_t value) {
  Pattern made{.kind = kind, .value = value, .range = node.range(), .frame = site(at).frame};
  spend(made.range, made.frame, 1);
  made.children = add_all(graph_.indices, children);
  made.accepts_absence = kind == PatternKind::none || kind == PatternKind::optional;
  if (is_wrapper(kind) || kind == PatternKind::all_of || kind == PatternKind::alternatives) {
    for (const PatternId child : children.first(is_wrapper(kind) ? 1 : children.size())) {
      made.accepts_absence |= graph_[child].accepts_absence;
    }
  }
  const PatternId id = add(graph_.patterns, made);
  for (const PatternId child : children) grow(id, child);
  return id;
}

PatternId RuleBuilder::wrap(PatternKind kind, Ref node, Position at, PatternId child) {
  return make(kind, node, at, {&child, 1});
}

// Bounding size and height here lets every later walk of the graph recurse freely.
void RuleBuilder::grow(PatternId id, PatternId part) {
  if (part == no_index) return;
  Pattern& pattern = graph_.patterns[id];
  pattern.size += graph_[part].size;
  pattern.height = std::max(pattern.height, graph_[part].height + 1);
  if (pattern.size > limits::pattern_size) spend(pattern.range, pattern.frame, pattern.size);
  if (pattern.height > limits::expanded_nesting)
    compilation_.too_deep(pattern.range, pattern.frame);
}

PatternId RuleBuilder::guarded(Ref node, Position at, PatternId inner, const Ids& clauses) {
  if (clauses.empty()) return inner;
  const PatternId id = wrap(PatternKind::guarded, node, at, inner);
  graph_.patterns[id].clauses = add_all(graph_.indices, clauses);
  graph_.patterns[id].size += next_index(clauses);
  for (const std::uint32_t index : clauses) {
    grow(id, graph_.clauses[index].pattern);
    for (const Write& write : part(graph_.writes, graph_.clauses[index].writes)) {
      grow(id, write.pattern);
    }
  }
  return id;
}

PatternId RuleBuilder::expand(Ref node, Position at) {
  const Compilation::Descent descent(compilation_, node.range(), site(at).frame);
  switch (node.kind()) {
    case Kind::name:
      return name(node, at);
    case Kind::number:
    case Kind::string:
    case Kind::keyword:
      return literal(node, at, read_literal(compilation_, node));
    case Kind::group:
      return expand(node[0], at);
    case Kind::call:
      return call(node, at);
    case Kind::binary:
    case Kind::negate:
      return infix(node, at);
    case Kind::list:
    case Kind::alternatives: {
      const Ids children = items(node.from(0), at);
      return make(node.is(Kind::list) ? PatternKind::list : PatternKind::alternatives, node, at,
                  {children.data(), children.size()});
    }
    case Kind::approximate:
      return approximate(node, at);
    case Kind::optional:
      return wrap(PatternKind::optional, node, at, expand(node[0], at));
    case Kind::shared:
      return wrap(PatternKind::shared, node, at, expand(node[0], at));
    case Kind::exact:
      return wrap(PatternKind::exact, node, at, expand(node[0], at));
    case Kind::typed:
      return typed(node, at);
    case Kind::at:
      return named_value(node, at);
    case Kind::guarded: {
      const PatternId inner = expand(node[0], at);
      return guarded(node, at, inner, clauses(node.from(1), at, false));
    }
    case Kind::operator_variable:
      return fail(node, at, "an operator needs its inputs",
                  fmt::format("write '{}(*_, **_)' for any", node.text()));
    case Kind::path:
      if (at.names_operator) return new_name(node, at);
      return fail(node, at, "an operator needs its inputs",
                  fmt::format("write '{}(*_, **_)' for any", node.text()));
    case Kind::tuple:
      items(node.from(0), at);
      return fail(node, at, "names in parentheses stand for the outputs of a node",
                  "follow them with '@' and its pattern");
    case Kind::spread:
      expand(node[0], at);
      return fail(node, at,
                  "'*' stands only among inputs, outputs, later roots or the items of a list");
    default:
      return fail(node, at, "this is an expression, not a pattern", "compare with it in a 'where'");
  }
}

PatternId RuleBuilder::literal(Ref node, Position at, const Literal& value) {
  if (value.kind == Literal::Kind::none) return make(PatternKind::none, node, at);
  return make(PatternKind::literal, node, at, {}, add(draft_.literals, value));
}

PatternId RuleBuilder::name(Ref node, Position at) {
  if (node.text() == "_") return make(PatternKind::any, node, at);
  const std::uint32_t binding = find_binding(at, node.text());
  if (binding == no_index) return new_name(node, at);
  if (bindings_[binding].argument) return parameter(node, at, binding);
  attributes_.erase(bindings_[binding].variable);
  return make(PatternKind::variable, node, at, {}, bindings_[binding].variable);
}

PatternId RuleBuilder::parameter(Ref node, Position at, std::uint32_t index) {
  bindings_[index].is_used = true;
  const Ref argument = *bindings_[index].argument;
  Position there = bindings_[index].argument_position;
  there.names_operator = at.names_operator;
  if (argument.is(Kind::name) && argument.text() != "_") {
    const PatternId alias = expand(argument, there);
    graph_.patterns[alias].range = node.range();
    graph_.patterns[alias].frame = site(at).frame;
    return alias;
  }
  if (bindings_[index].expanded == no_index) {
    const PatternId expanded = expand(argument, there);
    bindings_[index].expanded = expanded;
    bindings_[index].variable = slot_count_++;
  }
  const PatternId expanded = bindings_[index].expanded;
  return make(PatternKind::argument, node, at, {&expanded, 1}, bindings_[index].variable);
}

PatternId RuleBuilder::new_name(Ref node, Position at) {
  const std::string_view word = node.text();
  const auto computed = [&](ExprKind kind, std::uint32_t index) {
    return make(PatternKind::computed, node, at, {},
                add(draft_.expressions, {.kind = kind, .a = index, .range = node.range()}));
  };
  if (const Definition* param = compilation_.find(site(at), Space::param, node)) {
    const Expr& value = draft_.expressions[draft_.params[param->index].value];
    if (value.kind != ExprKind::literal) return computed(ExprKind::param, param->index);
    return literal(node, at, Literal(draft_.literals[value.a]));
  }
  const auto value = compilation_.named_literal(word);
  if (const std::uint32_t set = element_class(word); value || set != 0) {
    compilation_.refer(node);
    return value ? literal(node, at, *value) : make(PatternKind::element_class, node, at, {}, set);
  }
  if (at.names_operator || (word[0] >= 'A' && word[0] <= 'Z')) {
    const auto op = find_operator(compilation_, node);
    if (op && at.names_operator) return computed(ExprKind::operator_name, *op);
    if (op) {
      compilation_.warn(node.range(),
                        fmt::format("'{}' is a variable here, and matches anything", word),
                        fmt::format("for the operator, write '{}(*_, **_)'", word));
    }
  }
  if (node.is(Kind::path))
    return fail(node, at, fmt::format("there is no operator named '{}'", word));
  add_binding(node, at, slot_count_);
  return make(PatternKind::variable, node, at, {}, slot_count_++);
}

PatternId RuleBuilder::item(Ref node, Position at) {
  if (!node.is(Kind::spread)) return expand(node, at);
  const Ref run = node[0];
  if (!run.is(Kind::typed) || !run[0].is(Kind::name)) {
    const PatternId inner = expand(run, at);
    if (run.is(Kind::name) && graph_.head_operator(inner) == no_index)
      return wrap(PatternKind::star, node, at, inner);
    const PatternId children[] = {make(PatternKind::any, run, at), inner};
    return make(PatternKind::star, node, at, children, 0);
  }
  const PatternId whole = expand(run[0], at);
  Ids tests;
  add_type_tests(run, at, tests);
  const PatternId children[] = {whole,
                                make(PatternKind::all_of, run, at, {tests.data(), tests.size()})};
  return make(PatternKind::star, node, at, children, 1);
}

RuleBuilder::Ids RuleBuilder::items(Ref::Run nodes, Position at) {
  Ids made;
  for (const Ref node : nodes) made.push_back(item(node, at));
  return made;
}

// In `b?: const` the type is asked only of an input that is there.
PatternId RuleBuilder::typed(Ref node, Position at) {
  const bool is_optional = node[0].is(Kind::optional);
  Ids children{expand(is_optional ? node[0][0] : node[0], at)};
  add_type_tests(node, at, children);
  const PatternId all = make(PatternKind::all_of, node, at, {children.data(), children.size()});
  return is_optional ? wrap(PatternKind::optional, node, at, all) : all;
}

void RuleBuilder::add_type_tests(Ref typed, Position at, Ids& tests) {
  for (const Ref test : typed.from(1)) {
    if (test.is(Kind::symbol)) {
      tests.push_back(make(PatternKind::constant, test, at));
    } else if (test.is(Kind::shape)) {
      const Ids dims = items(test.from(0), at);
      tests.push_back(make(PatternKind::shape, test, at, {dims.data(), dims.size()}));
      check_operand(tests.back(), {}, true);
    } else if (test.text() != "_") {
      tests.push_back(element_type(test, at));
    }
  }
}

PatternId RuleBuilder::element_type(Ref node, Position at) {
  const std::size_t known_names = bindings_.size();
  const PatternId inner = expand(node[0], at);
  const bool has_several = graph_[inner].kind == PatternKind::alternatives;
  std::uint32_t set = 0;
  for (const PatternId id : has_several ? graph_[graph_[inner].children] : std::span(&inner, 1)) {
    const Pattern& one = graph_[id];
    if (one.kind == PatternKind::element_class) {
      set |= one.value;
    } else if (one.kind != PatternKind::literal ||
               draft_.literals[one.value].kind == Literal::Kind::host_type) {
      set = 0;
      break;
    } else if (draft_.literals[one.value].kind == Literal::Kind::dtype) {
      set |= 1U << static_cast<int>(draft_.literals[one.value].dtype);
    } else {
      return fail(node, at, "this is not an element type");
    }
  }
  if (set != 0) return make(PatternKind::element_type, node, at, {}, set);

  // `x: float32` would bind a variable, and match every type.
  const std::string_view word = node.text();
  const bool looks_like_type = word.size() > 2 && word[0] >= 'a' && word.back() >= '0' &&
                               word.back() <= '9' && word.find_first_of("fiub") == 0;
  if (bindings_.size() > known_names && (looks_like_type || word == "double" || word == "half")) {
    Names names;
    add_dtype_names(names);
    compilation_.warn(node.range(),
                      fmt::format("'{}' is a variable here, and matches any type", word),
                      suggestion(word, names, "element types are written like f32 and i64"));
  }
  return wrap(PatternKind::element_type, node, at, inner);
}

PatternId RuleBuilder::named_value(Ref node, Position at) {
  const Ref left = node[0];
  const bool names_results =
      left.is(Kind::group) && (left[0].is(Kind::tuple) || left[0].is(Kind::spread));
  if (!names_results) {
    const bool is_optional = left.is(Kind::optional);
    const PatternId first = expand(is_optional ? left[0] : left, at);
    const PatternId children[] = {first, expand(node[1], at)};
    const PatternId all = make(PatternKind::all_of, node, at, children);
    return is_optional ? wrap(PatternKind::optional, node, at, all) : all;
  }
  Ids children = items((left[0].is(Kind::tuple) ? left[0] : left).from(0), at);
  const std::size_t count = std::count_if(children.begin(), children.end(), [&](PatternId name) {
    return graph_[name].kind != PatternKind::star;
  });
  children.insert(children.begin(), expand(node[1], at));
  if (const std::uint32_t op = graph_.head_operator(children[0]); op != no_index) {
    Signature(compilation_, site(at), op).check_result_count(count, left.range());
  }
  return make(PatternKind::results, node, at, {children.data(), children.size()});
}

std::optional<Literal> RuleBuilder::number_in(Ref node, Position at) {
  PatternId id = expand(node, at);
  while (graph_[id].kind == PatternKind::argument) id = graph_.child(graph_[id]);
  if (graph_[id].kind == PatternKind::literal) {
    const Literal& number = draft_.literals[graph_[id].value];
    if (number.kind == Literal::Kind::real || number.kind == Literal::Kind::integer) return number;
  }
  fail(node, at, "expected a number that is written out",
       "for a computed one, use 'scalar(v)' and 'where'");
  return std::nullopt;
}

// `~number`, or a call of `approx`.
PatternId RuleBuilder::approximate(Ref node, Position at) {
  const bool is_call = node.is(Kind::call);
  if (is_call && node.size() == 1) return fail(node, at, "'approx' needs a number");
  std::optional<Literal> value = number_in(node[is_call ? 1 : 0], at);
  if (!value) return make(PatternKind::any, node, at);
  value->real = real_of(*value);
  value->kind = Literal::Kind::real;
  value->approximate = value->widen_to_ulp = true;
  value->relative = default_tolerance;
  for (std::uint32_t i = 2; is_call && i < node.size(); ++i) {
    const Ref argument = node[i];
    const std::string_view key = argument.is(Kind::named) ? argument[0].text() : "";
    if (key != "rel" && key != "abs") {
      return fail(argument, at, "'approx' takes a number, then 'rel=' and 'abs='");
    }
    const std::optional<Literal> tolerance = number_in(argument[1], at);
    if (!tolerance) continue;
    if (real_of(*tolerance) < 0 || std::isnan(real_of(*tolerance))) {
      fail(argument[1], at, "a tolerance must be zero or more");
    }
    (key == "rel" ? value->relative : value->absolute) = real_of(*tolerance);
    value->widen_to_ulp = false;
  }
  return literal(node, at, *value);
}

}  // namespace graft::sema
