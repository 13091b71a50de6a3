// Saving, such that a model and its data file are a matching pair at every moment.
#include <fcntl.h>
#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <optional>

#include <graft/onnx.hpp>

#include "base/limits.hpp"
#include "interp/infer.hpp"
#include "onnx/io/output_file.hpp"
#include "onnx/io/writer.hpp"

namespace graft::onnx {
namespace {

namespace fs = std::filesystem;

bool fits(const EncodedModel& encoded) { return encoded.model.size() <= limits::model_bytes; }

bool is_taken(const fs::path& path) {
  struct stat status {};
  return ::lstat(path.c_str(), &status) == 0;
}

bool is_same(const fs::path& a, const fs::path& b) {
  std::error_code missing;
  return fs::equivalent(a, b, missing);
}

class Saver {
 public:
  Saver(const Graph& graph, const Model::State& state, const fs::path& path)
      : graph_(graph),
        state_(state),
        source_(*state.source),
        path_(path),
        target_(follow_links(path)) {
    if (source_.file != nullptr) inputs_.push_back(source_.file);
    for (const auto& entry : source_.data_files.opened()) {
      if (entry.second->descriptor()) inputs_.push_back(entry.second.get());
    }
  }

  void save() {
    struct stat status {};
    if (::stat(path_.c_str(), &status) == 0) {
      if (!S_ISREG(status.st_mode) || !is_same(path_, target_)) return write_through(status);
      if (::faccessat(AT_FDCWD, path_.c_str(), W_OK, AT_EACCESS) != 0) throw_system_error();
      if (is_input_data(path_)) throw Error("it holds the external data of " + source_.label);
      earlier_ = status;
      is_in_place_ = source_.file != nullptr && is_same(path_, source_.path);
    } else if (errno != ENOENT) {
      throw_system_error();
    }
    if (source_.data_files.opened().empty()) {
      const EncodedModel encoded = encode(graph_, state_, {});
      if (fits(encoded)) return stage(folder_of(target_), encoded.model)->publish(target_);
    }
    save_with_data();
  }

 private:
  void write_through(const struct stat& status) const {
    const EncodedModel encoded = encode(graph_, state_, {});
    if (!fits(encoded) && !is_same(path_, "/dev/null")) {
      throw Error("a model over 2 GB needs a data file, so it must be saved in a folder");
    }
    const int truncate = S_ISREG(status.st_mode) ? O_TRUNC : 0;
    const Descriptor file(::open(path_.c_str(), O_WRONLY | O_CLOEXEC | O_NOCTTY | truncate));
    if (!file) throw_system_error();
    write_all(file, encoded.model, inputs_);
  }

  std::unique_ptr<StagedFile> stage(const fs::path& folder, const Encoder& bytes) const {
    auto file =
        std::make_unique<StagedFile>(folder, bytes, inputs_, earlier_ ? &*earlier_ : nullptr);
    // Any other output can be made again after a loss of power; this one has no input left.
    if (is_in_place_) file->sync();
    return file;
  }

  bool is_input_data(const fs::path& path) const {
    const DataFiles::Files& files = source_.data_files.opened();
    return std::any_of(files.begin(), files.end(),
                       [&](const auto& entry) { return entry.second->is_at(path); });
  }

  bool can_keep_references() const {
    const DataFiles::Files& files = source_.data_files.opened();
    return is_in_place_ && is_same(folder_of(path_), folder_of(source_.path)) &&
           std::all_of(files.begin(), files.end(), [&](const auto& entry) {
             return entry.second->is_at(folder_of(path_) / entry.first);
           });
  }

  // Whether the file about to be replaced keeps its data under this name, and only it needs that.
  bool is_superseded(const fs::path& folder, const std::string& name) const {
    std::error_code missing;
    if (!earlier_ || !fs::is_regular_file(fs::symlink_status(folder / name, missing)) ||
        is_input_data(folder / name) || ::access(target_.c_str(), R_OK) != 0) {
      return false;
    }
    Encoder entry;
    entry.text(entry_field::key, "location");
    entry.text(entry_field::value, name);
    return InputFile(target_).bytes().find(entry.flatten()) != std::string_view::npos;
  }

