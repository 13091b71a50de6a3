// Picks, for a node, the few rules of a stage that are worth running.
#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "interp/context.hpp"

namespace graft {

/// A dense table on the root's operator, then the rules' probes, each made once for all of them.
class RuleIndex {
 public:
  /// `rules` are indices into Program::rules, in the order in which they are tried.
  RuleIndex(Context& context, std::vector<std::uint32_t> rules);

  /// Every rule that can match at `node`, in order. The list lasts until the next call.
  std::span<const std::uint32_t> candidates(NodeId node);
  /// How far above itself a rule at `node` can look.
  std::uint32_t reach(NodeId node) { return table(node).reach; }
  std::uint32_t longest_reach() const { return longest_reach_; }

 private:
  /// For each key, the set of rules that a value with that key leaves in the running.
  struct Filter {
    Probe place;
    std::vector<std::uint32_t> row_of_key;  // row 0 is for the keys that no rule names
    std::vector<std::uint64_t> rows;
  };
  struct Table {
    std::vector<std::uint32_t> rules;
    std::vector<Filter> filters;
    std::size_t words = 0;  // in a row
    std::uint32_t reach = 0;
  };

  const Table& table(NodeId node) {
    const std::uint32_t op = index_of(context_.graph[node].op);
    return op < tables_.size() && tables_[op] ? *tables_[op] : make_table(OpId{op});
  }
  const Table& make_table(OpId op);
  Filter make_filter(const Table& table, const Probe& place) const;
  const std::uint64_t* row(const Table& table, const Filter& filter, ValueId value);
  void narrow(const Table& table, const Filter& filter, NodeId node);

  Context& context_;
  std::vector<std::uint32_t> rules_;
  std::uint32_t longest_reach_ = 0;
  std::vector<std::unique_ptr<Table>> tables_;  // by OpId, made when first needed
  std::vector<std::uint64_t> running_;
  std::vector<std::uint32_t> candidates_;
};

}  // namespace graft
