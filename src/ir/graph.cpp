#include <graft/graph.hpp>

#include <boost/unordered/unordered_flat_map.hpp>
#include <cstring>
#include <functional>
#include <limits>
#include <set>
#include <string>
#include <utility>

#include <graft/diagnostic.hpp>

#include "base/arena.hpp"
#include "base/hash.hpp"
#include "base/huge_pages.hpp"

namespace graft {
namespace {

using OpKey = std::pair<std::string_view, std::string_view>;

struct HashOpKey {
  std::size_t operator()(const OpKey& key) const {
    return hash_text(key.second) + (key.first.empty() ? 0 : 31 * hash_text(key.first));
  }
};

template <class Id, class Table>
Id next_id(const Table& table) {
  return static_cast<Id>(table.size());
}

// `items` may be a part of `table`, as when a node is copied.
template <class T>
void append(std::vector<T>& table, std::span<const T> items) {
  if (table.size() + items.size() <= table.capacity()) {
    for (const T& item : items) table.push_back(item);
    return;
  }
  const std::vector<T> copy(items.begin(), items.end());
  table.insert(table.end(), copy.begin(), copy.end());
}

}  // namespace

struct Graph::Storage {
  Arena arena;
  DimTable dims;
  std::vector<OpName> op_names;
  boost::unordered_flat_map<OpKey, OpId, HashOpKey> op_ids;
  std::set<std::string_view> type_names;
};

Graph::OwnedStorage::OwnedStorage() : unique_ptr(std::make_unique<Storage>()) {}
Graph::OwnedStorage::OwnedStorage(const OwnedStorage& other)
    : unique_ptr(std::make_unique<Storage>(*other)) {}

Graph::Graph() = default;
Graph::Graph(const Graph& other) = default;
// NOLINTNEXTLINE(bugprone-exception-escape): only an empty deque is allocated.
Graph::Graph(Graph&& other) noexcept = default;
Graph& Graph::operator=(const Graph& other) { return *this = Graph(other); }
Graph& Graph::operator=(Graph&& other) noexcept = default;
Graph::~Graph() = default;

ValueType Graph::host_type(std::string_view name) {
  auto found = storage_->type_names.find(name);
  if (found == storage_->type_names.end()) {
    found =
        storage_->type_names.insert(keep(std::string(name) + '\0').substr(0, name.size())).first;
  }
  return {.kind = ValueType::Kind::other, .host_type = found->data()};
}

OpId Graph::intern_op(std::string_view domain, std::string_view name) {
  const auto found = storage_->op_ids.find(OpKey(domain, name));
  if (found != storage_->op_ids.end()) return found->second;
  const auto op = next_id<OpId>(storage_->op_names);
  const OpName& kept = storage_->op_names.emplace_back(OpName{keep(domain), keep(name)});
  storage_->op_ids.emplace(OpKey(kept.domain, kept.name), op);
  return op;
}

std::uint32_t Graph::op_count() const { return next_id<std::uint32_t>(storage_->op_names); }
OpName Graph::op_name(OpId op) const { return storage_->op_names[index_of(op)]; }
DimTable& Graph::dims() const { return storage_->dims; }

std::string_view Graph::keep(std::string_view text) {
  return {static_cast<const char*>(keep_bytes(text.data(), text.size())), text.size()};
}

void* Graph::keep_bytes(const void* data, std::size_t size) {
  return size == 0 ? nullptr : std::memcpy(storage_->arena.allocate(size), data, size);
}

void Graph::reserve(std::size_t nodes, std::size_t values, std::size_t operands) {
  reserve_large(nodes_, nodes);
  reserve_large(values_, values);
  reserve_large(types_, values);
  reserve_large(operands_, operands);
  reserve_large(uses_, operands);
}

RegionId Graph::add_region(RegionId parent) {
  const auto id = next_id<RegionId>(regions_);
  Region region{.parent = parent, .root = id};
  if (parent != RegionId::none) {
    region.root = (*this)[parent].root;
    region.constants_are_nodes = (*this)[parent].constants_are_nodes;
  }
  regions_.push_back(std::move(region));
  return id;
}

ValueId Graph::add_value(RegionId region, NodeId producer, Life life) {
  const auto value = next_id<ValueId>(values_);
  values_.push_back({.producer = producer, .region = region, .life = life});
  types_.emplace_back();
  return value;
}

ValueId Graph::add_draft_input(RegionId region, const ValueType& type) {
  const ValueType copy = type;  // `type` may lie in types_
  const ValueId value = add_value(region, NodeId::none, Life::draft);
  set_type(value, copy);
  return value;
}

ValueId Graph::add_input(RegionId region, const ValueType& type) {
  const ValueId value = add_draft_input(region, type);
  values_[index_of(value)].life = Life::live;
  regions_[index_of(region)].inputs.push_back(value);
  return value;
}

ValueId Graph::add_constant(RegionId region, Tensor tensor, Life life) {
  const ValueId value = add_value(region, NodeId::none, Life::draft);
  set_constant(value, std::move(tensor));
  if (life == Life::live) activate(value);
  return value;
}

void Graph::set_constant(ValueId value, Tensor tensor) {
  values_[index_of(value)].constant = next_id<std::uint32_t>(constants_);
  constants_.push_back(std::move(tensor));
}

NodeId Graph::add_node(RegionId region, OpId op, std::span<const ValueId> operands,
                       std::uint32_t result_count, std::span<const Attribute> attributes,
                       Life life) {
  if (attributes.size() > std::numeric_limits<std::uint16_t>::max()) {
    throw Error("a node has more than 65535 attributes");
  }
  const auto id = next_id<NodeId>(nodes_);
  Node node{.op = op,
            .region = region,
            .position = index_of(id),
            .first_operand = next_id<std::uint32_t>(operands_),
            .operand_count = static_cast<std::uint32_t>(operands.size()),
            .first_result = value_count(),
            .result_count = result_count,
            .first_attribute = next_id<std::uint32_t>(attributes_),
            .attribute_count = static_cast<std::uint16_t>(attributes.size())};
  for (const Attribute& attribute : attributes) {
    if (std::holds_alternative<RegionId>(attribute.value)) node.has_regions = true;
  }
  nodes_.push_back(node);
  append(operands_, operands);
  for (std::uint32_t i = 0; i < node.operand_count; ++i) uses_.push_back({.user = id});
  append(attributes_, attributes);
  for (std::uint32_t i = 0; i < result_count; ++i) add_value(region, id, Life::draft);
  if (life == Life::live) activate(id, node.position);
  return id;
}

void Graph::set_operand(NodeId node, std::uint32_t position, ValueId value) {
  const UseId use{(*this)[node].first_operand + position};
  const bool is_live = (*this)[node].life == Life::live;
  if (is_live) unlink(use);
  operands_[index_of(use)] = value;
  if (is_live) link(use);
}

void Graph::set_outputs(RegionId region, std::span<const ValueId> outputs, Life life) {
  const NodeId old_sink = (*this)[region].sink;
  regions_[index_of(region)].sink = add_node(region, OpId::none, outputs, 0, {}, life);
  if (old_sink != NodeId::none && (*this)[old_sink].life == Life::live) erase(old_sink);
}

void Graph::set_opset(RegionId region, std::string_view domain, int version) {
  std::vector<Opset>& opsets = regions_[index_of((*this)[region].root)].opsets;
  for (Opset& opset : opsets) {
    if (opset.domain != domain) continue;
    opset.version = version;
    return;
  }
  opsets.push_back({keep(domain), version});
}

std::optional<int> Graph::opset(RegionId region, std::string_view domain) const {
  for (const Opset& opset : (*this)[(*this)[region].root].opsets) {
    if (opset.domain == domain) return opset.version;
  }
  return std::nullopt;
}

void Graph::set_constants_are_nodes(RegionId region) {
  regions_[index_of(region)].constants_are_nodes = true;
}

std::vector<RegionId> Graph::bodies(NodeId node) const {
  std::vector<RegionId> found;
  for (const Attribute& attribute : attributes(node)) {
    if (const auto* region = std::get_if<RegionId>(&attribute.value)) found.push_back(*region);
  }
  return found;
}

std::span<const ValueId> Graph::outputs(RegionId region) const {
  const NodeId sink = (*this)[region].sink;
  return sink == NodeId::none ? std::span<const ValueId>() : operands(sink);
}

bool Graph::encloses(RegionId outer, RegionId inner) const {
  while (inner != outer && inner != RegionId::none) inner = (*this)[inner].parent;
  return inner == outer;
}

void Graph::link(UseId use) {
  const ValueId used = operands_[index_of(use)];
  if (used == ValueId::none) return;
  GraphValue& value = values_[index_of(used)];
  Use& entry = uses_[index_of(use)];
  entry.next = UseId::none;
  if (value.first_use == UseId::none) {
    value.first_use = entry.previous = use;
  } else {
    entry.previous = std::exchange(uses_[index_of(value.first_use)].previous, use);
    uses_[index_of(entry.previous)].next = use;
  }
  ++value.use_count;
  if ((*this)[entry.user].op == OpId::none) ++value.output_count;
}

void Graph::unlink(UseId use) {
  const ValueId used = operands_[index_of(use)];
  if (used == ValueId::none) return;
  GraphValue& value = values_[index_of(used)];
  const Use& entry = uses_[index_of(use)];
  uses_[index_of(entry.next != UseId::none ? entry.next : value.first_use)].previous =
      entry.previous;
  (value.first_use == use ? value.first_use : uses_[index_of(entry.previous)].next) = entry.next;
  --value.use_count;
  value.is_rewired = true;
  if ((*this)[entry.user].op == OpId::none) --value.output_count;
}

Graph::Mark Graph::mark() const {
  return {nodes_.size(),      values_.size(),    operands_.size(),
          attributes_.size(), constants_.size(), regions_.size()};
}

void Graph::roll_back(const Mark& mark) {
  nodes_.resize(mark.nodes);
  values_.resize(mark.values);
  types_.resize(mark.values);
  operands_.resize(mark.operands);
  uses_.resize(mark.operands);
  attributes_.resize(mark.attributes);
  constants_.resize(mark.constants);
  regions_.resize(mark.regions);
}

void Graph::activate(NodeId id, std::uint32_t position) {
  Node& node = nodes_[index_of(id)];
  node.life = Life::live;
  node.position = position;
  for (std::uint32_t i = 0; i < node.operand_count; ++i) link(UseId{node.first_operand + i});
  for (std::uint32_t i = 0; i < node.result_count; ++i) {
    values_[node.first_result + i].life = Life::live;
  }
  if (node.op != OpId::none) regions_[index_of(node.region)].nodes.push_back(id);
  if (!node.has_regions) return;
  for (const RegionId body : bodies(id)) {
    regions_[index_of(body)].owner = id;
    regions_[index_of(body)].parent = node.region;
  }
}

void Graph::insert(NodeId node, NodeId before) {
  activate(node, (*this)[before].position);
  if (!is_ordered_) return;
  places_.resize(node_count());
  const bool is_beside = (*this)[node].region == (*this)[before].region;
  places_[index_of(node)] = {is_beside ? block(before) : BlockId::none, before};
}

void Graph::set_inputs(RegionId region, std::span<const ValueId> inputs) {
  std::vector<ValueId>& own = regions_[index_of(region)].inputs;
  for (const ValueId old : own) values_[index_of(old)].life = Life::erased;
  own = std::vector(inputs.begin(), inputs.end());
  for (const ValueId input : own) values_[index_of(input)].life = Life::live;
}

BlockId Graph::add_block(RegionId region) {
  is_ordered_ = true;
  blocks_.push_back({region, {}});
  return BlockId{block_count() - 1};
}

void Graph::set_block(NodeId node, BlockId block) {
  places_.resize(node_count());
  places_[index_of(node)].block = block;
}

NodeId Graph::add_phi(BlockId block, OpId op, std::span<const ValueId> operands,
                      const ValueType& type) {
  const ValueType copy = type;  // `type` may lie in types_
  const NodeId phi = add_node((*this)[block].region, op, operands, 1);
  nodes_[index_of(phi)].is_phi = true;
  set_block(phi, block);
  set_type(result(phi), copy);
  return phi;
}

ValueId Graph::add_block_argument(BlockId block, const ValueType& type) {
  const ValueId value = add_draft_input((*this)[block].region, type);
  values_[index_of(value)].life = Life::live;
  block_arguments_.emplace_back(value, block);
  return value;
}

BlockId Graph::block(ValueId value) const {
  if ((*this)[value].producer != NodeId::none) return block((*this)[value].producer);
  const auto found =
      std::partition_point(block_arguments_.begin(), block_arguments_.end(),
                           [value](const auto& argument) { return argument.first < value; });
  return found != block_arguments_.end() && found->first == value ? found->second : BlockId::none;
}

void Graph::activate(ValueId constant) {
  GraphValue& value = values_[index_of(constant)];
  value.life = Life::live;
  regions_[index_of(value.region)].constants.push_back(constant);
}

void Graph::replace_uses(ValueId from, ValueId to) {
  while (from != to && (*this)[from].first_use != UseId::none) {
    const UseId use = (*this)[from].first_use;
    unlink(use);
    operands_[index_of(use)] = to;
    link(use);
    values_[index_of(to)].is_rewired = true;
  }
}

void Graph::erase(NodeId id) {
  Node& node = nodes_[index_of(id)];
  node.life = Life::erased;
  for (std::uint32_t i = 0; i < node.operand_count; ++i) unlink(UseId{node.first_operand + i});
  for (std::uint32_t i = 0; i < node.result_count; ++i) {
    values_[node.first_result + i].life = Life::erased;
  }
}

void Graph::erase(ValueId constant) { values_[index_of(constant)].life = Life::erased; }

void Graph::release_constant(ValueId value) {
  const std::uint32_t slot = std::exchange(values_[index_of(value)].constant, ~0U);
  if (slot != ~0U) constants_[slot] = {};
}

}  // namespace graft
