// Runs packs as `apply` would, and surveys the graph before and after each stage that has the rule.
// At the end of a stage the rule has had every chance, so what stops it then is final. The survey
// at the start covers the nodes that other rules take away.
#include <algorithm>
#include <set>

#include <graft/query.hpp>
#include <graft/rewrite.hpp>

#include "base/text.hpp"
#include "explain/lookup.hpp"
#include "explain/survey.hpp"
#include "provenance/words.hpp"

namespace graft {
namespace {

/// A rule in one stage of one pack.
struct Turn {
  std::size_t pack, stage;
  const Rule* rule;
};

[[noreturn]] void fail_no_rule(std::span<const Pack> packs, std::string_view name) {
  std::vector<std::string_view> names;
  std::vector<std::string> searched;
  for (const Pack& pack : packs) {
    searched.push_back(printable(pack.name()));
    for (const Rule& rule : pack.program().rules) names.push_back(pack.program()[rule.name]);
  }
  std::string hint = near_names(name, names);
  if (hint.empty() && !packs.empty()) {
    hint = fmt::format("looked in {}; give its own pack too", listed(searched, "and"));
  }
  throw Error(Diagnostic{.message = fmt::format("the packs have no rule `{}`", name),
                         .label = std::move(hint)});
}

std::vector<Turn> turns_of(std::span<const Pack> packs, std::string_view name) {
  std::vector<Turn> turns;
  std::set<std::string> meanings;
  for (std::size_t pack = 0; pack < packs.size(); ++pack) {
    const Program& program = packs[pack].program();
    for (std::size_t stage = 0; stage < program.stages.size(); ++stage) {
      for (const std::uint32_t index : part(program.indices, program.stages[stage].rules)) {
        const Rule& rule = program.rules[index];
        if (!name.ends_with(program[rule.name])) continue;
        const std::string full = full_name({program[rule.pack], program[rule.name]});
        if (name != program[rule.name] && name != full) continue;
        meanings.insert(ticked(full));
        turns.push_back({pack, stage, &rule});
      }
    }
  }
  if (turns.empty()) fail_no_rule(packs, name);
  if (meanings.size() > 1) {
    throw Error(Diagnostic{
        .message = fmt::format("several rules are named `{}`", name),
        .label = "write " + listed(std::vector(meanings.begin(), meanings.end()), "or")});
  }
  return turns;
}

// Erased nodes count too.
std::size_t count_roots(const Program& program, const Rule& rule, const Graph& graph) {
  const auto roots = part(program.indices, rule.root_operators);
  std::vector<bool> is_root(graph.op_count());
  for (std::uint32_t op = 0; op < graph.op_count(); ++op) {
    const OpName name = graph.op_name(OpId{op});
    const auto index = program.find_operator(name.domain, name.name);
    is_root[op] = index && std::find(roots.begin(), roots.end(), *index) != roots.end();
  }
  std::size_t count = 0;
  for (std::uint32_t id = 0; id < graph.node_count(); ++id) {
    const OpId op = graph[NodeId{id}].op;
    if (op != OpId::none && is_root[index_of(op)]) ++count;
  }
  return count;
}

std::string no_roots_note(const Program& program, const Rule& rule, std::size_t removed) {
  const std::string roots = root_operators(program, rule);
  if (roots.empty()) return "The graph has no nodes.";
  if (removed == 0) return fmt::format("Its root is {}, and the graph has no such node.", roots);
  return fmt::format("Its root is {}. Other rules removed {} of that kind, and left none.", roots,
                     counted(removed, "node"));
}

class Explainer final : Observer {
 public:
  Explainer(std::span<const Pack> packs, std::string_view rule, Host& host,
            const ExplainOptions& options)
      : packs_(packs),
        turns_(turns_of(packs, rule)),
        program_(packs[turns_[0].pack].program()),
        rule_(*turns_[0].rule),
        host_(host),
        options_(options) {
    result_.rule = program_[rule_.name];
    result_.location = program_.locate(rule_.range);
  }

