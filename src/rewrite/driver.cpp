// Runs a pack's stages, each until nothing fires.
#include <algorithm>
#include <chrono>
#include <graft/rewrite.hpp>

#include "base/activity.hpp"
#include "base/text.hpp"
#include "match/matcher.hpp"
#include "match/rule_index.hpp"
#include "rewrite/editor.hpp"
#include "rewrite/interface.hpp"
#include "rewrite/planner.hpp"
#include "rewrite/progress.hpp"
#include "rewrite/worklist.hpp"

namespace graft {
namespace {

class Driver final : MatchHandler {
 public:
  Driver(const Pack& pack, Host& host, const RunOptions& options)
      : options_(options),
        context_(pack, host),
        program_(context_.program),
        graph_(context_.graph),
        matcher_(context_),
        planner_(context_, options),
        editor_(context_, planner_, options.observers),
        progress_(context_),
        activity_("running " + printable(pack.name()), "rewrites"),
        has_warned_(program_.rules.size()),
        costs_(options.measures ? program_.rules.size() : 0) {
    context_.print = options.print;
  }

  RunResult run() {
    const std::size_t count =
        std::min(program_.stages.size(), options_.stage_limit.value_or(program_.stages.size()));
    const std::uint32_t first_new_node = graph_.node_count();
    try {
      activity_.run([&] {
        for (std::size_t i = options_.first_stage; i < count; ++i) run_stage(program_.stages[i]);
        if (options_.outlines) outline_functions(context_, first_new_node, options_.observers);
        if (options_.completes_types && context_.host.lacks_types()) context_.facts.complete();
      });
    } catch (...) {
      context_.roll_back();
      context_.host.finish();
      throw;
    }
    context_.host.finish();
    result_.rewrites = progress_.rewrites();
    result_.firings = progress_.firings();
    for (std::uint32_t rule = 0; rule < costs_.size(); ++rule) {
      costs_[rule].rule = progress_.name_of(rule);
      if (costs_[rule].attempts > 0) result_.costs.push_back(std::move(costs_[rule]));
    }
    return std::move(result_);
  }

 private:
  bool is_enabled(std::uint32_t cause) const {
    const auto& disabled = options_.disabled;
    return std::find(disabled.begin(), disabled.end(), progress_.name_of(cause)) == disabled.end();
  }
  bool is_on(bool asked, Service service) const {
    return asked && is_enabled(progress_.cause_of(service));
  }

  // Asked when a rewrite is ready, so that a run that ends exactly at its limit has finished.
  bool may_rewrite() {
    if (progress_.rewrites() == options_.max_rewrites) result_.stop = RunResult::Stop::max_rewrites;
    return !has_stopped();
  }
  bool has_stopped() {
    if (options_.cancel != nullptr && options_.cancel->load(std::memory_order_relaxed)) {
      result_.stop = RunResult::Stop::cancelled;
    }
    return result_.stop != RunResult::Stop::nothing_fires;
  }

  Rewrite rewrite_for(std::uint32_t cause) const {
    if (cause >= program_.rules.size()) return {context_.pack.name(), progress_.name_of(cause)};
    const Rule& rule = program_.rules[cause];
    return {program_[rule.pack], program_[rule.name],
            program_[program_.sources[rule.range.source].name], rule.line};
  }

  void run_stage(const Stage& stage) {
    if (has_stopped()) return;
    for (const std::uint32_t restatement : part(program_.indices, stage.restatements)) {
      restate(context_, program_.restatements[restatement], options_.observers);
      planner_.cycles().forget();
    }
    std::vector<std::uint32_t> enabled;
    for (const std::uint32_t rule : part(program_.indices, stage.rules)) {
      if (is_enabled(rule)) enabled.push_back(rule);
    }
    RuleIndex rules(context_, std::move(enabled));
    Duplicates duplicates(context_, planner_.ordering());
    duplicates_ = is_on(stage.duplicates, Service::duplicates) ? &duplicates : nullptr;
    const bool inlines = is_on(stage.inlining, Service::inlining);
    progress_.start_stage();

    std::vector<NodeId> nodes = all_nodes(context_.host);
    const bool removes_dead = is_on(stage.dead_nodes, Service::dead_nodes);
    if (removes_dead) remove_dead_nodes(nodes);
    if (removes_dead || duplicates_ != nullptr) tidy_constants(removes_dead);
    for (;; nodes = all_nodes(context_.host)) {
      context_.memo.clear();
      const std::uint64_t before = progress_.rewrites();
      for (std::uint64_t settled = before; !nodes.empty() && !has_stopped();
           settled = progress_.rewrites()) {
        settle(rules, std::move(nodes), inlines);
        nodes = std::exchange(refused_by_memo_, {});
        if (progress_.rewrites() == settled) break;
        context_.memo.forget_downward();
        std::sort(nodes.begin(), nodes.end());
        nodes.erase(std::unique(nodes.begin(), nodes.end()), nodes.end());
        std::erase_if(nodes, [this](NodeId node) { return !graph_.is_operation(node); });
      }
      if (has_stopped() || progress_.rewrites() == before || !context_.facts.start_over()) return;
    }
  }

