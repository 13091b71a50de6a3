// A `graft.host.Host`. Its graph is read in one call, and the net edits are written back in one.
#pragma once

#include <graft/host.hpp>
#include <map>

#include "python/aliases.hpp"
#include "python/foreign_values.hpp"

namespace graft::python {

/// Only its constructor and `write_back` need the GIL to be held.
class ForeignHost final : public Host {
 public:
  /// With None for `host`, it has one empty region.
  ForeignHost(const py::object& dialect, const py::object& host);

  /// Tells the Python host how its graph differs from the one that it described.
  void write_back();
  const py::object& python_host() const;
  const Dialect& dialect() const { return dialect_; }
  void expect(const Pack& pack) { aliases_.expect(pack); }
  bool may_touch(NodeId node) const { return aliases_.may_touch(node); }

  void create_constant(ValueId /*value*/, const Origin& /*origin*/) override {}
  void create_node(NodeId node, const Origin& origin) override;
  void replace(ValueId from, ValueId to) override;
  void erase_node(NodeId /*node*/) override {}
  bool can_replace(ValueId from, ValueId to) const override {
    return aliases_.can_replace(from, to);
  }
  void infer(const graft::Call& call, std::span<ValueType> results) override;
  bool compute(const graft::Call& call, Computation& computation,
               std::span<Tensor> results) override;
  std::string node_name(NodeId node) const override;
  std::string value_name(ValueId value) const override;
  std::vector<Annotation> metadata(NodeId node) const override;
  std::string_view stack_trace(NodeId node) const override;

 private:
  struct Objects;
  struct Made {
    std::string_view rule;
    std::vector<NodeId> sources;
    std::vector<ValueId> replaced;  // Each is a node of the description.
  };

  RegionId read_region(py::handle region, RegionId parent);
  void read_node(py::handle node, RegionId region);
  void define(py::handle key, ValueId value, py::handle type);
  std::vector<ValueId> values_of(py::handle keys) const;
  py::object key_of(ValueId value);
  void write_node(NodeId node, NodeId before);

  Dialect dialect_;
  Aliases aliases_;
  std::shared_ptr<Objects> objects_;
  std::vector<std::string> node_names_, value_names_;
  std::vector<std::vector<Annotation>> metadata_;
  std::uint32_t described_nodes_ = 0, described_values_ = 0;
  std::map<NodeId, Made> made_;
  std::map<ValueId, ValueId> replaced_;
};

}  // namespace graft::python
