#include "cli/checking/dialect.hpp"

#include <graft/onnx.hpp>

#include "cli/terminal.hpp"
#include "sema/sources.hpp"

namespace graft::cli {

void DialectArgument::add_option(Parameters& parameters) {
  parameters.push_back(
      {"--dialect", &file, "Use this file's operators in place of ONNX's", "FILE"});
}

Dialect DialectArgument::load() const {
  if (!file) return onnx::dialect();
  return Dialect(sema::read_file(*file), onnx::dialect());
}

HostFactory DialectArgument::hosts() const {
  if (file) return memory_host;
  return [](int opset) {
    return std::make_unique<onnx::Model>(
        onnx::Model::empty(opset == 0 ? onnx::newest_opset : opset));
  };
}

std::vector<Pack> load_for_checking(const PackSelection& selection, const Dialect& dialect) {
  PackOptions options = selection.options();
  options.allow_missing_externs = true;
  std::vector<Diagnostic> diagnostics;
  std::vector<Pack> packs = selection.load(dialect, options, diagnostics);
  if (packs.size() < selection.names.size()) throw Error(std::move(diagnostics));
  report(diagnostics);
  return packs;
}

}  // namespace graft::cli
