#include "cli/packs.hpp"

#include "cli/terminal.hpp"

namespace graft::cli {
namespace {

void add_settings(PackArguments& arguments, Parameters& parameters) {
  parameters.push_back({"-I,--include", &arguments.folders,
                        "Look for dotted names here, and then in GRAFT_PATH", "FOLDER"});
  parameters.push_back({"-D,--define", &arguments.definitions, "Set a param", "NAME=VALUE"});
}

}  // namespace

void PackArguments::add_options(Parameters& parameters, const char* help) {
  parameters.push_back({"-r,--rules", &names, help, "PACK"});
  add_settings(*this, parameters);
}

void PackArguments::add_positional(Parameters& parameters, const char* help) {
  parameters.push_back({.names = "PACK", .target = &names, .help = help, .required = true});
  add_settings(*this, parameters);
}

std::vector<Pack> PackArguments::load(const Dialect& dialect) const {
  std::vector<Diagnostic> diagnostics;
  std::vector<Pack> packs = load(dialect, options(), diagnostics);
  if (packs.size() < names.size()) throw Error(std::move(diagnostics));
  report(diagnostics);
  return packs;
}

void PackArguments::load_into(onnx::Job& job) {
  if (names.empty()) names.emplace_back(onnx::default_pack);
  job.load_target(options());
  companions = job.legalizers;
  job.packs = load(onnx::dialect());
  job.validate();
}

}  // namespace graft::cli
