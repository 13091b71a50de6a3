#include <graft/host.hpp>

namespace graft {

std::string Host::node_name(NodeId node) const {
  return std::string(graph().op_name(graph()[node].op).name) + "_" + std::to_string(index_of(node));
}

std::string Host::value_name(ValueId value) const { return "%" + std::to_string(index_of(value)); }

}  // namespace graft
