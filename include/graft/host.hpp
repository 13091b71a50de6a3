// The boundary between the engine and an IR.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include <graft/graph.hpp>

namespace graft {

struct Operand {
  bool present = false;
  ValueType type;                  ///< Filled in for Host::infer.
  const Tensor* tensor = nullptr;  ///< Null unless it is a constant.
};

/// One use of an operator. The operands are those of its newest declaration, even where `version`
/// holds them as attributes. The attributes are those given, without defaults.
struct Call {
  OpId op = OpId::none;
  int version = 0;  ///< The `since` of the declaration whose meaning applies; 0 if undeclared.
  std::span<const Operand> operands;
  std::span<const Attribute> attributes;
  std::uint32_t result_count = 1;
  /// A live node outside every body, so what it requires of its operands holds everywhere.
  bool always_runs = false;
  /// Unless it is null, Host::infer may say here why no run of this call can succeed.
  std::string* fault = nullptr;
};

/// What a computation may use.
class Computation {
 public:
  virtual ~Computation() = default;
  /// A call with larger results must be declined, before they are allocated.
  virtual std::size_t byte_limit() const = 0;
  /// True when a model is being rewritten, false when a rule test runs a graph on values.
  virtual bool is_folding() const = 0;
  /// Whether an element that the operator leaves undefined may take any value, as it does in a
  /// runtime. If not, the call must be declined.
  virtual bool accepts_undefined() const { return false; }
  /// Charges for about `steps` arithmetic operations. False means that the call must be declined.
  virtual bool spend(std::uint64_t steps) = 0;
  /// The outputs of a body, if they can be computed.
  virtual std::optional<std::vector<Tensor>> run(RegionId body, std::span<const Tensor> inputs) = 0;
};

/// What the finite elements of a value came to on sample inputs.
struct Measurement {
  std::uint64_t count = 0;
  double mean = 0, spread = 0, low = 0, high = 0;  ///< The spread is the standard deviation.
};
/// By value. One that was not computed has a count of 0, or lies past the end.
using Measurements = std::vector<Measurement>;

/// Why a node is made.
struct Origin {
  std::string_view rule;
  std::span<const NodeId> sources;  ///< The nodes that the rewrite replaces, its root first.
  /// In an ordered graph, a new node belongs just before this one, which is still there.
  NodeId before = NodeId::none;
};

/// An adapter fills `graph()` from its IR, and repeats there each edit that it is told of. All that
/// can fail is checked before the first edit of a rewrite, and the edits come in this order: new
/// constants and nodes, operands first; replacements; erasures, users first.
class Host {
 public:
  virtual ~Host() = default;

  Graph& graph() { return borrowed_ != nullptr ? *borrowed_ : graph_; }
  const Graph& graph() const { return borrowed_ != nullptr ? *borrowed_ : graph_; }

  virtual void create_constant(ValueId value, const Origin& origin) = 0;
  virtual void create_node(NodeId node, const Origin& origin) = 0;
  /// Every use of `from` becomes one of `to`. The graph changes just after this call.
  virtual void replace(ValueId from, ValueId to) = 0;
  virtual void erase_node(NodeId node) = 0;
  virtual void erase_constant(ValueId /*value*/) {}
  /// Whether the two edits below are repeated in the IR. Packs that need them fail without that.
  virtual bool edits_interfaces() const { return false; }
  /// Why this input or output of region 0 cannot be restated; empty if it can.
  virtual std::string_view why_fixed(ValueId /*value*/) const { return {}; }
  /// `to` takes the place and the name of `from` among the inputs of region 0, if it is a new
  /// input, and otherwise among its outputs. The graph changes just after this call.
  virtual void restate(ValueId /*from*/, ValueId /*to*/) {}
  /// A new region has become whole, which is the body of the operator Region::function.
  virtual void create_function(RegionId /*body*/) {}
  /// A run has ended. After a rule with several roots, Graph::sorted_nodes may have a new order.
  virtual void finish() {}
  /// For a host that stores the type of each value: whether they must be inferred, and that they
  /// were.
  virtual bool lacks_types() const { return false; }
  virtual void types_completed() {}

  /// Whether a copy of this adapter has a copy of the IR, so that editing one leaves the other
  /// alone.
  virtual bool copies_own_their_ir() const { return false; }
  /// False where `to` cannot stand for `from` without an identity between them, as when both have
  /// names that must stay. `to` may be a draft.
  virtual bool can_replace(ValueId /*from*/, ValueId /*to*/) const { return true; }
  /// Adds what it can prove to `results`, which start unknown. The types of the inputs and outputs
  /// of the call's bodies are in the graph.
  virtual void infer(const Call& /*call*/, std::span<ValueType> /*results*/) {}
  /// What holds on every run of a body for its input at `position`.
  virtual ValueType infer_body_input(const Call& /*call*/, std::size_t /*position*/) { return {}; }
  /// Fills `results` exactly as running the operator would, or declines with false.
  virtual bool compute(const Call& /*call*/, Computation& /*computation*/,
                       std::span<Tensor> /*results*/) {
    return false;
  }
  /// For `enable inlining`: adds, as drafts in the node's region, the body that a call or a decided
  /// branch stands for, and returns a value for each result of the node.
  virtual std::optional<std::vector<ValueId>> inline_body(NodeId /*node*/) { return std::nullopt; }

  /// For reports and provenance.
  virtual std::string node_name(NodeId node) const;
  virtual std::string value_name(ValueId value) const;
  struct Annotation {
    std::string_view key, value;
  };
  /// What the IR notes on a node, such as the source line that it came from.
  virtual std::vector<Annotation> metadata(NodeId /*node*/) const { return {}; }
  virtual void set_metadata(NodeId /*node*/, const Annotation& /*annotation*/) {}
  /// The code that a node of the input was made from, if the IR notes it.
  virtual std::string_view stack_trace(NodeId /*node*/) const { return {}; }
  /// During a rewrite by `inlining`: the node of the body that a new node is a copy of.
  virtual NodeId copied_from(NodeId /*node*/, const Origin& /*origin*/) const {
    return NodeId::none;
  }

  /// If set, a run calls it when a rule first asks for `measured(x)`. It must not edit the host.
  std::function<std::shared_ptr<const Measurements>(const Host&)> measure;

 protected:
  Host() = default;
  /// For a host that works on another's index.
  explicit Host(Graph& borrowed) : borrowed_(&borrowed) {}
  Host(const Host&) = default;
  Host(Host&&) = default;
  Host& operator=(const Host&) = default;
  Host& operator=(Host&&) = default;

 private:
  Graph graph_;
  Graph* borrowed_ = nullptr;
};

}  // namespace graft
