// The engine's index of a host's IR: who computes and who uses each value.
#pragma once

#include <cstdint>
#include <deque>
#include <memory>
#include <optional>
#include <span>
#include <string_view>
#include <variant>
#include <vector>

#include <graft/dim.hpp>
#include <graft/tensor.hpp>

namespace graft {

// Each kind of id counts up from 0, so a host can keep its own data in vectors.
enum class NodeId : std::uint32_t { none = ~0U };
enum class ValueId : std::uint32_t { none = ~0U };
enum class RegionId : std::uint32_t { none = ~0U };
enum class BlockId : std::uint32_t { none = ~0U };
enum class OpId : std::uint32_t { none = ~0U };
enum class UseId : std::uint32_t { none = ~0U };

template <class Id>
constexpr std::uint32_t index_of(Id id) {
  return static_cast<std::uint32_t>(id);
}

struct OpName {
  std::string_view domain;  ///< Empty for the host's own operators.
  std::string_view name;
};

/// An attribute value that rules can pass on but not read.
struct Opaque {
  std::string_view bytes;
};

/// Its views must last as long as the graph; Graph::keep makes such copies.
struct Attribute {
  using Payload = std::variant<std::int64_t, double, std::string_view,
                               std::span<const std::int64_t>, std::span<const double>,
                               std::span<const std::string_view>, Tensor, RegionId, Opaque>;
  std::string_view name;
  Payload value;
};

/// Equal in kind and in every bit.
bool identical(const Attribute::Payload& a, const Attribute::Payload& b);
const Attribute* find_attribute(std::span<const Attribute> attributes, std::string_view name);

/// A draft belongs to a replacement that is not committed, and no use list knows of it.
enum class Life : std::uint8_t { draft, live, erased };

struct Node {
  OpId op = OpId::none;  ///< None for a region's sink.
  RegionId region = RegionId::none;
  std::uint32_t position =
      0;  ///< Orders the nodes; a new one stands where the one it replaces did.
  std::uint32_t first_operand = 0, operand_count = 0;
  std::uint32_t first_result = 0, result_count = 0;
  std::uint32_t first_attribute = 0;
  std::uint16_t attribute_count = 0;
  Life life = Life::draft;
  bool has_regions : 1 = false;
  bool has_effects : 1 = false;  ///< It writes: it is never dead, never merged and never moved.
  bool reads : 1 = false;        ///< Its results depend on what other nodes write.
  bool is_phi : 1 = false;       ///< Its operands come from the blocks that lead to its own.
  /// While a graph is converted: the opset that the node is still written for, or 0 for its
  /// region's.
  std::uint16_t opset = 0;
};

struct GraphValue {
  NodeId producer = NodeId::none;
  RegionId region = RegionId::none;
  UseId first_use = UseId::none;
  std::uint32_t use_count = 0;     ///< Operands anywhere, subgraphs and sinks included.
  std::uint32_t output_count = 0;  ///< How many of those are a sink's.
  std::uint32_t constant = ~0U;
  Life life = Life::draft;
  bool omitted = false;     ///< Set by the host: an optional result that its node does not compute.
  bool is_rewired = false;  ///< An edit took a use from it, or gave it those of another value.
  bool has_default = false;  ///< Set by the host: an input that the graph's caller may leave out.
};

struct Opset {
  std::string_view domain;
  int version = 0;
};

/// A basic block. The first of a region is its entry.
struct Block {
  RegionId region = RegionId::none;
  std::vector<BlockId> successors;
};

/// A graph, a function or the body of a node. A body's nodes use outer values directly.
struct Region {
  RegionId parent = RegionId::none;
  RegionId root = RegionId::none;
  NodeId owner = NodeId::none;
  NodeId sink = NodeId::none;  ///< Its operands are the region's outputs.
  OpId function = OpId::none;  ///< The operator whose calls run this region, if there is one.
  std::vector<ValueId> inputs;
  std::vector<ValueId> constants;  ///< Those without a node, erased ones included.
  std::vector<NodeId> nodes;       ///< In order of arrival, erased ones included, without the sink.
  std::vector<Opset> opsets;       ///< Only on a root. Without any, the newest operators apply.
  bool constants_are_nodes = false;  ///< The host can store a constant here only as a node.
};

/// A host describes its IR with the `add` and `set` methods; after that only the engine edits.
/// Adding anything invalidates references and spans. A copy is independent of its original.
class Graph {
 public:
  Graph();
  Graph(const Graph& other);
  Graph(Graph&& other) noexcept;
  Graph& operator=(const Graph& other);
  Graph& operator=(Graph&& other) noexcept;
  ~Graph();

