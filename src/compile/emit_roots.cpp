// Later roots, which are found through the users of a value that they share with earlier ones.
#include <algorithm>
#include <tuple>

#include "compile/emitter.hpp"

namespace graft::compile {

std::uint32_t Emitter::named_results(PatternId root) const {
  const Pattern& pattern = graph_[root];
  const auto children = graph_[pattern.children];
  std::uint32_t named = pattern.kind == PatternKind::alternatives ? ~0U : 0;
  if (pattern.kind == PatternKind::results) {
    for (std::uint32_t i = 1; i < children.size(); ++i) {
      if (graph_.is_unnamed(children[i])) continue;
      const std::uint32_t bits = graph_[children[i]].kind == PatternKind::star ? ~0U : 1U;
      named |= bits << std::min(i - 1, 31U);
    }
  } else if (pattern.kind == PatternKind::alternatives) {
    for (const PatternId child : children) named &= named_results(child);
  } else if (pattern.kind == PatternKind::all_of) {
    for (const PatternId child : children) named = std::max(named, named_results(child));
  } else if (is_wrapper(pattern.kind)) {
    named = named_results(children[0]);
  }
  return std::max(named, 1U);
}

void Emitter::match_later_root(PatternId root) {
  const Pattern& pattern = graph_[root];
  const bool is_run = pattern.kind == PatternKind::star;
  const PatternId id = is_run ? graph_[pattern.children].back() : root;
  std::vector<Anchor> anchors;
  find_anchors(id, 0, false, anchors);
  // A constant may have a great many users, and an equal one may stand in for it.
  const auto best =
      std::min_element(anchors.begin(), anchors.end(), [](const auto& a, const auto& b) {
        return std::tie(a.is_constant, a.farthest) < std::tie(b.is_constant, b.farthest);
      });
  Instruction search{is_run ? Opcode::sibling : Opcode::climb};
  if (best == anchors.end()) {
    error(pattern, "this root shares no variable with an earlier root",
          "it is found through the users of a value that both have as an input, a fixed number of "
          "nodes away");
  } else {
    search = {search.opcode, 0, no_index, best->variable, best->nearest, best->farthest};
  }
  if (!is_run) {
    search.a = new_slots();
    add(pattern, search);
    add(pattern, {Opcode::root, 0, no_index, search.a});
    return match(id, {.slot = search.a, .is_value = true, .is_root = true});
  }
  // A candidate that matches joins the run in the first way that it does, and any other is passed.
  const Loop loop = begin_loop(pattern);
  const Slot mark = new_slots(2);
  search.a = loop.member;
  const std::uint32_t top = add(pattern, search);
  const std::uint32_t exit = add(pattern, {Opcode::jump_if_none, 0, no_index, loop.member});
  add(pattern, {Opcode::attempt, 0, mark, no_index, top});
  add(pattern, {Opcode::root, 0, no_index, loop.member});
  match_member(pattern, {.slot = loop.member, .is_value = true, .is_root = true});
  add(pattern, {Opcode::commit, 0, no_index, mark});
  end_loop(pattern, loop, top, exit);
}

// Adds the bound variables that every match of the pattern reaches through inputs alone.
void Emitter::find_anchors(PatternId id, std::uint32_t depth, bool is_constant,
                           std::vector<Anchor>& anchors) const {
  const Pattern& pattern = graph_[id];
  const auto children = graph_[pattern.children];
  switch (pattern.kind) {
    case PatternKind::variable:
    case PatternKind::argument: {
      const VariableFacts& facts = variables_[pattern.value];
      if (facts.state == State::bound && facts.is_value) {
        anchors.push_back({pattern.value, depth, depth, is_constant || facts.is_constant});
      }
      if (!children.empty() && facts.state == State::unbound) {
        find_anchors(children[0], depth, is_constant, anchors);
      }
      return;
    }
    case PatternKind::node: {
      const NodePattern& node = graph_.nodes[pattern.value];
      const auto visit = [&](PatternId input, std::uint32_t parameter) {
        const Subject place = operand(node, parameter, {.depth = 1});
        if (place.is_value) find_anchors(input, depth + 1, place.is_constant, anchors);
      };
      for (std::uint32_t i = 0; i < children.size(); ++i) {
        visit(children[i], std::min(i, node.variadic_position));
      }
      if (node.op == no_index) return;
      for (const NamedOperand& given : part(graph_.operands, node.named)) {
        visit(given.pattern, given.parameter);
      }
      return;
    }
    case PatternKind::results:
      // A root is found from any of its results.
      for (const PatternId child : children.first(depth == 0 ? children.size() : 1)) {
        find_anchors(child, depth, is_constant, anchors);
      }
      return;
    case PatternKind::all_of:
      for (const PatternId child : children)
        is_constant |= graph_[child].kind == PatternKind::constant;
      for (const PatternId child : children) find_anchors(child, depth, is_constant, anchors);
      return;
    case PatternKind::alternatives: {
      std::vector<Anchor> common, own;
      for (const PatternId& child : children) {
        own.clear();
        find_anchors(child, depth, is_constant, own);
        std::sort(own.begin(), own.end(), [](const Anchor& a, const Anchor& b) {
          return std::tie(a.variable, a.farthest) < std::tie(b.variable, b.farthest);
        });
        if (&child == &children.front()) common = own;
        std::size_t kept = 0;
        for (const Anchor& anchor : common) {
          const auto found = std::partition_point(own.begin(), own.end(), [&](const Anchor& other) {
            return other.variable < anchor.variable;
          });
          if (found == own.end() || found->variable != anchor.variable) continue;
          common[kept++] = {anchor.variable, std::min(anchor.nearest, found->nearest),
                            std::max(anchor.farthest, found->farthest),
                            anchor.is_constant || found->is_constant};
        }
        common.resize(kept);
      }
      anchors.insert(anchors.end(), common.begin(), common.end());
      return;
    }
    default:
      if (is_wrapper(pattern.kind)) find_anchors(children[0], depth, is_constant, anchors);
  }
}

}  // namespace graft::compile
