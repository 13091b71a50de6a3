#include "compile/probes.hpp"
#include "sema/compilation.hpp"

#include <algorithm>
#include <array>
#include <limits>
#include <tuple>
#include <utility>
#include <vector>

#include <boost/container/small_vector.hpp>

namespace graft::compile {
namespace {

constexpr std::size_t most_probes = 6;
// Leaving a condition out is always safe, so a huge pattern is only partly looked at.
constexpr std::size_t most_steps = 20'000;
constexpr std::size_t most_conditions = 64;

/// The value at `path` has one of `keys`.
struct Condition {
  std::uint8_t depth = 0;
  std::array<std::uint8_t, Probe::max_depth> path{};
  std::vector<std::uint32_t> keys;

  auto place() const { return std::tie(depth, path); }
  bool allows(std::uint32_t key) const { return std::count(keys.begin(), keys.end(), key) > 0; }
};
using Conditions = boost::container::small_vector<Condition, 4>;

Condition* find_place(Conditions& conditions, const Condition& wanted) {
  for (Condition& condition : conditions) {
    if (condition.place() == wanted.place()) return &condition;
  }
  return nullptr;
}

// Both hold, so for one place either will do; an operator says more than "a constant".
void require(Conditions& conditions, Condition more) {
  Condition* known = find_place(conditions, more);
  if (known == nullptr) {
    if (conditions.size() < most_conditions || more.depth == 0)
      conditions.push_back(std::move(more));
  } else if (known->allows(Probe::constant_key) && !more.allows(Probe::constant_key)) {
    known->keys = std::move(more.keys);
  }
}

// Leaves in `first` what holds whichever of the two is met.
void widen(Conditions& first, Conditions second) {
  Conditions common;
  for (Condition& condition : first) {
    const Condition* other = find_place(second, condition);
    if (other == nullptr) continue;
    for (const std::uint32_t key : other->keys) {
      if (!condition.allows(key)) condition.keys.push_back(key);
    }
    common.push_back(std::move(condition));
  }
  first = std::move(common);
}

class Collector {
 public:
  Collector(const ProgramDraft& draft, const PatternGraph& graph) : draft_(draft), graph_(graph) {}

  /// Takes the `where v is P` among `clauses` to hold from here on.
  void assume(Slice clauses) {
    for (const std::uint32_t index : graph_[clauses]) {
      const Clause& clause = graph_.clauses[index];
      if (clause.kind != Clause::Kind::match || assumed_.size() >= most_conditions) continue;
      const Expr& subject = draft_.expressions[clause.expression];
      if (subject.kind == ExprKind::slot) assumed_.push_back({subject.a, clause.pattern});
    }
  }

  /// Adds the conditions on a value that matches, and on `levels` of inputs above it.
  void collect(PatternId id, std::uint32_t levels, Conditions& out) {
    if (++steps_ > most_steps || depth_ > deepest) return;
    ++depth_;
    visit(graph_[id], levels, out);
    --depth_;
  }

 private:
  static constexpr int deepest = 200;
  struct Assumption {
    Slot variable;
    PatternId pattern;
  };

  void visit(const Pattern& pattern, std::uint32_t levels, Conditions& out) {
    const auto children = graph_[pattern.children];
    switch (pattern.kind) {
      case PatternKind::literal:
      case PatternKind::scalar:
      case PatternKind::splat:
      case PatternKind::constant:
        return require(out, {.keys = {Probe::constant_key}});
      case PatternKind::node:
        return visit_node(pattern, levels, out);
      case PatternKind::all_of:
        for (const PatternId child : children) collect(child, levels, out);
        return;
      case PatternKind::alternatives: {
        Conditions common;
        collect(children[0], levels, common);
        for (std::size_t i = 1; i < children.size() && !common.empty(); ++i) {
          Conditions own;
          collect(children[i], levels, own);
          widen(common, std::move(own));
        }
        for (Condition& condition : common) require(out, std::move(condition));
        return;
      }
      case PatternKind::variable:
      case PatternKind::argument:
        for (std::size_t i = 0; i < assumed_.size(); ++i) {
          if (assumed_[i].variable != pattern.value) continue;
          assumed_[i].variable = no_index;  // P may mention v again
          collect(assumed_[i].pattern, levels, out);
          assumed_[i].variable = pattern.value;
        }
        break;
      default:
        break;
    }
    if (!is_wrapper(pattern.kind)) return;
    const std::size_t outer = assumed_.size();
    assume(pattern.clauses);
    collect(children[0], levels, out);
    assumed_.resize(outer);
  }

