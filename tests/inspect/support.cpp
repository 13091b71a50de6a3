#include "support.hpp"

#include <cstdlib>

namespace graft::onnx::testing {

Bytes step(std::string_view text, const Bytes& more) {
  const std::string_view outputs = text.substr(text.find("-> ") + 3);
  return node(text, named("n" + std::string(outputs.substr(0, outputs.find(',')))) + more);
}

Bytes scalar(std::string_view name, float number) {
  return field(5, tensor(name, DType::f32, {}, field(9, floats({number}))));
}

Model model_of(const Bytes& graph, int opset) {
  return parse(model(input("x", DType::f32, {2, 3}) + graph + output("y"), opset));
}

Pack pack_of(std::string_view rules) {
  return Pack::compile(dialect(), {"my.rule", std::string(rules)});
}

std::vector<std::filesystem::path> real_models() {
  std::vector<std::filesystem::path> paths{"examples/whisper.onnx"};
  if (const char* folder = std::getenv("GRAFT_MODELS")) {
    for (const auto& entry : std::filesystem::directory_iterator(folder)) {
      if (entry.path().extension() == ".onnx") paths.push_back(entry.path());
    }
  }
  return paths;
}

}  // namespace graft::onnx::testing
