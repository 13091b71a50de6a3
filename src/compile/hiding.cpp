// The test is cautious: it may miss a hidden rule, and tries never to blame one that can fire.
#include "compile/hiding.hpp"

#include <algorithm>
#include <vector>

#include <fmt/format.h>

#include "base/limits.hpp"

namespace graft::compile {
namespace {

// These keep the search linear in the number of rules.
constexpr std::size_t most_rivals = 128;
constexpr int most_steps = 200;
constexpr std::size_t most_rules = 100'000;

class Comparison {
 public:
  Comparison(const sema::Compilation& compilation, const PatternGraph& graph)
      : compilation_(compilation), graph_(graph) {}

  /// Whether `general` matches wherever `specific` does.
  bool includes(PatternId general, PatternId specific) {
    steps_ = 0;
    seen_.clear();
    return covers(general, specific);
  }

 private:
  bool covers(PatternId general_id, PatternId specific_id) {
    const Pattern &general = graph_[general_id], &specific = graph_[specific_id];
    if (++steps_ > most_steps || specific.accepts_absence) return false;
    const std::size_t seen = seen_.size();
    const auto attempt = [&](PatternId a, PatternId b) {
      seen_.resize(seen);
      return covers(a, b);
    };
    const auto own = graph_[general.children], theirs = graph_[specific.children];
    switch (general.kind) {
      case PatternKind::any:
        return true;
      case PatternKind::variable:
        return covers_by_name(general.value, graph_.head_variable(specific_id));
      case PatternKind::all_of:
        return std::all_of(own.begin(), own.end(),
                           [&](PatternId each) { return covers(each, specific_id); });
      case PatternKind::alternatives:
        if (specific.kind == PatternKind::alternatives) break;
        return std::any_of(own.begin(), own.end(),
                           [&](PatternId each) { return attempt(each, specific_id); });
      default:
        break;
    }
    switch (specific.kind) {
      case PatternKind::alternatives:
        return std::all_of(theirs.begin(), theirs.end(),
                           [&](PatternId each) { return covers(general_id, each); });
      case PatternKind::all_of:
        return std::any_of(theirs.begin(), theirs.end(),
                           [&](PatternId each) { return attempt(general_id, each); });
      case PatternKind::guarded:
      case PatternKind::argument:
      case PatternKind::exact:
        return covers(general_id, theirs[0]);
      case PatternKind::node:
        return general.kind == PatternKind::node && covers_node(general, specific);
      case PatternKind::literal:
        return general.kind == PatternKind::literal &&
               compilation_.text(general.range) == compilation_.text(specific.range) &&
               general.frame == no_index && specific.frame == no_index;
      case PatternKind::constant:
        return general.kind == PatternKind::constant;
      default:
        return false;
    }
  }

  bool covers_by_name(Slot variable, Slot theirs) {
    for (const auto& [own, other] : seen_) {
      if (own == variable) return other != no_index && other == theirs;
    }
    seen_.emplace_back(variable, theirs);
    return true;
  }

  bool covers_node(const Pattern& general, const Pattern& specific) {
    const NodePattern &own = graph_.nodes[general.value], &theirs = graph_.nodes[specific.value];
    if (own.op != theirs.op || own.op == no_index) return false;
    if (general.children.count != specific.children.count) return false;
    const bool is_open = own.other_attributes != no_index;
    if (!is_open && (own.parameters != theirs.parameters || theirs.other_attributes != no_index)) {
      return false;
    }
    // A second `**attrs` of one name asks for equal attributes, which nothing here proves.
    const Slot rest = is_open ? graph_.head_variable(own.other_attributes) : no_index;
    if (rest != no_index && !covers_by_name(rest, no_index)) return false;
    const auto others = part(graph_.operands, theirs.named);
    std::uint32_t named_inputs = 0;
    for (const NamedOperand& other : others) {
      named_inputs += other.parameter < compilation_.draft.operators[own.op].input_count ? 1 : 0;
    }
    if (is_open && named_inputs > 0) return false;
    for (const NamedOperand& given : part(graph_.operands, own.named)) {
      const auto other = std::find_if(others.begin(), others.end(), [&](const auto& operand) {
        return operand.parameter == given.parameter;
      });
      if (other == others.end() || !covers(given.pattern, other->pattern)) return false;
    }
    const std::size_t seen = seen_.size();
    const auto in_order = [&](std::uint32_t flip) {
      seen_.resize(seen);
      for (std::uint32_t i = 0; i < general.children.count; ++i) {
        const PatternId input = graph_.child(specific, i ^ flip);
        if (graph_[input].kind == PatternKind::star) return false;
        if (!covers(graph_.child(general, i), input)) return false;
      }
      return true;
    };
    return in_order(0) || (own.commutes && in_order(1));
  }

