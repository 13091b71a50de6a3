#include "program/pattern_graph.hpp"
#include "program/program.hpp"

namespace graft {

bool is_wrapper(PatternKind kind) {
  using enum PatternKind;
  return kind == argument || kind == results || kind == shared || kind == exact || kind == guarded;
}

PatternGraph::PatternGraph(const Program& program)
    : patterns(program.patterns.begin(), program.patterns.end()),
      nodes(program.node_patterns.begin(), program.node_patterns.end()),
      operands(program.named_operands.begin(), program.named_operands.end()),
      clauses(program.clauses.begin(), program.clauses.end()),
      reads(program.reads.begin(), program.reads.end()),
      writes(program.writes.begin(), program.writes.end()),
      routines(program.routines.begin(), program.routines.end()),
      indices(program.pattern_indices.begin(), program.pattern_indices.end()) {}

Slot PatternGraph::head_variable(PatternId id) const {
  using enum PatternKind;
  for (;; id = child(patterns[id])) {
    const PatternKind kind = patterns[id].kind;
    if (kind == variable || kind == argument) return patterns[id].value;
    if (kind != all_of && kind != optional && kind != guarded && kind != shared) return no_index;
  }
}

std::uint32_t PatternGraph::head_operator(PatternId id) const {
  const Pattern& pattern = patterns[id];
  if (pattern.kind == PatternKind::node) return nodes[pattern.value].op;
  if (is_wrapper(pattern.kind)) return head_operator(child(pattern));
  if (pattern.kind != PatternKind::all_of) return no_index;
  for (const PatternId each : (*this)[pattern.children]) {
    if (const std::uint32_t op = head_operator(each); op != no_index) return op;
  }
  return no_index;
}

PatternId PatternGraph::head_results(PatternId id) const {
  const Pattern& pattern = patterns[id];
  if (pattern.kind == PatternKind::results) return id;
  if (is_wrapper(pattern.kind)) return head_results(child(pattern));
  if (pattern.kind != PatternKind::all_of) return no_index;
  for (const PatternId each : (*this)[pattern.children]) {
    if (const PatternId found = head_results(each); found != no_index) return found;
  }
  return no_index;
}

bool PatternGraph::is_unnamed(PatternId item) const {
  const Pattern& pattern = patterns[item];
  return pattern.kind == PatternKind::any ||
         (pattern.kind == PatternKind::star && is_unnamed(child(pattern)));
}

}  // namespace graft