  Explanation run() {
    const std::vector<std::string> names =
        options_.at ? names_in(host_) : std::vector<std::string>();
    look_for_focus();
    for (const Turn& turn : turns_) take(turn);
    if (options_.at && !has_found_focus_) fail_no_node(*options_.at, names);

    for (auto entry = findings_.begin(); entry != findings_.end();) {
      entry = settle(entry->first, entry->second) ? std::next(entry) : findings_.erase(entry);
    }
    add_misses(findings_, options_, result_);
    if (!options_.at && result_.fired.empty() && findings_.empty()) {
      result_.notes.push_back(
          no_roots_note(program_, rule_, count_roots(program_, rule_, host_.graph())));
    }
    return std::move(result_);
  }

 private:
  /// Its views are of the packs.
  struct Removal {
    Rewrite by;
    NodeId root;
    std::uint64_t order;
    std::string title;  // only for a node that a survey saw
  };

  void take(const Turn& turn) {
    for (; pack_ < turn.pack; ++pack_, stage_ = 0) run_until(std::nullopt);
    run_until(turn.stage);
    if (&turn == turns_.data()) note_stage(turn);
    look_for_focus();
    survey(packs_[pack_], *turn.rule, host_, focus_, options_, findings_);
    const std::uint64_t before = rewrites_;
    run_until(turn.stage + 1);
    if (rewrites_ == before) return;
    look_for_focus();
    survey(packs_[pack_], *turn.rule, host_, focus_, options_, findings_);
  }

  void run_until(std::optional<std::size_t> stage) {
    if (stage && *stage <= stage_) return;
    RunOptions options{.disabled = options_.disabled,
                       .cancel = options_.cancel,
                       .may_touch = options_.may_touch,
                       .target = options_.target,
                       .outlines = false};
    options.first_stage = stage_;
    options.stage_limit = stage;
    options.observers = {this};
    apply(packs_[pack_], host_, options);
    check_cancel(options_.cancel);
    stage_ = stage.value_or(0);
  }

  void note_stage(const Turn& turn) {
    if (rewrites_ == 0) return;
    const std::string_view stage = program_[program_.stages[turn.stage].name];
    result_.notes.insert(
        result_.notes.begin(),
        fmt::format("It runs in {}{}, which starts after {}.",
                    stage.empty() ? "the pack " : fmt::format("the stage '{}' of ", stage),
                    printable(packs_[turn.pack].name()), counted(rewrites_, "rewrite")));
  }

  // The name may be one that a rewrite gives.
  void look_for_focus() {
    if (!options_.at || has_found_focus_) return;
    focus_ = node_named(host_, *options_.at);
    has_found_focus_ = focus_ != NodeId::none;
  }

  bool is_own(const Rewrite& rewrite) const {
    return rewrite.rule == program_[rule_.name] && rewrite.pack == program_[rule_.pack];
  }

  bool allow(const Rewrite& rewrite) override {
    ++rewrites_;
    if (!is_own(rewrite)) return true;
    const auto& sources = rewrite.sources;
    const bool has_focus = std::find(sources.begin(), sources.end(), focus_) != sources.end();
    if (!options_.at || has_focus || findings_.contains(sources.front())) {
      result_.fired.push_back(host_.node_name(sources.front()));
    }
    findings_.erase(sources.front());
    return true;
  }

  void value_replaced(const Rewrite& /*rewrite*/, ValueId from, ValueId to) override {
    const NodeId old_node = host_.graph()[from].producer;
    if (old_node != NodeId::none) successors_.try_emplace(old_node, host_.graph()[to].producer);
  }

  void node_erased(const Rewrite& rewrite, NodeId node) override {
    const NodeId root = rewrite.sources.empty() ? NodeId::none : rewrite.sources.front();
    Rewrite by = rewrite;
    by.sources = {};
    removals_[node] = {by, root, rewrites_, findings_.empty() ? "" : node_title(host_, node)};
    if (node != focus_) return;
    const auto next = successors_.find(successors_.contains(node) ? node : root);
    const bool is_source =
        std::find(rewrite.sources.begin(), rewrite.sources.end(), node) != rewrite.sources.end();
    focus_ =
        is_source && !is_own(rewrite) && next != successors_.end() ? next->second : NodeId::none;
    if (is_own(rewrite) && is_source) return;
    result_.notes.push_back(fmt::format(
        "{} was removed by {}{}.", node_title(host_, node), printable(rewrite.rule),
        focus_ != NodeId::none ? ", and " + node_title(host_, focus_) + " took its place" : ""));
  }

