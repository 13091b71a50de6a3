#include "interp/infer.hpp"

#include "interp/context.hpp"

namespace graft {

void infer_types(const Pack& pack, Host& host) {
  Context context(pack, host);
  for (std::uint32_t index = 0; index < context.graph.value_count(); ++index) {
    const ValueId value{index};
    if (context.graph[value].life != Life::live) continue;
    context.begin(context.graph[value].region);
    context.facts.type(value);
  }
}

}  // namespace graft
