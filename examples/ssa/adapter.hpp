// Lets graft rewrite an ssa::Function in place.
#pragma once

#include <list>
#include <string>
#include <vector>

#include <graft/host.hpp>

#include "ir.hpp"

namespace ssa {

/// A rule may take an edge out of the control-flow graph, so call `prune` after a run.
class Adapter : public graft::Host {
 public:
  explicit Adapter(Function& function);

  void create_constant(graft::ValueId value, const graft::Origin& origin) override;
  void create_node(graft::NodeId node, const graft::Origin& origin) override;
  void replace(graft::ValueId from, graft::ValueId to) override;
  void erase_node(graft::NodeId node) override;
  std::string node_name(graft::NodeId node) const override;
  std::string value_name(graft::ValueId value) const override;

 protected:
  struct Place {
    Block* block = nullptr;
    std::list<Instruction>::iterator instruction;
  };

  // By graft's ids.
  std::vector<Place> places_;
  std::vector<Instruction*> values_;

 private:
  void add_node(graft::BlockId block, Place place);
  graft::ValueType value_type(Type type);
  void bind(graft::NodeId node, Place place);
  void bind(graft::ValueId value, Instruction& instruction);

  Function& function_;
  graft::DimList scalar_shape_;
  std::string name_prefix_ = "%t";  // for new values; no name of the input starts with it
};

}  // namespace ssa