  struct DataNames {
    std::string unused, superseded;
  };
  DataNames choose_data_names(const std::vector<fs::path>& folders) const {
    DataNames names;
    const std::string stem = target_.filename().string();
    // The earlier data may have the name after the first free one.
    for (unsigned number = 0, spare = 2; spare > 0; ++number) {
      std::string name = number == 0 ? stem + ".data" : fmt::format("{}.{}.data", stem, number);
      if (std::none_of(folders.begin(), folders.end(),
                       [&](const fs::path& folder) { return is_taken(folder / name); })) {
        if (names.unused.empty()) names.unused = std::move(name);
        --spare;
      } else if (names.superseded.empty() &&
                 std::all_of(folders.begin(), folders.end(),
                             [&](const fs::path& folder) { return is_superseded(folder, name); })) {
        names.superseded = std::move(name);
      }
    }
    return names;
  }

  // The data gets a name that nothing uses, and then one step switches the model over to it.
  void save_with_data() const {
    // Readers look for data beside the path that they are given, be it a link or its target.
    std::vector<fs::path> folders{folder_of(target_)};
    if (!is_same(folder_of(path_), folders[0])) folders.push_back(folder_of(path_));
    const DataNames names = choose_data_names(folders);
    DataPlan plan{.location = names.unused,
                  .moves_all = source_.data_files.opened().empty(),
                  .keeps_references = can_keep_references()};
    EncodedModel encoded = encode(graph_, state_, plan);
    if (!fits(encoded) && !plan.moves_all) {
      plan.moves_all = true;
      encoded = encode(graph_, state_, plan);
    }
    if (!fits(encoded)) throw Error("it is over protobuf's limit of 2 GB even without its weights");

    const std::unique_ptr<StagedFile> model = stage(folders[0], encoded.model);
    if (encoded.data.size() == 0) {
      model->publish(target_);
      return remove(folders, names.superseded);
    }
    std::vector<std::unique_ptr<StagedFile>> data;
    data.reserve(folders.size());
    for (const fs::path& folder : folders) data.push_back(stage(folder, encoded.data));
    std::unique_ptr<StagedFile> model_with_old_name;
    if (!names.superseded.empty() && folders.size() == 1) {
      plan.location = names.superseded;
      model_with_old_name = stage(folders[0], encode(graph_, state_, plan).model);
    }
    // Freeing a large file takes long, and must not happen between the steps below.
    const Descriptor old_data(
        ::open((folders[0] / names.superseded).c_str(), O_RDONLY | O_CLOEXEC));
    try {
      for (std::size_t i = 0; i < folders.size(); ++i) data[i]->publish(folders[i] / names.unused);
      model->publish(target_);
    } catch (const Error&) {
      remove(folders, names.unused);
      throw;
    }
    // Nothing needs the earlier data now, so the new data can take over its name.
    const bool is_renamed = model_with_old_name &&
                            data[0]->try_to_replace(folders[0] / names.superseded) &&
                            model_with_old_name->try_to_replace(target_);
    // If not, the model is saved all the same.
    remove(folders, is_renamed ? names.unused : names.superseded);
  }

  static void remove(const std::vector<fs::path>& folders, const std::string& name) {
    if (name.empty()) return;
    for (const fs::path& folder : folders) ::unlink((folder / name).c_str());
  }

  const Graph& graph_;
  const Model::State& state_;
  const Source& source_;
  fs::path path_, target_;
  std::vector<const InputFile*> inputs_;
  std::optional<struct stat> earlier_;
  bool is_in_place_ = false;
};

// A file must declare the types of its outputs, which nothing may have asked for yet.
std::optional<Model> with_types(const Model& model, const Source& source) {
  if (source.has(RegionId{0})) return std::nullopt;
  Model typed(model);
  infer_types(Pack::compile(dialect(), {"types", ""}), typed);
  return typed;
}

}  // namespace

void Model::save(const fs::path& path) const {
  try {
    const std::optional<Model> typed = with_types(*this, *state_->source);
    Saver(typed ? typed->graph() : graph(), *state_, path).save();
  } catch (const Error& error) {
    throw Error(
        fmt::format("cannot write {}: {}", path.string(), error.diagnostics().front().message));
  }
}

std::string Model::serialize() const {
  const std::optional<Model> typed = with_types(*this, *state_->source);
  const EncodedModel encoded = encode(typed ? typed->graph() : graph(), *state_, {});
  if (!fits(encoded)) {
    throw Error(state_->source->label +
                " is over protobuf's limit of 2 GB; save it to a file, which gets external data");
  }
  return encoded.model.flatten();
}

}  // namespace graft::onnx
