// Prints what graft infers for each value of a model's main graph, for tests and debugging.
// A line has the value's name, its type and any followed elements, between tabs.
#include <fmt/ranges.h>

#include <cstdio>
#include <exception>

#include <graft/onnx.hpp>

#include "base/text.hpp"
#include "interp/infer.hpp"

namespace {

void print_types(const graft::Pack& pack, const char* path) {
  graft::onnx::Model model = graft::onnx::Model::load(path);
  graft::infer_types(pack, model);
  const graft::Graph& graph = model.graph();
  for (std::uint32_t index = 0; index < graph.value_count(); ++index) {
    const graft::ValueId value{index};
    if (graph[value].region != graft::RegionId{0} || graph[value].omitted) continue;
    const graft::ValueType& type = graph.type(value);
    std::vector<std::string> elements;
    for (const graft::Dim element : type.elements) elements.push_back(graph.dims().text(element));
    fmt::print("{}\t{}\t{}\n", graft::printable(model.value_name(value)),
               graft::printable(text(type, graph.dims())),
               graft::printable(fmt::to_string(fmt::join(elements, "; "))));
  }
}

}  // namespace

int main(int count, char** arguments) try {
  if (count != 2) {
    std::fputs("usage: print-types MODEL\n", stderr);
    return 2;
  }
  print_types(graft::Pack::compile(graft::onnx::dialect(), {"empty", ""}), arguments[1]);
  return 0;
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