  void visit_node(const Pattern& pattern, std::uint32_t levels, Conditions& out) {
    const NodePattern& node = graph_.nodes[pattern.value];
    if (node.op != no_index) require(out, {.keys = {node.op}});
    if (levels == 0) return;
    const auto inputs = graph_[pattern.children];
    add_unplaced(node, inputs, out);
    if (node.op == no_index) return;
    const auto of = [&](PatternId input) {
      Conditions conditions;
      collect(input, levels - 1, conditions);
      return conditions;
    };
    if (node.commutes) {
      const Conditions first = of(inputs[0]), second = of(inputs[1]);
      Conditions straight, swapped;
      add_input(node, 0, first, straight);
      add_input(node, 1, second, straight);
      add_input(node, 0, second, swapped);
      add_input(node, 1, first, swapped);
      widen(straight, std::move(swapped));
      for (Condition& condition : straight) require(out, std::move(condition));
      return;
    }
    for (std::uint32_t i = 0; i < inputs.size() && graph_[inputs[i]].kind != PatternKind::star;
         ++i) {
      add_input(node, i, of(inputs[i]), out);
    }
    const std::uint32_t fixed =
        std::min(draft_.operators[node.op].input_count, node.variadic_position);
    for (const NamedOperand& given : part(graph_.operands, node.named)) {
      if (given.parameter < fixed) add_input(node, given.parameter, of(given.pattern), out);
    }
  }

  // Inputs after a star, or of an operator that may commute, have no fixed position.
  void add_unplaced(const NodePattern& node, std::span<const std::uint32_t> inputs,
                    Conditions& out) {
    bool is_placed = node.op != no_index;
    for (const PatternId input : inputs) {
      const bool is_star = graph_[input].kind == PatternKind::star;
      is_placed &= !is_star;
      const auto members = graph_[graph_[input].children];
      if (is_placed || (is_star && (inputs.size() > 1 || members.size() < 2))) continue;
      Conditions inner;
      collect(is_star ? members[1] : input, 0, inner);
      for (Condition& condition : inner) {
        // A default or an attribute may stand for a constant that is no input.
        if (!is_star && condition.allows(Probe::constant_key)) continue;
        require(out,
                {1, {is_star ? Probe::every_input : Probe::some_input}, std::move(condition.keys)});
      }
    }
  }

  void add_input(const NodePattern& node, std::uint32_t position, const Conditions& inner,
                 Conditions& out) const {
    if (position >= Probe::every_input) return;
    for (const Condition& condition : inner) {
      if (condition.depth == 0 && condition.allows(Probe::constant_key) &&
          may_be_implied(node.op, std::min(position, node.variadic_position))) {
        continue;
      }
      Condition above{static_cast<std::uint8_t>(condition.depth + 1),
                      {static_cast<std::uint8_t>(position)},
                      condition.keys};
      std::copy_n(condition.path.begin(), condition.depth, above.path.begin() + 1);
      require(out, std::move(above));
    }
  }

  // Whether a default or an attribute can stand where the graph has no input.
  bool may_be_implied(std::uint32_t op, std::uint32_t parameter) const {
    const auto versions = part(draft_.versions, draft_.operators[op].versions);
    return std::any_of(versions.begin(), versions.end(), [&](const OperatorVersion& version) {
      if (parameter >= version.placements.count) return true;
      const Placement& place = draft_.placements[version.placements.first + parameter];
      return place.kind != Placement::Kind::input || place.default_value != no_index;
    });
  }

  const ProgramDraft& draft_;
  const PatternGraph& graph_;
  boost::container::small_vector<Assumption, 8> assumed_;
  std::size_t steps_ = 0;
  int depth_ = 0;
};

}  // namespace

void add_probes(ProgramDraft& draft, const PatternGraph& graph, const RuleGraph& source,
                Rule& rule) {
  rule.needs_default = std::ranges::any_of(graph[source.clauses], [&](std::uint32_t index) {
    const Clause& clause = graph.clauses[index];
    if (clause.kind != Clause::Kind::check) return false;
    const Expr& guard = draft.expressions[clause.expression];
    return guard.kind == ExprKind::call_builtin && Builtin{guard.code} == Builtin::has_default;
  });
  Collector collector(draft, graph);
  collector.assume(source.clauses);
  Conditions conditions;
  collector.collect(graph[source.roots][0], Probe::max_depth, conditions);
  std::sort(conditions.begin(), conditions.end(),
            [](const Condition& a, const Condition& b) { return a.place() < b.place(); });

  rule.probes.first = sema::next_index(draft.probes);
  for (Condition& condition : conditions) {
    if (condition.depth == 0) {
      if (condition.allows(Probe::constant_key)) continue;
      rule.root_operators = sema::add_all(draft.indices, condition.keys);
      continue;
    }
    const auto is_constant = [&](std::uint32_t op) {
      return part(draft.versions, draft.operators[op].versions).back().constant;
    };
    if (!condition.allows(Probe::constant_key) &&
        std::any_of(condition.keys.begin(), condition.keys.end(), is_constant)) {
      condition.keys.push_back(Probe::constant_key);
    }
    Probe probe{.depth = condition.depth, .keys = sema::add_all(draft.indices, condition.keys)};
    std::copy(condition.path.begin(), condition.path.end(), probe.path);
    draft.probes.push_back(probe);
    if (++rule.probes.count == most_probes) break;
  }
}

}  // namespace graft::compile
