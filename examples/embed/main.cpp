// A program that rewrites an ONNX file: embed IN OUT [PACK]
#include <iostream>

#include <graft/graft.hpp>

int main(int argc, char** argv) {
  if (argc != 3 && argc != 4) {
    std::cerr << "usage: embed IN OUT [PACK]\n";
    return 2;
  }
  try {
    const auto pack =
        graft::Pack::load(graft::onnx::dialect(), argc == 4 ? argv[3] : "std.cleanup");
    auto model = graft::onnx::Model::load(argv[1]);
    const graft::RunResult result = graft::apply(pack, model);
    model.save(argv[2]);
    std::cout << result.rewrites << " rewrites\n";
  } catch (const graft::Error& error) {
    std::cerr << error.what();
    return 1;
  }
  return 0;
}