  void settle(RuleIndex& rules, std::vector<NodeId> nodes, bool inlines) {
    Worklist worklist(graph_, rules, std::move(nodes));
    do {
      matcher_.forget_users();
      for (NodeId node = worklist.next(); node != NodeId::none; node = worklist.next()) {
        if (has_stopped()) return;
        if (!planner_.may_touch(node) || (options_.only_denied && planner_.is_allowed(node)))
          continue;
        context_.begin(graph_[node].region, node);
        const bool has_results = graph_[node].result_count > 0;
        const bool has_fired = (inlines && has_results && inline_body(node)) ||
                               (duplicates_ != nullptr && has_results && merge(node)) ||
                               try_rules(node, rules, worklist);
        if (has_fired) worklist.note(editor_.changes());
      }
    } while (worklist.start_round() || merge_late_constants(worklist));
  }

  // A constant that was made for an output, or outside a body, can have a twin that is older.
  bool merge_late_constants(Worklist& worklist) {
    if (duplicates_ == nullptr || progress_.rewrites() == tidied_at_) return false;
    tidy_constants(false, &worklist);
    return worklist.start_round();
  }

  void remove_dead_nodes(const std::vector<NodeId>& nodes) {
    const std::uint32_t cause = progress_.cause_of(Service::dead_nodes);
    for (auto node = nodes.rbegin(); node != nodes.rend(); ++node) {
      if (is_dead(graph_, *node) && planner_.may_touch(*node) && may_rewrite() &&
          editor_.remove_dead(rewrite_for(cause), *node)) {
        progress_.record(cause, *node, {});
      }
    }
  }

  void tidy_constants(bool removes_dead, Worklist* worklist = nullptr) {
    for (std::uint32_t region = 0; region < graph_.region_count(); ++region) {
      for (const ValueId constant : graph_[RegionId{region}].constants) {
        if (graph_[constant].life != Life::live) continue;
        const bool is_dead = removes_dead && graph_[constant].use_count == 0;
        const ValueId twin = is_dead                  ? ValueId::none
                             : duplicates_ != nullptr ? duplicates_->find_constant(constant)
                                                      : constant;
        if (twin == constant || (!is_dead && !context_.host.can_replace(constant, twin))) continue;
        const std::uint32_t cause =
            progress_.cause_of(is_dead ? Service::dead_nodes : Service::duplicates);
        if (may_rewrite() && editor_.remove_constant(rewrite_for(cause), constant, twin)) {
          progress_.record(cause, NodeId::none, {});
          if (worklist != nullptr) worklist->note(editor_.changes());
        }
      }
    }
    tidied_at_ = progress_.rewrites();
  }

  bool commit(std::uint32_t cause) {
    if (!may_rewrite() || !editor_.commit(rewrite_for(cause), planner_.plan(), duplicates_))
      return false;
    progress_.record(cause, context_.root, editor_.changes().created);
    activity_.advance(1);
    return true;
  }

  bool serve(Service service, NodeId node, std::span<const ValueId> results) {
    try {
      if (!planner_.plan_results(node, results) && commit(progress_.cause_of(service))) return true;
    } catch (const Refusal&) {
      // An Identity was needed, for a type that the model's Identity does not take.
    }
    context_.roll_back();
    return false;
  }

  bool inline_body(NodeId node) {
    const auto results = context_.host.inline_body(node);
    if (!results) context_.roll_back();
    if (!results || !serve(Service::inlining, node, *results)) return false;
    // A node that is sure to run proves more about its sizes than its draft did.
    std::vector<ValueId> refined;
    for (const NodeId inlined : editor_.changes().created) {
      if (graph_[inlined].life == Life::live) context_.facts.update(inlined, refined);
    }
    return true;
  }

