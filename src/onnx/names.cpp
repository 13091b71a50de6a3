#include "onnx/names.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/hash.hpp"
#include "onnx/io/wire.hpp"

namespace graft::onnx {
namespace {

template <class T>
T& grown_to(std::vector<T>& table, std::size_t index) {
  if (index >= table.size()) table.resize(index + 1);
  return table[index];
}

void append_number(std::size_t number, std::string& buffer) {
  const fmt::format_int digits(number);
  buffer += '_';
  buffer.append(digits.data(), digits.size());
}

// The inputs and outputs of a model that was built in memory.
bool spell_interface(const Graph& graph, ValueId value, std::string& buffer) {
  const auto spell = [&](std::string_view stem, std::span<const ValueId> values) {
    const auto found = std::find(values.begin(), values.end(), value);
    if (found == values.end()) return false;
    buffer = stem;
    append_number(static_cast<std::size_t>(found - values.begin()), buffer);
    return true;
  };
  const RegionId main{0};
  if (graph[value].producer == NodeId::none && graph.constant(value) == nullptr) {
    return spell("input", graph[main].inputs);
  }
  return graph[value].output_count > 0 && spell("output", graph.outputs(main));
}

}  // namespace

Names::Lineage Names::lineage(NodeId node) const {
  const std::size_t index = index_of(node) - source_->nodes.size();
  return index < new_nodes_.size() ? new_nodes_[index] : Lineage();
}

Names::Lineage Names::lineage(ValueId value) const {
  const std::size_t index = index_of(value) - source_->names.size();
  return index < new_values_.size() ? new_values_[index] : Lineage();
}

Names::Lineage Names::descend(NodeId from, std::string_view rule) {
  const auto next = static_cast<std::uint32_t>(rules_.size());
  std::uint32_t& known = rules_by_hash_.try_emplace(hash_text(rule), next).first->second;
  if (known == next || rules_[known] != rule) {
    known = next;
    rules_.emplace_back(rule);
  }
  const Lineage parent = lineage(from);
  return {parent.origin != NodeId::none ? parent.origin : from, known};
}

void Names::derive(const Graph& graph, NodeId node, NodeId from, std::string_view rule) {
  const Lineage made = descend(from, rule);
  grown_to(new_nodes_, index_of(node) - source_->nodes.size()) = made;
  for (std::uint32_t i = 0; i < graph[node].result_count; ++i) {
    grown_to(new_values_, index_of(graph.result(node, i)) - source_->names.size()) = made;
  }
}

void Names::derive(ValueId value, NodeId from, std::string_view rule) {
  const Lineage made = descend(from, rule);
  grown_to(new_values_, index_of(value) - source_->names.size()) = made;
}

void Names::inherit(NodeId node, NodeId from) {
  const Lineage parent = lineage(from);
  if (!source_->has(from) && parent.rule != Lineage::inherited) return;
  grown_to(new_nodes_, index_of(node) - source_->nodes.size()) = {
      source_->has(from) ? from : parent.origin, Lineage::inherited};
}

void Names::start_tracking() {
  if (!holders_.empty()) return;
  holders_.resize(source_->names.size());
  for (std::uint32_t i = 0; i < holders_.size(); ++i) holders_[i] = ValueId{i};
  last_names_.reserve(2 * holders_.size());
  last_names_ = holders_;
}

void Names::release(ValueId value) {
  const ValueId name = held_by(value);
  if (name == ValueId::none) return;
  start_tracking();
  holders_[index_of(name)] = ValueId::none;
}

void Names::pass(ValueId from, ValueId to) {
  const ValueId name = held_by(from);
  if (name == ValueId::none) return;
  assign(name, to);
}

void Names::assign(ValueId name, ValueId value) {
  release(value);
  start_tracking();
  if (index_of(value) >= last_names_.size()) last_names_.resize(index_of(value) + 1, ValueId::none);
  last_names_[index_of(value)] = name;
  holders_[index_of(name)] = value;
}

ValueId Names::add_name(std::string_view text, ValueId in_file, ValueId holder) {
  start_tracking();
  const auto name = static_cast<ValueId>(holders_.size());
  if (text.find("__") != std::string_view::npos) given_lookalikes_.emplace(text);
  given_.push_back({std::string(text), in_file});
  holders_.push_back(ValueId::none);
  if (holder != ValueId::none) assign(name, holder);
  return name;
}

ValueId Names::hold(const Graph& graph, ValueId value) {
  if (held_by(value) != ValueId::none) return held_by(value);
  std::string buffer;
  return add(spell(graph, value, buffer), value);
}

ValueId Names::rename(ValueId name, std::string_view text) {
  return add_name(text, in_file(name), holder(name));
}

void Names::append_origin(const Graph& graph, NodeId node, std::string& buffer) const {
  if (node == NodeId::none) {
    buffer += "value";
    return;
  }
  if (source_->has(node)) {
    const std::string_view name = field_bytes(source_->message(node), node_field::name);
    buffer += name;
    if (!name.empty()) return;
  }
  buffer += graph[node].op != OpId::none ? graph.op_name(graph[node].op).name : "outputs";
  append_number(index_of(node), buffer);
}

void Names::append_suffix(std::string_view role, std::size_t number, std::string& buffer) const {
  buffer += "__";
  buffer += role;
  append_number(number, buffer);
  if (source_->lookalikes.empty() && given_lookalikes_.empty()) return;
  while (source_->lookalikes.contains(buffer) || given_lookalikes_.contains(buffer)) buffer += '_';
}

std::string Names::invent(std::string_view stem, std::string_view role, std::size_t number) const {
  std::string name(stem);
  append_suffix(role, number, name);
  return name;
}

std::string_view Names::spell(const Graph& graph, NodeId node, std::string& buffer) const {
  buffer.clear();
  const Lineage made = lineage(node);
  append_origin(graph, made.origin != NodeId::none ? made.origin : node, buffer);
  if (made.rule == Lineage::inherited || source_->has(node)) return buffer;
  if (made.rule != Lineage::no_rule) {
    append_suffix(rules_[made.rule], index_of(node), buffer);
  } else if (!source_->nodes.empty()) {
    append_suffix("added", index_of(node), buffer);
  }
  return buffer;
}

std::string_view Names::spell(const Graph& graph, ValueId value, std::string& buffer) const {
  if (graph[value].omitted) return {};
  buffer.clear();
  if (const ValueId name = last_name(value); name != ValueId::none) {
    // Reports call a value that was replaced by the name that it had.
    if (holder(name) == value || graph[value].life == Life::erased) return text(name);
    buffer = text(name);
    append_suffix("renamed", index_of(value), buffer);
    return buffer;
  }
  const RegionId region = graph[value].region;
  if (region == RegionId{0} && !source_->has(region) && spell_interface(graph, value, buffer)) {
    return buffer;
  }
  const Lineage made = lineage(value);
  append_origin(graph, made.origin, buffer);
  append_suffix(made.rule != Lineage::no_rule ? std::string_view(rules_[made.rule]) : "added",
                index_of(value), buffer);
  return buffer;
}

}  // namespace graft::onnx