  const Removal* first_removal(std::span<const NodeId> nodes) const {
    const Removal* first = nullptr;
    for (const NodeId node : nodes) {
      const auto found = removals_.find(node);
      if (found == removals_.end()) continue;
      if (first == nullptr || found->second.order < first->order) first = &found->second;
    }
    return first;
  }

  Reason taken_first(NodeId root, const Removal& removal) const {
    Reason reason{fmt::format("it matches, but {} takes {} first", printable(removal.by.rule),
                              removal.title)};
    for (const Pack& pack : packs_) {
      const Program& program = pack.program();
      for (const Rule& other : program.rules) {
        if (program[other.name] != removal.by.rule || program[other.pack] != removal.by.pack)
          continue;
        reason.location = program.locate(other.range);
        reason.message += removal.root != root
                              ? ", from another root: an earlier stage would get there before it"
                          : other.priority > rule_.priority
                              ? fmt::format(", since its priority is {} against {}", other.priority,
                                            rule_.priority)
                              : ", since it stands earlier: a higher `priority` would win";
        return reason;
      }
    }
    return reason;
  }

  // False if there is nothing to say of this node.
  bool settle(NodeId node, Finding& finding) const {
    const Removal* own = first_removal({&node, 1});
    if (own != nullptr && is_own(own->by)) return false;
    const bool matches = finding.attempt.matches;
    const Removal* taken = first_removal(matches ? finding.attempt.nodes : finding.earlier_match);
    if (taken != nullptr && !is_own(taken->by)) {
      finding.preempted = taken_first(node, *taken);
    } else if (matches && own != nullptr) {
      return false;
    } else if (matches) {
      const auto& disabled = options_.disabled;
      const bool is_disabled =
          std::find(disabled.begin(), disabled.end(), result_.rule) != disabled.end();
      finding.preempted = {
          is_disabled ? "it matches, but it is disabled" : "it matches only once its stage is over",
          result_.location};
    } else if (own != nullptr) {
      // What took its place speaks for it, if the rule was tried there.
      const auto next = successors_.find(node);
      const Removal* later =
          next != successors_.end() ? first_removal({&next->second, 1}) : nullptr;
      if (next != successors_.end() && findings_.contains(next->second)) return false;
      if (later != nullptr && is_own(later->by)) return false;
      finding.note = fmt::format("That is how the stage found it; {} then removed it.",
                                 printable(own->by.rule));
    }
    return true;
  }

  std::span<const Pack> packs_;
  std::vector<Turn> turns_;
  const Program& program_;
  const Rule& rule_;
  Host& host_;
  const ExplainOptions& options_;
  std::size_t pack_ = 0, stage_ = 0;  // what runs next
  std::uint64_t rewrites_ = 0;
  NodeId focus_ = NodeId::none;
  bool has_found_focus_ = false;
  Findings findings_;
  std::map<NodeId, Removal> removals_;
  std::map<NodeId, NodeId> successors_;  // none for a constant or an input
  Explanation result_;
};

}  // namespace

Explanation explain_by_rewriting(std::span<const Pack> packs, std::string_view rule, Host& scratch,
                                 const ExplainOptions& options) {
  return Explainer(packs, rule, scratch, options).run();
}

Explanation explain(const Query& query, Host& host, const ExplainOptions& options) {
  const Program& program = query.pack().program();
  const NodeId focus = options.at ? node_named(host, *options.at) : NodeId::none;
  if (options.at && focus == NodeId::none) fail_no_node(*options.at, names_in(host));
  Findings findings;
  survey(query.pack(), program.rules[0], host, focus, options, findings);
  Explanation explanation;
  if (findings.empty()) explanation.notes.push_back(no_roots_note(program, program.rules[0], 0));
  for (const auto& [node, finding] : findings) {
    if (finding.attempt.matches) explanation.fired.push_back(finding.name);
  }
  std::erase_if(findings, [](const auto& entry) { return entry.second.attempt.matches; });
  add_misses(findings, options, explanation);
  return explanation;
}

}  // namespace graft