  OpId intern_op(std::string_view domain, std::string_view name);
  RegionId add_region(RegionId parent = RegionId::none);
  ValueId add_input(RegionId region, const ValueType& type);
  ValueId add_constant(RegionId region, Tensor tensor, Life life = Life::live);
  /// An absent operand is ValueId::none. A live node becomes the owner of its attributes' regions.
  NodeId add_node(RegionId region, OpId op, std::span<const ValueId> operands,
                  std::uint32_t result_count, std::span<const Attribute> attributes = {},
                  Life life = Life::live);
  /// For an operand that was not defined yet when its node was added.
  void set_operand(NodeId node, std::uint32_t position, ValueId value);
  void set_outputs(RegionId region, std::span<const ValueId> outputs, Life life = Life::live);
  /// Says that a node's result is a constant.
  void set_constant(ValueId value, Tensor tensor);
  /// The engine trusts this, and adds what it infers.
  void set_type(ValueId value, const ValueType& type) { types_[index_of(value)] = type; }
  void set_opset(RegionId region, std::string_view domain, int version);
  void set_opset(NodeId node, int version) {
    nodes_[index_of(node)].opset = static_cast<std::uint16_t>(version);
  }
  void set_omitted(ValueId value) { values_[index_of(value)].omitted = true; }
  void set_has_default(ValueId input) {
    has_defaults_ = values_[index_of(input)].has_default = true;
  }
  bool has_defaults() const { return has_defaults_; }
  /// These add to what the operator's declaration says.
  void set_has_effects(NodeId node) { is_ordered_ = nodes_[index_of(node)].has_effects = true; }
  void set_reads(NodeId node) { is_ordered_ = nodes_[index_of(node)].reads = true; }
  void set_function(RegionId region, OpId op) { regions_[index_of(region)].function = op; }
  void set_constants_are_nodes(RegionId region);
  void reserve(std::size_t nodes, std::size_t values, std::size_t operands);

  // Control flow within a region. The nodes of a block run in the order in which they were added.
  BlockId add_block(RegionId region);
  void add_edge(BlockId from, BlockId to) { blocks_[index_of(from)].successors.push_back(to); }
  void set_block(NodeId node, BlockId block);
  /// Its operands may be none at first, for `set_operand`. They may lie on a loop through it.
  NodeId add_phi(BlockId block, OpId op, std::span<const ValueId> operands, const ValueType& type);
  ValueId add_block_argument(BlockId block, const ValueType& type);

  /// A type of the host's own, such as a pointer. Types of one name are the same.
  ValueType host_type(std::string_view name);
  std::string_view keep(std::string_view text);
  template <class T>
  std::span<const T> keep(std::span<const T> items) {
    void* copy = keep_bytes(items.data(), items.size_bytes());
    return {static_cast<const T*>(copy), items.size()};
  }

  std::uint32_t node_count() const { return static_cast<std::uint32_t>(nodes_.size()); }
  std::uint32_t value_count() const { return static_cast<std::uint32_t>(values_.size()); }
  std::uint32_t region_count() const { return static_cast<std::uint32_t>(regions_.size()); }
  std::uint32_t block_count() const { return static_cast<std::uint32_t>(blocks_.size()); }
  std::uint32_t op_count() const;
  const Node& operator[](NodeId node) const { return nodes_[index_of(node)]; }
  const GraphValue& operator[](ValueId value) const { return values_[index_of(value)]; }
  const Region& operator[](RegionId region) const { return regions_[index_of(region)]; }
  const Block& operator[](BlockId block) const { return blocks_[index_of(block)]; }
  OpName op_name(OpId op) const;
  /// Live, and not a sink.
  bool is_operation(NodeId node) const {
    return (*this)[node].life == Life::live && (*this)[node].op != OpId::none;
  }

