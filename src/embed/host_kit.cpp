#include <algorithm>

#include <fmt/format.h>

#include <graft/host_kit.hpp>
#include <graft/rewrite.hpp>

#include "embed/faults.hpp"
#include "interp/infer.hpp"

namespace graft {
namespace {

bool is_fully_typed(const Graph& graph) {
  for (std::uint32_t id = 0; id < graph.value_count(); ++id) {
    const ValueId value{id};
    if (graph.type(value).kind == ValueType::Kind::unknown && graph.constant(value) == nullptr)
      return false;
  }
  return true;
}

Faults with_context(std::string_view context, Faults faults) {
  for (std::string& fault : faults) fault = fmt::format("{}: {}", context, fault);
  return faults;
}

struct History final : Observer {
  explicit History(const Graph& edited) : graph(edited) {}

  void node_created(const Rewrite& rewrite, NodeId node) override {
    const auto is_original = [&](NodeId source) { return graph[source].op == graph[node].op; };
    if (std::any_of(rewrite.sources.begin(), rewrite.sources.end(), is_original))
      rebuilt.insert(node);
  }
  void finished(const Rewrite& rewrite) override { last_rule = rewrite.rule; }

  const Graph& graph;
  std::set<NodeId> rebuilt;
  std::string last_rule;
};

class HostCheck {
 public:
  HostCheck(const HostSample& sample, const Pack& pack)
      : sample_(sample), pack_(pack), untouched_(sample.open()) {}

  Faults run() {
    Faults faults = check_index(*untouched_);
    if (faults.empty()) {
      is_fully_typed_ = is_fully_typed(untouched_->graph());
      if (sample_.run) behaviour_ = sample_.run(*untouched_);
      add_declared_effects(*untouched_);
      faults = compare_with_ir(*untouched_, *untouched_);
    }
    if (!faults.empty()) return with_context("before any rewrite", std::move(faults));
    faults = check_rewrites();
    return faults.empty() && untouched_->copies_own_their_ir() ? check_copy() : faults;
  }

 private:
  // Every run starts with that, even one of no stages.
  void add_declared_effects(Host& host) const {
    apply(pack_, host, {.stage_limit = 0, .outlines = false});
  }

  // The index of `believer` against the IR under `owner`.
  Faults compare_with_ir(Host& believer, Host& owner, std::set<NodeId> rebuilt = {}) const {
    const std::unique_ptr<Host> reread = sample_.reopen(owner);
    if (Faults faults = check_index(*reread); !faults.empty()) return faults;
    add_declared_effects(*reread);
    infer_types(pack_, believer);
    return compare_indexes(believer, *reread, {is_fully_typed_, std::move(rebuilt)});
  }

  Faults check_rewrites() const {
    for (std::uint64_t count = 1;; ++count) {
      const std::unique_ptr<Host> host = sample_.open();
      History history(host->graph());
      const RunResult run = apply(pack_, *host, {.max_rewrites = count, .observers = {&history}});
      if (run.rewrites == 0) return {"no rule fires on the sample, so no edit was checked"};
      Faults faults = compare_with_ir(*host, *host, std::move(history.rebuilt));
      if (faults.empty() && sample_.run && sample_.run(*host) != behaviour_) {
        faults.emplace_back(
            "the program runs differently, so the rule is wrong, or an operator's declaration "
            "lacks 'reads' or 'writes'");
      }
      if (!faults.empty() || run.stop == RunResult::Stop::nothing_fires) {
        return with_context(fmt::format("after rewrite {} ({})", run.rewrites, history.last_rule),
                            std::move(faults));
      }
    }
  }

  Faults check_copy() const {
    if (!sample_.copy) return {"copies_own_their_ir() is true, so the sample needs `copy`"};
    const std::unique_ptr<Host> original = sample_.open(), copy = sample_.copy(*original);
    apply(pack_, *copy);
    // The original may now point at what is erased, so only its IR is looked at.
    if (compare_with_ir(*untouched_, *original).empty()) return {};
    return {"copies_own_their_ir() is true, but rewriting a copy changed the original's IR"};
  }

  const HostSample& sample_;
  const Pack& pack_;
  std::unique_ptr<Host> untouched_;
  bool is_fully_typed_ = false;
  std::string behaviour_;
};

}  // namespace

std::vector<std::string> check_host(const HostSample& sample, const Pack& pack) {
  return HostCheck(sample, pack).run();
}

}  // namespace graft
