// Node patterns.
#include <algorithm>
#include <utility>

#include "compile/emitter.hpp"

namespace graft::compile {

void Emitter::match_node(const Pattern& pattern, const Subject& subject) {
  const NodePattern& node = graph_.nodes[pattern.value];
  const bool is_declared = node.op != no_index;
  const Slot slot = new_slots();
  add(pattern, {is_declared ? Opcode::node : Opcode::any_node,
                subject.is_shared ? flag::shared : std::uint8_t{0}, slot, subject.slot,
                is_declared ? node.op : node.name_pattern, result_position(subject)});

  const std::uint32_t listed = add_named_arguments(pattern, node);
  const NamedArguments named = draft_.named_arguments[listed];
  const Instruction close{Opcode::close, 0, no_index, slot, listed};
  const bool needs_closing = is_declared || !named.open_inputs || !named.open_attributes;
  // Closing is cheap unless it may have to compute a default.
  const bool closes_early =
      !is_declared || named.open_attributes ||
      draft_.operators[node.op].parameters.count <= pattern.children.count + node.named.count;
  if (needs_closing && closes_early) add(pattern, close);

  const Subject plain{.depth = subject.depth};
  if (node.operator_pattern != no_index && !graph_.is_unnamed(node.operator_pattern)) {
    load_and_match(node.operator_pattern, {Opcode::operator_of, 0, no_index, slot}, plain);
  }
  const Subject base{.context = slot, .depth = subject.depth + 1, .is_shared = subject.is_shared};
  match_inputs(pattern, base, subject.is_exact);

  std::uint32_t name = named.names.first;
  for (const NamedOperand& given : part(graph_.operands, node.named)) {
    Subject place = operand(node, given.parameter, base);
    const std::string_view word = compilation_.text(given.name);
    if (!is_declared) place.is_axis = word == "axis" || word == "axes";
    load_and_match(given.pattern,
                   is_declared ? Instruction{Opcode::parameter, 0, no_index, slot, given.parameter}
                               : Instruction{Opcode::named, 0, no_index, slot, name++},
                   place);
  }
  if (needs_closing && !closes_early) add(pattern, close);
  if (node.other_attributes != no_index && !graph_.is_unnamed(node.other_attributes)) {
    load_and_match(node.other_attributes, {Opcode::other_attributes, 0, no_index, slot, listed},
                   plain);
  }
  if (subject.results != nullptr) match_results(*subject.results, slot, subject);
  settle();
}

// Which result of its node the subject is.
std::uint32_t Emitter::result_position(const Subject& subject) {
  if (subject.results == nullptr || subject.is_root) return 0;
  const auto names = graph_[subject.results->children].subspan(1);
  auto chosen = std::find_if(names.begin(), names.end(), [&](PatternId name) {
    return subject.wanted != no_index && graph_.head_variable(name) == subject.wanted;
  });
  if (chosen == names.end()) {
    chosen = std::find_if(names.begin(), names.end(),
                          [&](PatternId name) { return !graph_.is_unnamed(name); });
  }
  if (chosen == names.end()) return 0;
  if (std::any_of(names.begin(), chosen,
                  [&](PatternId name) { return graph_[name].kind == PatternKind::star; })) {
    error(graph_[*chosen], "an output that stands for the node needs a fixed position",
          "it cannot follow a '*'");
  }
  return static_cast<std::uint32_t>(chosen - names.begin());
}

std::uint32_t Emitter::add_named_arguments(const Pattern& pattern, const NodePattern& node) {
  NamedArguments listed{.parameters = node.parameters,
                        .open_attributes = node.other_attributes != no_index};
  for (const PatternId input : graph_[pattern.children]) {
    const bool is_star = graph_[input].kind == PatternKind::star;
    listed.open_inputs |= is_star;
    listed.input_count += is_star ? 0 : 1;
  }
  if (node.op == no_index) {
    listed.names = {sema::next_index(draft_.names), node.named.count};
    for (const NamedOperand& given : part(graph_.operands, node.named)) {
      draft_.names.push_back(given.name);
    }
  }
  return sema::add(draft_.named_arguments, listed);
}

Emitter::Subject Emitter::operand(const NodePattern& node, std::uint32_t parameter,
                                  Subject base) const {
  base.is_value = true;
  if (node.op == no_index || parameter >= draft_.operators[node.op].parameters.count) return base;
  const OperatorDeclaration& op = draft_.operators[node.op];
  base.is_axis = draft_.parameters[op.parameters.first + parameter].is_axis;
  base.is_value = parameter < op.input_count;
  base.depth -= base.is_value ? 0 : 1;
  for (const OperatorVersion& version : part(draft_.versions, op.versions)) {
    const Placement& place = draft_.placements[version.placements.first + parameter];
    base.is_constant |= place.kind != Placement::Kind::input || place.default_value != no_index;
  }
  return base;
}

void Emitter::match_inputs(const Pattern& pattern, const Subject& base, bool is_exact) {
  const NodePattern& node = graph_.nodes[pattern.value];
  const auto inputs = graph_[pattern.children];
  const auto input_at = [&](std::uint32_t position) {
    return operand(node, std::min(position, node.variadic_position), base);
  };
  if (node.commutes && !is_exact) {
    const Slot pair = new_slots(2);
    add(pattern, {Opcode::commute, 0, pair, base.context});
    for (std::uint32_t i = 0; i < 2; ++i) {
      Subject input = input_at(i);
      input.slot = pair + i;
      match(inputs[i], input);
    }
    return;
  }

  std::uint32_t position = 0;
  for (; position < inputs.size() && graph_[inputs[position]].kind != PatternKind::star;
       ++position) {
    const bool is_parameter = node.op != no_index && position < node.variadic_position;
    load_and_match(
        inputs[position],
        {is_parameter ? Opcode::parameter : Opcode::input, 0, no_index, base.context, position},
        input_at(position));
  }
  if (position == inputs.size()) return;

  Subject member = base;
  member.is_value = true;
  member.may_be_none = position < node.variadic_position;
  const Instruction rest{Opcode::inputs, 0, no_index, base.context, position};
  if (position + 1 == inputs.size()) return match_star(graph_[inputs[position]], rest, member);
  Instruction load = rest;
  load.a = new_slots();
  add(pattern, load);
  match_items(pattern, inputs.subspan(position), load.a, member);
}

void Emitter::match_with_results(const Pattern& results, Subject subject) {
  const Pattern* outer = std::exchange(subject.results, &results);
  const std::uint32_t start = here();
  match(graph_.child(results), subject);
  const bool has_node =
      std::any_of(draft_.code.begin() + start, draft_.code.end(),
                  [](const Instruction& each) { return each.opcode == Opcode::results; });
  if (!has_node) error(graph_[graph_.child(results)], "only a node pattern has outputs to name");
  if (outer != nullptr) error(*outer, "the outputs of this node are named twice");
}

void Emitter::match_results(const Pattern& results, Slot node, const Subject& subject) {
  const auto names = graph_[results.children].subspan(1);
  const bool is_open = std::any_of(names.begin(), names.end(), [&](PatternId name) {
    return graph_[name].kind == PatternKind::star;
  });
  const Slot list = new_slots();
  add(results, {Opcode::results, is_open ? std::uint8_t{0} : flag::fit, list, node,
                is_open ? no_index : sema::next_index(names)});
  match_items(results, names, list,
              {.depth = subject.depth, .is_value = true, .is_shared = subject.is_shared});
}

}  // namespace graft::compile
