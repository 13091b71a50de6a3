#include <graft/check.hpp>

namespace graft {
namespace {

class MemoryHost final : public Host {
 public:
  void create_constant(ValueId /*value*/, const Origin& /*origin*/) override {}
  void create_node(NodeId /*node*/, const Origin& /*origin*/) override {}
  void replace(ValueId /*from*/, ValueId /*to*/) override {}
  void erase_node(NodeId /*node*/) override {}
  bool copies_own_their_ir() const override { return true; }
};

}  // namespace

std::unique_ptr<Host> memory_host(int opset) {
  auto host = std::make_unique<MemoryHost>();
  const RegionId region = host->graph().add_region();
  if (opset != 0) host->graph().set_opset(region, "", opset);
  return host;
}

}  // namespace graft