  const sema::Compilation& compilation_;
  const PatternGraph& graph_;
  std::vector<std::pair<Slot, Slot>> seen_;
  int steps_ = 0;
};

std::int32_t first_opset(const ProgramDraft& draft, std::uint32_t op) {
  return draft.versions[draft.operators[op].versions.first].since;
}

// A later rule may be the fallback for unknown facts, or for an opset that lacks an operator.
bool always_builds(const ProgramDraft& draft, ExprId id, std::int32_t opset) {
  if (id == no_index) return true;
  const Expr& expression = draft.expressions[id];
  switch (expression.kind) {
    case ExprKind::literal:
    case ExprKind::slot:
      return true;
    case ExprKind::negate:
    case ExprKind::binary:
      return always_builds(draft, expression.a, opset) && always_builds(draft, expression.b, opset);
    case ExprKind::call_operator:
      if (first_opset(draft, expression.a) > opset) return false;
      [[fallthrough]];
    case ExprKind::list: {
      const auto items = part(draft.arguments, expression.items);
      return std::all_of(items.begin(), items.end(), [&](const CallArgument& item) {
        return always_builds(draft, item.value, opset);
      });
    }
    default:
      return false;
  }
}

// Its one clause is the rewrite.
bool always_fires(const ProgramDraft& draft, const RuleGraph& source, std::uint32_t op) {
  return source.roots.count == 1 && source.clauses.count == 1 && source.rewrites.count == 1 &&
         always_builds(draft, draft.indices[source.rewrites.first], first_opset(draft, op));
}

}  // namespace

void warn_of_hidden_rules(sema::Compilation& compilation, const PatternGraph& graph,
                          std::span<const sema::Module* const> modules) {
  const ProgramDraft& draft = compilation.draft;
  Comparison comparison(compilation, graph);
  boost::unordered_flat_map<std::uint32_t, std::vector<std::uint32_t>> rivals;
  const auto root_of = [&](std::uint32_t rule) { return graph[draft.rules[rule].source.roots][0]; };
  std::size_t warnings = 0, examined = 0;
  for (const Stage& stage : draft.stages) {
    rivals.clear();
    for (const std::uint32_t index : part(draft.indices, stage.rules)) {
      if (++examined > most_rules) return;
      const Rule& rule = draft.rules[index];
      const auto operators = part(draft.indices, rule.root_operators);
      if (operators.empty()) continue;
      const std::vector<std::uint32_t>& earlier = rivals[operators[0]];
      // Overriding a built-in rule is deliberate.
      const bool may_warn = !modules[index]->is_builtin && rule.root_count == 1;
      const auto hider =
          !may_warn ? earlier.end()
                    : std::find_if(earlier.begin(), earlier.end(), [&](std::uint32_t other) {
                        return comparison.includes(root_of(other), root_of(index));
                      });
      if (hider != earlier.end()) {
        if (warnings++ > limits::reported_errors) return;
        const Rule& first = draft.rules[*hider];
        compilation.warn(
            rule.range,
            fmt::format("the rule '{}' is hidden by '{}'", compilation.text(rule.name),
                        compilation.text(first.name)),
            "move it up, or give it a higher priority",
            {compilation.note(first.range,
                              "this rule is tried first, and matches wherever it does")});
        continue;
      }
      for (const std::uint32_t op : operators) {
        std::vector<std::uint32_t>& list = rivals[op];
        if (list.size() < most_rivals && always_fires(draft, rule.source, op)) {
          list.push_back(index);
        }
      }
    }
  }
}

}  // namespace graft::compile
