// Restates one node for a newer opset.
#pragma once

#include <initializer_list>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include <graft/graph.hpp>

#include "program/program.hpp"

namespace graft::onnx {

/// Thrown for a node that the newer opset cannot express.
struct Inconvertible {
  std::string reason;
};

/// Two opsets of ONNX's own domain.
struct OpsetChange {
  bool crosses(int opset) const { return from < opset && opset <= to; }
  int from = 0, to = 0;
};

/// Null if the opset lacks the operator.
const OperatorVersion* version_in(const Program& prelude, std::string_view op, int opset);
/// Whether some uses of the operator must be written in another way.
bool needs_conversion(const Program& prelude, std::string_view op, OpsetChange change);

/// Starts as a copy of the node, which the steps in conversion_steps.cpp then edit. All that it
/// adds to the graph is drafts.
class Conversion {
 public:
  Conversion(Graph& graph, const Program& prelude, NodeId node, OpsetChange change);

  /// Adds the new nodes, and returns a value for each result of the old one; none if it is unused.
  std::vector<ValueId> run();
  /// The new node that takes the old one's name.
  NodeId principal() const { return principal_; }

  ValueId input(std::size_t position) const {
    return position < inputs.size() ? inputs[position] : ValueId::none;
  }
  void set_input(std::size_t position, ValueId value);
  bool is_used(std::uint32_t result) const;
  std::optional<std::size_t> rank(ValueId value) const;

  /// Null if it is absent.
  template <class T>
  const T* attribute(std::string_view name) const {
    const Attribute* found = find_attribute(attributes, name);
    if (found == nullptr) return nullptr;
    if (const T* value = std::get_if<T>(&found->value)) return value;
    refuse_attribute(name);
  }
  template <class T>
  T attribute_or(std::string_view name, T fallback) const {
    const T* value = attribute<T>(name);
    return value != nullptr ? *value : fallback;
  }
  void set(std::string_view name, Attribute::Payload value);
  void drop(std::string_view name);

  ValueId constant(Tensor tensor);
  ValueId integers(std::initializer_list<std::int64_t> numbers);
  ValueId reals(std::span<const double> numbers);
  /// A scalar of the element type that `like` has.
  ValueId scalar_like(double number, ValueId like);
  ValueId emit(std::string_view name, std::initializer_list<ValueId> operands,
               std::initializer_list<Attribute> settings = {});
  /// Adds the node as it stands now.
  std::vector<ValueId> emit_self();

  Graph& graph;
  const NodeId node;
  const OpsetChange change;
  RegionId region;
  std::string_view op;
  std::vector<ValueId> inputs;
  std::vector<Attribute> attributes;
  std::uint32_t result_count;
  /// Set by a step that has added all the nodes itself.
  std::optional<std::vector<ValueId>> results;

 private:
  [[noreturn]] static void refuse_attribute(std::string_view name);
  void move_attributes_to_inputs();
  ValueId as_input(const Attribute& attribute, bool is_like_first_input);

  const Program& prelude_;
  NodeId principal_ = NodeId::none;
};

/// A change to an operator that its declarations do not describe.
struct ConversionStep {
  std::string_view op;
  int opset;
  void (*convert)(Conversion&);
  /// It runs while the attributes that become inputs still are attributes.
  bool is_early = false;
};
/// In the order in which they apply.
std::span<const ConversionStep> conversion_steps();

}  // namespace graft::onnx