  bool merge(NodeId node) {
    SmallVector<ValueId> results;
    if (graph_.constant(graph_.result(node)) != nullptr) {
      // Where the host has plain constants, a rule may yet turn this node into one.
      const bool stays = graph_[graph_[node].region].constants_are_nodes;
      results.push_back(duplicates_->find_constant(graph_.result(node), stays));
      if (results.front() == graph_.result(node)) results.clear();
    }
    if (results.empty()) {
      NodeId twin = duplicates_->find_node(node);
      if (twin == node) return false;
      if (graph_.is_ordered() && planner_.ordering().dominates(node, twin)) std::swap(node, twin);
      for (std::uint32_t i = 0; i < graph_[twin].result_count; ++i)
        results.push_back(graph_.result(twin, i));
    }
    // An output that would need an Identity gains nothing, and folding would undo it.
    for (std::uint32_t i = 0; i < results.size(); ++i) {
      if (!context_.host.can_replace(graph_.result(node, i), results[i])) return false;
    }
    return serve(Service::duplicates, node, view(results));
  }

  bool try_rules(NodeId node, RuleIndex& rules, Worklist& worklist) {
    const std::uint64_t downward_calls = context_.memo.downward_calls();
    for (const std::uint32_t index : rules.candidates(node)) {
      context_.begin(graph_[node].region, node);
      context_.watched.clear();
      planner_.start_rule();
      if (options_.measures ? fire_measured(index, node) : fire(index, node)) return true;
      context_.roll_back();
      for (const ValueId value : context_.watched) worklist.watch(value, node);
      if (matcher_.searched_users() || context_.reads_beyond_pattern)
        worklist.watch_everything(node);
    }
    if (context_.memo.downward_calls() != downward_calls) refused_by_memo_.push_back(node);
    return false;
  }

  bool fire(std::uint32_t index, NodeId node) { return run_rule(index, node) && commit(index); }

  bool fire_measured(std::uint32_t index, NodeId node) {
    const auto start = std::chrono::steady_clock::now();
    const bool has_fired = fire(index, node);
    ++costs_[index].attempts;
    costs_[index].seconds +=
        std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
    return has_fired;
  }

  bool run_rule(std::uint32_t index, NodeId node) {
    try {
      const Rule& rule = program_.rules[index];
      return naming_memory_faults([&] { return progress_.whereabouts(rule, node).message; },
                                  [&] { return matcher_.run(rule, node, *this); });
    } catch (const Error& error) {
      std::vector<Diagnostic> diagnostics = error.diagnostics();
      diagnostics.front().notes.push_back(progress_.whereabouts(program_.rules[index], node));
      throw Error(std::move(diagnostics));
    }
  }

  bool accept(const Match& match) override {
    const auto objection = planner_.plan_match(match);
    if (!objection) return true;
    if (objection->kind == Objection::Kind::outside_user)
      irremovable = graph_[objection->value].producer;
    const bool is_mistake = objection->kind == Objection::Kind::wrong_shape ||
                            objection->kind == Objection::Kind::wrong_type ||
                            objection->kind == Objection::Kind::invalid;
    const auto index = static_cast<std::size_t>(&match.rule - program_.rules.data());
    if (is_mistake && !has_warned_[index]) {
      has_warned_[index] = true;
      result_.warnings.push_back({Diagnostic::Severity::warning,
                                  fmt::format("'{}' is not applied: {}", program_[match.rule.name],
                                              describe(context_, *objection)),
                                  program_.locate(match.rule.rewrite_range),
                                  {},
                                  {progress_.whereabouts(match.rule, context_.root)}});
    }
    return false;
  }

  const RunOptions& options_;
  Context context_;
  const Program& program_;
  const Graph& graph_;
  Matcher matcher_;
  Planner planner_;
  Editor editor_;
  Progress progress_;
  Duplicates* duplicates_ = nullptr;
  std::uint64_t tidied_at_ = 0;  // the count of rewrites when constants were last merged
  // No rule fired at these, perhaps because of a cached result that later rewrites have outdated.
  std::vector<NodeId> refused_by_memo_;
  Activity activity_;
  std::vector<bool> has_warned_;
  std::vector<RunResult::Cost> costs_;
  RunResult result_;
};

}  // namespace

RunResult apply(const Pack& pack, Host& host, const RunOptions& options) {
  return Driver(pack, host, options).run();
}

}  // namespace graft
