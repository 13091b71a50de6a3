// The steps and options that a job has for an ONNX model.
#include <fmt/ranges.h>

#include <algorithm>
#include <boost/algorithm/string/trim.hpp>
#include <climits>
#include <utility>

#include <graft/onnx.hpp>
#include <graft/provenance.hpp>
#include <graft/target.hpp>

#include "base/activity.hpp"
#include "driver/options.hpp"
#include "onnx/io/save.hpp"
#include "onnx/io/side_file.hpp"

namespace graft::onnx {
namespace {

Model& model_of(Host& host) { return dynamic_cast<Model&>(host); }

std::string pack_of_target(const std::string& name) {
  const std::vector<std::string> built_in{"ort-cpu", "ort-cuda", "ort-webgpu"};
  if (std::find(built_in.begin(), built_in.end(), name) != built_in.end()) {
    return "std.targets.ort_" + name.substr(name.find('-') + 1);
  }
  std::error_code missing;
  const std::string meant = suggestion(name, built_in);
  if (meant.empty() || name.find('.') != std::string::npos ||
      std::filesystem::exists(name, missing))
    return name;
  throw UsageError(fmt::format("--target: there is no target '{}'{}", name, meant));
}

Size size_from(std::string_view option, const Argument& given) {
  if (std::holds_alternative<std::monostate>(given)) return "?";
  if (const auto* number = std::get_if<std::int64_t>(&given)) {
    return size_from(option, std::to_string(*number));
  }
  const auto* typed = std::get_if<std::string>(&given);
  const std::string text = typed != nullptr ? boost::algorithm::trim_copy(*typed) : "";
  // Other tools write -1 for a size that is free.
  if (text == "-1" || text == "_") return "?";
  constexpr std::uint64_t largest = std::uint64_t{1} << 62U;
  if (!text.empty() && text.find_first_of("+-.0123456789") != 0) return text;
  if (!text.empty() && parse_count(option, text) < largest) return std::stoll(text);
  throw UsageError(fmt::format("{}: a size is a whole number or a name, not '{}'", option, text));
}

std::vector<Size> shape_from(const Argument& given) {
  constexpr std::string_view option = "--input-shape";
  std::vector<Size> shape;
  if (const auto* list = std::get_if<std::vector<Argument>>(&given)) {
    for (const Argument& size : *list) shape.push_back(size_from(option, size));
  } else if (const auto* typed = std::get_if<std::string>(&given)) {
    std::string_view text = *typed;
    if (text.starts_with('[') && text.ends_with(']')) text = text.substr(1, text.size() - 2);
    std::vector<std::string> sizes;
    if (!text.empty()) Option{.target = Option::List{&sizes}}.set(text);
    for (const std::string& size : sizes) shape.push_back(size_from(option, size));
  } else {
    throw UsageError("--input-shape: a shape is a list of sizes");
  }
  return shape;
}

std::string name_from(const Argument& given) {
  if (const auto* name = std::get_if<std::string>(&given)) return *name;
  throw UsageError("--rename: a name is a string");
}

// An option of pairs that fills `map`, with each value passed through `convert`.
template <class Map, class Convert>
Option pairs(const char* option, char separator, Map& map, Convert convert, const char* help,
             const char* value_name) {
  const auto add = [option, &map, convert](const std::string& name, const Argument& value) {
    if (map.emplace(name, convert(value)).second) return;
    throw UsageError(fmt::format("{}: '{}' is given twice", option, name));
  };
  return {option, Option::Pairs{separator, add}, help, value_name};
}

std::vector<Option> interface_options(Interface& interface) {
  const auto dim_from = [](const Argument& given) { return size_from("--dim", given); };
  return {
      {"--inputs", Option::List{&interface.inputs}, "Cut the model: it starts at these values",
       "A,B"},
      {"--outputs", Option::List{&interface.outputs}, "Cut the model: it ends at these values",
       "C,D"},
      {"--add-output", &interface.added_outputs, "Keep the outputs, and add this one", "VALUE"},
      pairs("--input-shape", ':', interface.shapes, shape_from, "Replace an input's shape",
            "NAME:1,3,h,w"),
      pairs("--dim", '=', interface.dims, dim_from, "Fix or rename a named size", "NAME=SIZE"),
      pairs("--input-value", '=', interface.values, std::identity(),
            "Make an input a constant: an expression or a .npy file", "NAME=VALUE"),
      {"--freeze-initializers", &interface.freezes_initializers,
       "Make constants of the initializers that are also inputs"},
      pairs("--rename", '=', interface.names, name_from, "Rename an input or an output", "OLD=NEW"),
  };
}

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
  for (Option& option : interface_options(interface)) table.push_back(std::move(option));
  table.push_back({"--opset", &opset, "First convert the model to this opset", "N"});
  table.push_back({"--target", &target_name,
                   "Keep within a target: a file, ort-cpu, ort-cuda or ort-webgpu", "TARGET"});
  for (Option& option : graft::Job::option_table(purpose)) table.push_back(std::move(option));
  return table;
}

void Job::load_target(const PackOptions& settings) {
  if (target_name && !target)
    target = Pack::load(dialect(), pack_of_target(*target_name), settings);
  if (target && legalizers.empty())
    legalizers = {*target, Pack::load(dialect(), "std.legalize", settings)};
}

void Job::validate() {
  load_target({});
  graft::Job::validate();
  if (!target) return;
  // A file that is both a pack of the job and its target runs once.
  std::erase_if(legalizers, [this](const Pack& own) {
    return own.name() == target->name() &&
           std::any_of(packs.begin(), packs.end(),
                       [&](const Pack& pack) { return pack.name() == own.name(); });
  });
  const std::optional<std::vector<int>> taken = target_opsets(*target);
  if (!taken) return;
  if (taken->empty()) throw Error("the target's blocks have no opset in common");
  if (opset && std::none_of(taken->begin(), taken->end(),
                            [this](int one) { return std::cmp_equal(one, *opset); })) {
    throw UsageError(fmt::format("--opset: the target takes only {}, and not {}",
                                 fmt::join(*taken, ", "), *opset));
  }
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
  model.infer_shapes();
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

void Job::edit_interface(Host& host, std::span<Observer* const> observers) {
  if (interface.empty()) return;
  model_of(host).edit_interface(interface, observers);
  end_phase("interface");
}

void Job::accept(Host& host) {
  // The nodes of a branch that the new inputs decide are sure to run only now that it is inlined.
  if (interface.changes_sizes()) model_of(host).check_shapes();
}

void Job::convert(Host& host, std::span<Observer* const> observers) {
  std::optional<int> wanted;
  const std::optional<int> current = host.graph().opset(RegionId{0}, "");
  if (opset) {
    wanted = static_cast<int>(std::min<std::uint64_t>(*opset, INT_MAX));
  } else if (const auto taken = target ? target_opsets(*target) : std::nullopt; taken && current) {
    // The newest that is not above the model's, or else the oldest.
    const auto above = std::upper_bound(taken->begin(), taken->end(), *current);
    wanted = above == taken->begin() ? *above : *std::prev(above);
  }
  if (!wanted) return;
  Activity(fmt::format("converting to opset {}", *wanted)).run([&] {
    model_of(host).convert_opset(*wanted, observers);
  });
  end_phase("convert");
}

Feed Job::default_inputs(const Host& host) const {
  return dynamic_cast<const Model&>(host).default_inputs();
}

std::unique_ptr<Host> Job::copy(const Host& host) const {
  return std::make_unique<Model>(dynamic_cast<const Model&>(host));
}

}  // namespace graft::onnx
