// Optimizes a function and prints it: ssa DIALECT PACK FILE [ARGUMENT]...
// With arguments, it also runs the result. The time of the rewriting goes to standard error.
#include <charconv>
#include <ctime>
#include <fstream>
#include <iostream>
#include <sstream>

#include <graft/onnx.hpp>
#include <graft/rewrite.hpp>

#include "adapter.hpp"

namespace {

graft::SourceFile read_source(const std::string& path) {
  const std::ifstream file(path, std::ios::binary);
  if (!file) throw std::invalid_argument("cannot read " + path);
  std::ostringstream text;
  text << file.rdbuf();
  return {path, text.str()};
}

std::uint64_t number(const std::string& text) {
  std::int64_t value = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  if (error != std::errc() || *end != '\0') throw std::invalid_argument(text + " is not a number");
  return value;
}

void optimize(ssa::Function& function, const graft::Pack& pack) {
  const std::clock_t start = std::clock();
  ssa::Adapter adapter(function);
  const graft::RunResult result = graft::apply(pack, adapter);
  std::cerr << graft::render(result.warnings) << result.rewrites << " rewrites in "
            << static_cast<double>(std::clock() - start) / CLOCKS_PER_SEC << " s\n";
  ssa::prune(function);
  ssa::verify(function);
}

}  // namespace

int main(int argc, char** argv) {
  if (argc < 4) {
    std::cerr << "usage: ssa DIALECT PACK FILE [ARGUMENT]...\n";
    return 2;
  }
  try {
    const graft::Dialect dialect(read_source(argv[1]), graft::onnx::dialect());
    ssa::Function function = ssa::parse(read_source(argv[3]).text);
    optimize(function, graft::Pack::load(dialect, argv[2]));
    std::cout << ssa::print(function);

    std::vector<std::uint64_t> arguments;
    for (int i = 4; i < argc; ++i) arguments.push_back(number(argv[i]));
    if (!arguments.empty()) std::cout << ssa::run(function, arguments, 1'000'000);
  } catch (const std::invalid_argument& error) {
    std::cerr << "error: " << error.what() << "\n";
    return 1;
  } catch (const graft::Error& error) {
    std::cerr << error.what();
    return 1;
  }
  return 0;
}
