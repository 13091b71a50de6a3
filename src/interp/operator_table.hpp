// Links a program's operator declarations to a graph's operators.
#pragma once

#include <deque>
#include <span>
#include <vector>

#include <graft/graph.hpp>

#include "program/program.hpp"

namespace graft {

/// An operator as one opset has it.
struct Form {
  const OperatorVersion* version = nullptr;  // null if the opset lacks it, or it is undeclared
  std::span<const Placement> placements;
  bool is_direct = true;  // its inputs stand where those of the newest form do
  bool has_newest_defaults = true;

  explicit operator bool() const { return version != nullptr; }
  const OperatorVersion* operator->() const { return version; }
};

struct Operator {
  OpId id = OpId::none;
  OpName name;
  std::uint32_t index = no_index;                    // in Program::operators
  const OperatorDeclaration* declaration = nullptr;  // null if undeclared
  std::span<const Parameter> parameters;
  std::uint32_t input_count = 0;
  Form newest;

  RegionId cached_region = RegionId::none;
  Form cached_form;

  bool has(Trait trait) const { return declaration != nullptr && declaration->has(trait); }
  /// The parameter that the input at `position` belongs to, or no_index.
  std::uint32_t parameter_at(std::size_t position) const {
    if (position < input_count) return static_cast<std::uint32_t>(position);
    const bool is_open = input_count > 0 && newest.placements[input_count - 1].variadic;
    return is_open ? input_count - 1 : no_index;
  }
};

class OperatorTable {
 public:
  OperatorTable(const Program& program, Graph& graph) : program_(program), graph_(graph) {}

  Operator& operator[](OpId id) {
    Operator* op = index_of(id) < by_id_.size() ? by_id_[index_of(id)] : nullptr;
    return op != nullptr ? *op : link(id);
  }
  Operator& of(NodeId node) { return (*this)[graph_[node].op]; }
  Operator& declared(std::uint32_t index);

  Form form(Operator& op, RegionId region) {
    if (op.cached_region != region) look_up_form(op, region);
    return op.cached_form;
  }
  Form form(NodeId node) {
    const Node& record = graph_[node];
    Operator& op = (*this)[record.op];
    return record.opset == 0 ? form(op, record.region) : form_at(op, record.opset);
  }
  /// Without an opset, the newest.
  Form form_at(const Operator& op, std::optional<int> opset) const;
  const Lowering& lowering(Primitive primitive);
  /// What `region` imports for a domain, or would import; nothing means the newest.
  std::optional<int> opset(RegionId region, std::string_view domain) const;
  /// Imports the domain of a new node, if its graph does not yet.
  void import_domain(NodeId node);

  /// The parameter with this name in rules, or no_index.
  std::uint32_t parameter_named(const Operator& op, std::string_view name) const;
  /// The parameter that `form` holds as this attribute, or no_index.
  std::uint32_t parameter_stored_as(const Form& form, std::string_view attribute) const;

 private:
  Operator& link(OpId id);
  void look_up_form(Operator& op, RegionId region);
  Form make_form(const Operator& op, const OperatorVersion& version) const;

  const Program& program_;
  Graph& graph_;
  std::deque<Operator> operators_;
  std::vector<Operator*> by_id_, by_index_;
  std::vector<std::optional<Lowering>> lowerings_;
};

}  // namespace graft
