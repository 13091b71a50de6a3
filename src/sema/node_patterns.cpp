// Calls in patterns: nodes, infix sugar and named patterns.
#include <algorithm>

#include <fmt/format.h>

#include "sema/literals.hpp"
#include "sema/parameters.hpp"
#include "sema/rule_builder.hpp"
#include "sema/signature.hpp"

namespace graft::sema {
namespace {

std::uint32_t add_name_pattern(ProgramDraft& draft, OperatorName written) {
  const auto strip_star = [](std::string& text) {
    const bool is_prefix = text.ends_with('*');
    if (is_prefix) text.pop_back();
    return is_prefix;
  };
  NamePattern made;
  made.domain_is_prefix = strip_star(written.domain);
  made.name_is_prefix = strip_star(written.name);
  made.domain = draft.add_text(written.domain);
  made.name = draft.add_text(written.name);
  return add(draft.name_patterns, made);
}

}  // namespace

PatternId RuleBuilder::call(Ref node, Position at) {
  const Ref callee = node[0];
  const std::string_view word = callee.text();
  check_argument_order(compilation_, site(at), node);
  at.names_operator = false;
  NodePattern made;
  if (callee.is(Kind::operator_variable)) {
    made.operator_pattern = name(callee[0], {at.scope, at.clause, true});
    return node_pattern(node, at, made);
  }
  if (Definition* definition = compilation_.find(site(at), Space::pattern, callee)) {
    return use_pattern(node, at, *definition);
  }
  if (word == "approx") return approximate(node, at);
  if (word == "scalar" || word == "splat") {
    if (node.size() == 2 && !node[1].is(Kind::named) && !node[1].is(Kind::spread_named)) {
      return wrap(word == "splat" ? PatternKind::splat : PatternKind::scalar, node, at,
                  expand(node[1], at));
    }
    fail(node, at, fmt::format("'{}' takes one pattern", word));
  } else if (const auto op = find_operator(compilation_, callee)) {
    made.op = *op;
  } else if (OperatorName written(callee); written.is_quoted) {
    made.name_pattern = add_name_pattern(draft_, std::move(written));
  } else if (find_binding(at, word) != no_index) {
    fail(callee, at, fmt::format("'{}' is a variable, not an operator", word),
         fmt::format("to match any operator and name it, write '${}(…)'", word));
  } else if (compilation_.find(site(at), Space::function, callee) != nullptr ||
             std::any_of(std::begin(builtin_signatures), std::end(builtin_signatures),
                         [&](const BuiltinSignature& builtin) { return builtin.name == word; })) {
    fail(callee, at, fmt::format("'{}' is a function, and cannot be matched", word),
         "call it in a 'where'");
  } else {
    Names names{"scalar", "splat", "approx"};
    compilation_.add_visible_names(site(at), Space::pattern, names);
    unknown_callee(compilation_, site(at), callee, "operator or pattern", std::move(names),
                   "declare it with 'op', or put its name in quotes to match it undeclared",
                   "pattern");
  }
  // After an error the operands still bind their names, which keeps later clauses quiet.
  return node_pattern(node, at, made);
}

PatternId RuleBuilder::infix(Ref node, Position at) {
  const bool is_unary = node.is(Kind::negate);
  ++nodes_above_;
  Ids inputs{expand(node[0], at)};
  if (!is_unary) inputs.push_back(expand(node[2], at));
  --nodes_above_;
  if (is_unary && !node[0].is(Kind::group) && graph_[inputs[0]].kind == PatternKind::literal) {
    Literal number = draft_.literals[graph_[inputs[0]].value];
    if (negate(number)) return literal(node, at, number);
  }
  NodePattern made;
  const Primitive primitive =
      is_unary ? Primitive::neg : static_cast<Primitive>(binary_op(node[1].text()));
  const Lowering lowering = find_lowering(draft_.view(), primitive);
  const std::string_view sign = is_unary ? "-" : node[1].text();
  if (lowering.function != no_index) {
    fail(is_unary ? node : node[1], at,
         fmt::format("'{}' stands for no operator in a pattern", sign));
  } else if (lowering.op == no_index) {
    fail(is_unary ? node : node[1], at,
         fmt::format("'{}' stands for the operator {}, which this host does not have", sign,
                     conventional_name(primitive)),
         fmt::format("name another with 'lower {} = …'",
                     primitive_signatures[static_cast<std::size_t>(primitive)].name));
  } else {
    Signature signature(compilation_, site(at), lowering.op);
    for (std::uint32_t i = 0; i < inputs.size(); ++i) signature.give_position(i, node);
    signature.require_the_rest(node, false, false, true);
    for (const PatternId input : inputs) check_operand(input, {}, false);
    made = {.op = lowering.op,
            .parameters = signature.given(),
            .variadic_position = signature.variadic_position(),
            .commutes = signature.newest().commutative};
  }
  return add_node(node, at, made, inputs, {});
}

PatternId RuleBuilder::use_pattern(Ref node, Position at, Definition& definition) {
  const Ref declaration = definition.syntax, parameters = declaration[1];
  const Site caller = site(at);
  definition.used = true;
  std::vector<std::uint32_t> keys;
  bool is_sound = match_parameters(compilation_, caller, node, parameters, keys);
  for (const Ref argument : node.from(1)) {
    if (!argument.is(Kind::spread) && !argument.is(Kind::spread_named)) continue;
    fail(argument, at, "a named pattern takes its arguments one by one", "pass the name alone");
    is_sound = false;
  }
  for (std::uint32_t scope = at.scope; scope != no_index && is_sound;
       scope = scopes_[scope].caller) {
    if (scopes_[scope].definition != &definition) continue;
    if (scopes_[scope].nodes_above < nodes_above_) return recursion(node, at, definition, keys);
    fail(node, at,
         fmt::format("the pattern '{}' uses itself with no node between", declaration[0].text()),
         "it would never get any further");
    is_sound = false;
  }
  if (!is_sound) return node_pattern(node, at, {});

  const std::uint32_t parent =
      caller.frame == no_index ? no_index : compilation_.frames[caller.frame].expansion;
  const std::uint32_t expansion =
      add(draft_.expansions, {declaration[0].run(), node.range(), parent});
  const std::uint32_t frame = add(compilation_.frames, {declaration[0].text(), caller.owner,
                                                        node.range(), caller.frame, expansion});
  spend(node.range(), caller.frame, 1 + parameters.size());
  const Position inside{add(
      scopes_,
      {{definition.module, declaration[0].text(), frame}, &definition, at.scope, nodes_above_})};

  const std::uint32_t first = next_index(bindings_);
  for (const Ref parameter : parameters) {
    Binding& binding = bindings_[add_binding(parameter[0], inside, no_index)];
    if (parameter.size() > 1) binding.argument = parameter[1][0];
    binding.argument_position = inside;
    binding.is_parameter = true;
  }
  for (std::uint32_t i = 0; i < keys.size(); ++i) {
    Binding& binding = bindings_[first + keys[i]];
    binding.argument = node[i + 1].is(Kind::named) ? node[i + 1][1] : node[i + 1];
    binding.argument_position = at;
  }
  return pattern_body(declaration, inside);
}

PatternId RuleBuilder::pattern_body(Ref declaration, Position inside) {
  check_count(compilation_, declaration[1]);
  check_distinct(compilation_, declaration[1]);
  const PatternId body = expand(declaration[2], inside);
  const Ids later = clauses(declaration.from(3), inside, true);
  return guarded(declaration[2], inside, body, later);
}

PatternId RuleBuilder::node_pattern(Ref node, Position at, NodePattern made) {
  std::optional<Signature> signature;
  if (made.op != no_index) signature.emplace(compilation_, site(at), made.op);
  Ids inputs;
  boost::container::small_vector<NamedOperand, 4> named;
  std::uint32_t fixed_inputs = 0;
  bool has_star = false;
  ++nodes_above_;
  for (const Ref argument : node.from(1)) {
    if (argument.is(Kind::spread_named)) {
      if (made.other_attributes != no_index) fail(argument, at, "a node has only one '**'");
      made.other_attributes = expand(argument[0], at);
    } else if (argument.is(Kind::named)) {
      const Slot first_new = slot_count_;
      NamedOperand operand{expand(argument[1], at), no_index, argument[0].run()};
      if (signature) operand.parameter = signature->give_name(argument[0]).value_or(no_index);
      if (operand.parameter != no_index &&
          !suits(signature->type_of(operand.parameter), operand.pattern, false)) {
        signature->wrong_type(operand.parameter, argument[1].range());
      }
      if (operand.parameter != no_index && operand.parameter != signature->variadic_position()) {
        check_operand(operand.pattern, {made.op, operand.parameter}, false);
        const Pattern& given = graph_[operand.pattern];
        if (given.kind == PatternKind::variable && given.value >= first_new)
          attributes_[given.value] = {made.op, operand.parameter};
      }
      named.push_back(operand);
    } else {
      inputs.push_back(item(argument, at));
      check_operand(inputs.back(), {}, false);
      has_star |= argument.is(Kind::spread);
      if (argument.is(Kind::spread) || !signature) continue;
      // Behind a star an input's position is unknown, but there can still be too many.
      if (!has_star || fixed_inputs >= signature->input_count()) {
        signature->give_position(fixed_inputs, argument);
      }
      ++fixed_inputs;
    }
  }
  --nodes_above_;
  if (!signature) return add_node(node, at, made, inputs, {named.data(), named.size()});

  signature->require_the_rest(node[0], has_star, made.other_attributes != no_index, true);
  made.parameters = signature->given();
  made.variadic_position = signature->variadic_position();
  made.commutes = signature->newest().commutative;
  // An input by name that continues those by position is one of them, so that it can commute.
  while (!has_star && inputs.size() < signature->input_count()) {
    const auto next = std::find_if(named.begin(), named.end(), [&](const NamedOperand& operand) {
      return operand.parameter == inputs.size();
    });
    if (next == named.end()) break;
    has_star = next->parameter == made.variadic_position;
    inputs.push_back(has_star ? wrap(PatternKind::star, node, at, next->pattern) : next->pattern);
    named.erase(next);
  }
  return add_node(node, at, made, inputs, {named.data(), named.size()});
}

PatternId RuleBuilder::add_node(Ref node, Position at, NodePattern made, const Ids& inputs,
                                std::span<const NamedOperand> named) {
  const auto is_plain = [&](PatternId input) {
    return graph_[input].kind != PatternKind::star && !graph_[input].accepts_absence;
  };
  const auto are_alike = [](const Pattern& a, const Pattern& b) {
    return a.kind == b.kind && a.value == b.value &&
           (a.kind == PatternKind::any || a.kind == PatternKind::variable);
  };
  made.commutes = (made.commutes || made.op == no_index) && inputs.size() == 2 &&
                  is_plain(inputs[0]) && is_plain(inputs[1]) &&
                  !are_alike(graph_[inputs[0]], graph_[inputs[1]]);
  made.named = add_all(graph_.operands, named);
  const PatternId id =
      make(PatternKind::node, node, at, {inputs.data(), inputs.size()}, add(graph_.nodes, made));
  for (const NamedOperand& operand : named) grow(id, operand.pattern);
  grow(id, made.operator_pattern);
  grow(id, made.other_attributes);
  return id;
}

// Reports what can never match an operand: a string that its attribute does not take, or a node
// where `is_number` says that the subject is a size or an element.
void RuleBuilder::check_operand(PatternId id, OperatorParameter place, bool is_number) {
  const Pattern& pattern = graph_[id];
  auto children = graph_[pattern.children];
  switch (pattern.kind) {
    case PatternKind::literal:
      if (place.op == no_index) return;
      return Signature(compilation_, {.frame = pattern.frame}, place.op)
          .check_choice(place.parameter, draft_.literals[pattern.value], pattern.range);
    case PatternKind::node:
      if (!is_number) return;
      return compilation_.error(pattern.range, pattern.frame,
                                "this is a pattern for a node, and a number stands here",
                                "to compute with it, name it and compare in a 'where'");
    case PatternKind::recursion:
    case PatternKind::results:
      return;
    case PatternKind::star:
      children = children.last(is_number ? children.size() : children.size() - 1);
      break;
    case PatternKind::list:
    case PatternKind::scalar:
    case PatternKind::splat:
    case PatternKind::shape:
      is_number = true;
      break;
    default:
      break;
  }
  for (const PatternId child : children) check_operand(child, place, is_number);
}

bool RuleBuilder::suits(AttributeType type, PatternId id, bool in_list) const {
  const Pattern& pattern = graph_[id];
  if (type == AttributeType::any || type == AttributeType::tensor) return true;
  switch (pattern.kind) {
    case PatternKind::literal:
      return can_hold(type, draft_.literals[pattern.value].kind, in_list);
    case PatternKind::node:
      return false;
    case PatternKind::list:
      if (in_list || !is_list(type)) return false;
      in_list = true;
      break;
    case PatternKind::argument:
    case PatternKind::alternatives:
    case PatternKind::all_of:
    case PatternKind::optional:
    case PatternKind::guarded:
      break;
    default:
      return true;
  }
  const auto children = graph_[pattern.children];
  return std::all_of(children.begin(), children.end(),
                     [&](PatternId child) { return suits(type, child, in_list); });
}

}  // namespace graft::sema
