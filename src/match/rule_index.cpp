#include "match/rule_index.hpp"

#include <algorithm>
#include <bit>
#include <functional>

#include "interp/node_view.hpp"

namespace graft {
namespace {

constexpr std::size_t word_bits = 64;
constexpr std::size_t most_filters = 8;

bool same_place(const Probe& a, const Probe& b) {
  return a.depth == b.depth && std::equal(a.path, a.path + a.depth, b.path);
}

// The two special keys wrap around to the first slots.
std::size_t key_slot(std::uint32_t key) { return key - Probe::constant_key; }

}  // namespace

RuleIndex::RuleIndex(Context& context, std::vector<std::uint32_t> rules)
    : context_(context), rules_(std::move(rules)) {
  if (!context.graph.has_defaults()) {
    std::erase_if(rules_, [&](std::uint32_t i) { return context.program.rules[i].needs_default; });
  }
  for (const std::uint32_t rule : rules_) {
    longest_reach_ = std::max(longest_reach_, context.program.rules[rule].depth);
  }
}

const RuleIndex::Table& RuleIndex::make_table(OpId op) {
  const Program& program = context_.program;
  const std::uint32_t declared = context_.operators[op].index;
  auto table = std::make_unique<Table>();
  std::vector<std::pair<Probe, std::size_t>> places;  // with the number of rules that probe there
  for (const std::uint32_t index : rules_) {
    const Rule& rule = program.rules[index];
    const auto roots = part(program.indices, rule.root_operators);
    if (!roots.empty() && std::find(roots.begin(), roots.end(), declared) == roots.end()) continue;
    table->rules.push_back(index);
    table->reach = std::max(table->reach, rule.depth);
    for (const Probe& probe : part(program.probes, rule.probes)) {
      const auto known = std::find_if(places.begin(), places.end(), [&](const auto& place) {
        return same_place(place.first, probe);
      });
      if (known == places.end()) {
        places.emplace_back(probe, 1);
      } else {
        ++known->second;
      }
    }
  }
  std::stable_sort(places.begin(), places.end(),
                   [](const auto& a, const auto& b) { return a.second > b.second; });
  places.resize(std::min(places.size(), most_filters));
  table->words = (table->rules.size() + word_bits - 1) / word_bits;
  for (const auto& place : places) table->filters.push_back(make_filter(*table, place.first));
  tables_.resize(std::max<std::size_t>(tables_.size(), index_of(op) + 1));
  return *(tables_[index_of(op)] = std::move(table));
}

RuleIndex::Filter RuleIndex::make_filter(const Table& table, const Probe& place) const {
  const Program& program = context_.program;
  Filter filter{place, {}, std::vector<std::uint64_t>(table.words)};
  for (std::size_t i = 0; i < table.rules.size(); ++i) {
    const auto admit = [&](std::size_t row) {
      filter.rows[row * table.words + i / word_bits] |= std::uint64_t{1} << (i % word_bits);
    };
    const auto probes = part(program.probes, program.rules[table.rules[i]].probes);
    const auto probe = std::find_if(probes.begin(), probes.end(),
                                    [&](const Probe& other) { return same_place(other, place); });
    if (probe == probes.end()) {
      admit(0);
      continue;
    }
    for (const std::uint32_t key : part(program.indices, probe->keys)) {
      const std::size_t slot = key_slot(key);
      if (filter.row_of_key.size() <= slot) filter.row_of_key.resize(slot + 1);
      if (filter.row_of_key[slot] == 0) {
        filter.row_of_key[slot] = static_cast<std::uint32_t>(filter.rows.size() / table.words);
        filter.rows.resize(filter.rows.size() + table.words);
      }
      admit(filter.row_of_key[slot]);
    }
  }
  // A rule that does not probe here passes whatever the key.
  for (std::size_t word = table.words; word < filter.rows.size(); ++word) {
    filter.rows[word] |= filter.rows[word % table.words];
  }
  return filter;
}

const std::uint64_t* RuleIndex::row(const Table& table, const Filter& filter, ValueId value) {
  const Graph& graph = context_.graph;
  std::uint32_t key = Probe::other_key;
  if (value != ValueId::none && graph.constant(value) != nullptr) {
    key = Probe::constant_key;
  } else if (value != ValueId::none && graph[value].producer != NodeId::none) {
    key = context_.operators.of(graph[value].producer).index;
  }
  const std::size_t slot = key_slot(key);
  return &filter
              .rows[(slot < filter.row_of_key.size() ? filter.row_of_key[slot] : 0) * table.words];
}

// Takes the rules that the filter rules out at `node` from those in the running.
void RuleIndex::narrow(const Table& table, const Filter& filter, NodeId node) {
  const Graph& graph = context_.graph;
  const auto keep = [&](const std::uint64_t* passing) {
    for (std::size_t word = 0; word < table.words; ++word) running_[word] &= passing[word];
  };
  ValueId value = ValueId::none;
  for (const std::uint8_t position : std::span(filter.place.path, filter.place.depth)) {
    const auto operands = node == NodeId::none ? std::span<const ValueId>() : graph.operands(node);
    if (position == Probe::every_input) {
      for (const ValueId operand : operands) {
        if (operand != ValueId::none) keep(row(table, filter, operand));
      }
      return;
    }
    if (position == Probe::some_input) {
      for (std::size_t word = 0; word < table.words; ++word) {
        std::uint64_t passing = filter.rows[word];
        for (const ValueId operand : operands) passing |= row(table, filter, operand)[word];
        running_[word] &= passing;
      }
      return;
    }
    // An old opset may hold the input elsewhere.
    if (position > 0 && node != NodeId::none && !form_of(context_, node).is_direct) return;
    value = position < operands.size() ? operands[position] : ValueId::none;
    node = value == ValueId::none ? NodeId::none : graph[value].producer;
  }
  keep(row(table, filter, value));
}

std::span<const std::uint32_t> RuleIndex::candidates(NodeId node) {
  const Table& found = table(node);
  if (found.filters.empty()) return found.rules;
  running_.resize(std::max(running_.size(), found.words));
  const auto running = std::span(running_).first(found.words);
  for (std::uint64_t& word : running) word = ~std::uint64_t{0};
  for (const Filter& filter : found.filters) {
    narrow(found, filter, node);
    if (std::all_of(running.begin(), running.end(), std::logical_not())) return {};
  }
  candidates_.clear();
  for (std::size_t word = 0; word < found.words; ++word) {
    for (std::uint64_t bits = running[word]; bits != 0; bits &= bits - 1) {
      const std::size_t i = word * word_bits + std::countr_zero(bits);
      if (i >= found.rules.size()) break;
      candidates_.push_back(found.rules[i]);
    }
  }
  return candidates_;
}

}  // namespace graft
