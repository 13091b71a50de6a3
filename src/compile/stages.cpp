#include "compile/stages.hpp"

#include <algorithm>
#include <map>
#include <vector>

#include <fmt/format.h>

#include "base/limits.hpp"
#include "program/services.hpp"

namespace graft::compile {
namespace {

using sema::Module;
using syntax::Kind;
using syntax::Ref;

struct PlannedStage {
  Stage stage;
  std::vector<std::uint32_t> rules, restatements;

  bool is_empty() const {
    return rules.empty() && restatements.empty() && !stage.dead_nodes && !stage.duplicates &&
           !stage.inlining;
  }
};
using Plan = std::vector<PlannedStage>;

/// One of a pack's own stages, and those of included packs that follow it.
struct Section {
  PlannedStage own;
  std::vector<const Plan*> included;
};

class Planner {
 public:
  Planner(sema::Compilation& compilation, const RuleIndices& rules)
      : compilation_(compilation), rules_(rules) {}

  /// It has no empty stage, so its first is the one that joins an includer's.
  const Plan& plan(const Module& module) {
    if (const auto known = plans_.find(&module); known != plans_.end()) return known->second;
    std::vector<Section> sections(1);
    sema::NameMap<std::size_t> by_name;
    for (const Ref file : module.files) {
      for (const Ref declaration : file) {
        if (!declaration.is(Kind::stage)) {
          add(module, declaration, sections[0]);
          continue;
        }
        const auto [entry, is_new] = by_name.emplace(declaration[0].text(), sections.size());
        if (by_name.size() > limits::stages) return too_many_stages(module, declaration[0]);
        if (is_new) sections.emplace_back().own.stage.name = declaration[0].run();
        for (const Ref member : declaration.from(1)) add(module, member, sections[entry->second]);
      }
    }

    Plan stages;
    for (Section& section : sections) {
      drop_repeats(section.own.rules);
      if (!section.own.is_empty()) stages.push_back(std::move(section.own));
      for (const Plan* other : section.included) {
        if (stages.size() <= limits::stages)
          stages.insert(stages.end(), other->begin() + 1, other->end());
      }
    }
    if (stages.size() > limits::stages) return too_many_stages(module, module.declarations.back());
    return plans_[&module] = std::move(stages);
  }

 private:
  const Plan& too_many_stages(const Module& module, Ref place) {
    compilation_.error(place.range(), no_index,
                       fmt::format("the pack has more than {} stages", limits::stages));
    return plans_[&module];
  }

  void add(const Module& module, Ref declaration, Section& section) {
    if (declaration.is(Kind::rule)) {
      const auto found = rules_.find(declaration.text().data());
      if (found != rules_.end()) section.own.rules.push_back(found->second);
    } else if (declaration.is(Kind::restatement)) {
      section.own.restatements.push_back(rules_.at(declaration.text().data()));
    } else if (declaration.is(Kind::enable)) {
      for (const Ref service : declaration) enable(service, section.own.stage);
    } else if (declaration.is(Kind::include)) {
      for (const Ref name : declaration) {
        const auto import = module.imports.find(name.text().data());
        if (import != module.imports.end()) include(name, plan(*import->second), section);
      }
    }
  }

  void include(Ref name, const Plan& other, Section& section) {
    auto& included = section.included;
    if (other.empty() || std::find(included.begin(), included.end(), &other) != included.end())
      return;
    if (included_rules_ > limits::included_rules) return;
    for (const PlannedStage& stage : other) included_rules_ += stage.rules.size();
    if (included_rules_ > limits::included_rules) {
      return compilation_.error(
          name.range(), no_index,
          fmt::format("more than {} rules are included in all", limits::included_rules));
    }
    included.push_back(&other);
    Stage& stage = section.own.stage;
    if (stage.name.count == 0) stage.name = other[0].stage.name;
    stage.dead_nodes |= other[0].stage.dead_nodes;
    stage.duplicates |= other[0].stage.duplicates;
    stage.inlining |= other[0].stage.inlining;
    std::vector<std::uint32_t>& own = section.own.restatements;
    for (const std::uint32_t restatement : other[0].restatements) {
      if (std::find(own.begin(), own.end(), restatement) == own.end()) own.push_back(restatement);
    }
    section.own.rules.insert(section.own.rules.end(), other[0].rules.begin(), other[0].rules.end());
  }

  void enable(Ref service, Stage& stage) {
    const std::string_view word = service.text();
    if (word == "dead_nodes") {
      stage.dead_nodes = true;
    } else if (word == "duplicates") {
      stage.duplicates = true;
    } else if (word == "inlining") {
      stage.inlining = true;
    } else {
      compilation_.error(service.range(), no_index,
                         fmt::format("there is no service named '{}'", word),
                         sema::suggestion(word, {service_names.begin(), service_names.end()},
                                          "they are 'dead_nodes', 'duplicates' and 'inlining'"));
    }
  }

  void drop_repeats(std::vector<std::uint32_t>& rules) const {
    if (rules.empty()) return;
    std::vector<bool> seen(compilation_.draft.rules.size());
    std::size_t kept = 0;
    for (const std::uint32_t rule : rules) {
      if (!seen[rule]) rules[kept++] = rule;
      seen[rule] = true;
    }
    rules.resize(kept);
  }

  sema::Compilation& compilation_;
  const RuleIndices& rules_;
  std::map<const Module*, Plan> plans_;
  std::size_t included_rules_ = 0;
};

}  // namespace

void add_stages(sema::Compilation& compilation, const Module& root, const RuleIndices& rules) {
  ProgramDraft& draft = compilation.draft;
  Planner planner(compilation, rules);
  for (PlannedStage planned : planner.plan(root)) {
    std::stable_sort(planned.rules.begin(), planned.rules.end(),
                     [&](std::uint32_t a, std::uint32_t b) {
                       return draft.rules[a].priority > draft.rules[b].priority;
                     });
    planned.stage.rules = sema::add_all(draft.indices, planned.rules);
    planned.stage.restatements = sema::add_all(draft.indices, planned.restatements);
    draft.stages.push_back(planned.stage);
  }
}

}  // namespace graft::compile
