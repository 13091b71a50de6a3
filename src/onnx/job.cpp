// The steps and options that a job has for an ONNX model.
#include <algorithm>
#include <climits>

#include <graft/onnx.hpp>
#include <graft/provenance.hpp>

#include "onnx/io/save.hpp"
#include "onnx/io/side_file.hpp"

namespace graft::onnx {
namespace {

Model& model_of(Host& host) { return dynamic_cast<Model&>(host); }

}  // namespace

std::vector<Option> Job::option_table(Purpose purpose) {
  std::vector<Option> table;
  if (purpose == Purpose::apply) {
    table = {
        {"-o,--output", &output, "The file to write, or -; it may be MODEL", "OUT", true},
        {"--data-file", &data_file, "Put the weights in this file beside OUT", "NAME"},
        {"--provenance", &provenance_file, "Write each node's history, for 'graft why'", "FILE"},
    };
  }
  table.push_back({"--opset", &opset, "First convert the model to this opset", "N"});
  for (Option& option : graft::Job::option_table(purpose)) table.push_back(std::move(option));
  return table;
}

void Job::check_outputs(const std::filesystem::path& input) const {
  if (data_file && !output) throw UsageError("--data-file needs an output file to lie beside");
  if (output) check_model_path(*output, data_file.value_or(""));
  if (!provenance_file) return;
  require_own_place("--provenance", *provenance_file, input, output.value_or(""));
  if (output && data_file && is_same_place(*provenance_file, folder_of(*output) / *data_file)) {
    throw UsageError("--provenance would overwrite the data file " + *data_file);
  }
  check_writable(*provenance_file);
}

std::string Job::save(Model& model) {
  // The provenance is written first, so that a failure there leaves no model either.
  std::optional<SideFile> history;
  if (provenance_file && recorder() != nullptr) {
    history.emplace(*provenance_file);
    recorder()->write_json([&](std::string_view piece) { history->write(piece); });
  }
  std::string bytes;
  if (output) {
    model.save(*output, data_file.value_or(""));
  } else {
    bytes = model.serialize();
  }
  if (history) history->publish();
  end_phase("save");
  return bytes;
}

bool Job::records_provenance() const { return wants_provenance || provenance_file; }

void Job::convert(Host& host, std::span<Observer* const> observers) {
  if (!opset) return;
  model_of(host).raise_opset(static_cast<int>(std::min<std::uint64_t>(*opset, INT_MAX)), observers);
  end_phase("convert");
}

std::unique_ptr<Host> Job::copy(const Host& host) const {
  return std::make_unique<Model>(dynamic_cast<const Model&>(host));
}

}  // namespace graft::onnx
