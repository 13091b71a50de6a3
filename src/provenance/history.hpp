// Provenance as it is stored: a list of nodes, and a log of what each rewrite did to them. Records
// follow from it, and since a rewrite can only name what exists, they have no cycle.
#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include <graft/provenance.hpp>

#include "program/table.hpp"

namespace graft {

struct History {
  struct Name {
    std::size_t first = 0, count = 0;  // in `text`
  };
  struct Pass {
    std::string pack, rule, file;
    std::uint32_t line = 0;
  };
  /// A node, or a constant or input that has none.
  struct Entity {
    Name name;
    Slice outputs;
    std::uint32_t target = 0, graph = 0;
    std::uint32_t stack_trace = no_index, copy_of = no_index;
  };
  /// The first two `targets`.
  static constexpr std::uint32_t constant_target = 0, input_target = 1;
  /// A name from the input that a node which is still there has lost.
  struct FormerName {
    Name name;
    std::uint32_t entity = 0;
  };

  /// `from`: the nodes that it stands for. `read`: the constants that its constants were computed
  /// from. `replace`: those that took the place of a value.
  enum Part : std::uint8_t { from, read, create, replace, remove, part_count };
  static constexpr std::array<std::string_view, part_count> part_names = {"from", "read", "create",
                                                                          "replace", "remove"};
  struct Step {
    std::uint32_t pass = 0;
    std::array<std::uint32_t, part_count + 1> bounds{};  // of each part, in `members`
  };

  std::string_view operator[](Name name) const { return {text.data() + name.first, name.count}; }
  Name add(std::string_view name) {
    text += name;
    return {text.size() - name.size(), name.size()};
  }
  std::span<const std::uint32_t> part(const Step& step, Part which) const {
    return std::span(members).subspan(step.bounds[which],
                                      step.bounds[which + 1] - step.bounds[which]);
  }
  std::span<const Name> outputs_of(const Entity& entity) const {
    return std::span(outputs).subspan(entity.outputs.first, entity.outputs.count);
  }

  std::string text;
  std::vector<std::string> targets{"constant", "input"};
  std::vector<Name> stack_traces, outputs;
  std::vector<Pass> passes;
  std::vector<Entity> entities;
  std::vector<FormerName> former_names;
  std::vector<Step> steps;
  std::vector<std::uint32_t> members;
};

void write_json(const History& history, const std::function<void(std::string_view)>& write);

struct Provenance::State {
  /// Throws Error, with the cause alone, if a step names what does not exist at its time.
  explicit State(History log);

  /// Record N is the first of entity N.
  struct Entry {
    std::uint32_t entity = 0, step = no_index;
    std::uint32_t earlier = no_index;  // its own previous record, or that of what it copies
    Slice sources;                     // in `sources`; the records of one step share them
    Record::Action action = Record::none;
    std::size_t hash = 0;
  };

  std::span<const std::uint32_t> sources_of(const Entry& entry) const {
    return std::span(sources).subspan(entry.sources.first, entry.sources.count);
  }
  const History::Pass& pass_of(std::uint32_t step) const {
    return history.passes[history.steps[step].pass];
  }
  /// The entities that took the place of a removed one.
  std::vector<std::uint32_t> successors(std::uint32_t entity) const;

  History history;
  std::vector<Entry> entries;
  std::vector<std::uint32_t> sources;
  // By entity.
  std::vector<std::uint32_t> latest, removed_at;
  /// It was not just left unused by the rewrite that removed it.
  std::vector<bool> was_replaced;
};

/// The entities that a user may mean by `name`.
std::vector<std::uint32_t> entities_named(const Provenance::State& state, std::string_view name);

}  // namespace graft