  std::span<const ValueId> operands(NodeId node) const {
    return {operands_.data() + (*this)[node].first_operand, (*this)[node].operand_count};
  }
  ValueId result(NodeId node, std::uint32_t position = 0) const {
    return ValueId{(*this)[node].first_result + position};
  }
  /// Which result of its producer a value is.
  std::uint32_t result_position(ValueId value) const {
    return index_of(value) - (*this)[(*this)[value].producer].first_result;
  }
  std::span<const Attribute> attributes(NodeId node) const {
    return {attributes_.data() + (*this)[node].first_attribute, (*this)[node].attribute_count};
  }
  /// The regions among a node's attributes.
  std::vector<RegionId> bodies(NodeId node) const;
  /// For each region that has no parent: whether it is among `roots`, or they come to call it.
  std::vector<bool> with_callees(std::vector<RegionId> roots) const;
  std::span<const ValueId> outputs(RegionId region) const;
  /// Null unless the value is a constant.
  const Tensor* constant(ValueId value) const {
    const std::uint32_t slot = (*this)[value].constant;
    return slot == ~0U ? nullptr : &constants_[slot];
  }
  /// What has been set or inferred so far.
  const ValueType& type(ValueId value) const { return types_[index_of(value)]; }
  DimTable& dims() const;
  std::optional<int> opset(RegionId region, std::string_view domain) const;
  /// Whether `inner` is `outer` or lies within it.
  bool encloses(RegionId outer, RegionId inner) const;

  /// Whether there are blocks or effects, so that nodes must keep their order.
  bool is_ordered() const { return is_ordered_; }
  /// None in a region without blocks, and for a region's inputs and constants.
  BlockId block(NodeId node) const { return place(node).block; }
  BlockId block(ValueId value) const;
  /// Whether `a` runs before `b`, which is a node of the same block in an ordered graph.
  bool precedes(NodeId a, NodeId b) const;

  /// Uses run from GraphValue::first_use, oldest first, to UseId::none.
  UseId next_use(UseId use) const { return uses_[index_of(use)].next; }
  NodeId user(UseId use) const { return uses_[index_of(use)].user; }

  /// A region's live nodes by position, moved only as far as needed for each to follow what it and
  /// its bodies read. On a cycle: empty, with one of its nodes in `*cycle`.
  std::vector<NodeId> sorted_nodes(RegionId region, NodeId* cycle = nullptr) const;

  // The engine's edits.
  struct Mark {
    std::size_t nodes, values, operands, attributes, constants, regions;
  };
  Mark mark() const;
  /// Forgets all that was added since, which must be drafts.
  void roll_back(const Mark& mark);
  void activate(NodeId node, std::uint32_t position);
  /// Makes the graph ordered, in the order that `sorted_nodes` gives now.
  void keep_order();
  /// An input that is not among its region's yet, for `set_inputs`.
  ValueId add_draft_input(RegionId region, const ValueType& type);
  /// The draft becomes live, just before the node `before`.
  void insert(NodeId node, NodeId before);
  /// An input that is left out must be unused, and is erased.
  void set_inputs(RegionId region, std::span<const ValueId> inputs);
  void activate(ValueId constant);
  void replace_uses(ValueId from, ValueId to);
  /// Its results must be unused, and the nodes of the bodies that it owns erased.
  void erase(NodeId node);
  void erase(ValueId constant);
  /// Frees the elements of a constant that nothing will read again.
  void release_constant(ValueId value);

 private:
  struct Use {
    NodeId user = NodeId::none;
    UseId previous = UseId::none;  // of the first use: the last
    UseId next = UseId::none;
  };
  struct Place {
    BlockId block = BlockId::none;
    NodeId before = NodeId::none;  // the node before which it was inserted
  };
  /// What others point into, and which therefore must not move with the graph.
  struct Storage;
  struct OwnedStorage : std::unique_ptr<Storage> {
    OwnedStorage();
    OwnedStorage(const OwnedStorage& other);
    OwnedStorage(OwnedStorage&&) = default;
    OwnedStorage& operator=(OwnedStorage&&) = default;
  };

  Place place(NodeId node) const {
    return index_of(node) < places_.size() ? places_[index_of(node)] : Place{};
  }

  ValueId add_value(RegionId region, NodeId producer, Life life);
  void link(UseId use);
  void unlink(UseId use);
  void* keep_bytes(const void* data, std::size_t size);

  std::vector<Node> nodes_;
  std::vector<GraphValue> values_;
  std::vector<ValueType> types_;
  std::vector<ValueId> operands_;
  std::vector<Use> uses_;  // one for each operand
  std::vector<Attribute> attributes_;
  std::deque<Tensor> constants_;  // so that pointers to them last
  std::vector<Region> regions_;
  std::vector<Block> blocks_;
  std::vector<Place> places_;  // by node, and only in an ordered graph
  std::vector<std::pair<ValueId, BlockId>> block_arguments_;
  bool is_ordered_ = false;
  bool has_defaults_ = false;
  OwnedStorage storage_;
};

}  // namespace graft
