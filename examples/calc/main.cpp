// Compiles each line of standard input to three-address code: calc PACK
// Edit the pack while it runs, and the next line is compiled with the new rules.
#include <iostream>

#include <graft/graft.hpp>

#include "adapter.hpp"

namespace {

void compile(const std::string& line, graft::ReloadablePack& rules) {
  if (const std::vector<graft::Diagnostic> errors = rules.reload(); !errors.empty()) {
    std::cerr << graft::render(errors) << "The earlier rules stay in use.\n";
  }
  try {
    calc::Function function = calc::parse(line);
    calc::Adapter adapter(function);
    std::cerr << graft::render(graft::apply(rules.current(), adapter).warnings);
    std::cout << calc::emit(function) << std::flush;
  } catch (const std::invalid_argument& error) {
    std::cerr << "error: " << error.what() << "\n";
  } catch (const graft::Error& error) {
    std::cerr << error.what();
  }
}

}  // namespace

int main(int argc, char** argv) {
  if (argc != 2) {
    std::cerr << "usage: calc PACK\n";
    return 2;
  }
  try {
    graft::ReloadablePack rules(calc::dialect(), argv[1]);
    for (std::string line; std::getline(std::cin, line);) compile(line, rules);
  } catch (const graft::Error& error) {
    std::cerr << error.what();
    return 1;
  }
  return 0;
}
