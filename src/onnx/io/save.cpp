// Saving, such that a model and its data file are a matching pair at every moment.
#include "onnx/io/save.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <optional>

#include <graft/onnx.hpp>

#include "base/limits.hpp"
#include "onnx/io/formats.hpp"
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

void check_names(const fs::path& path, std::string_view data_file) {
  reject_other_extension(path);
  if (is_standard_stream(path) && ::isatty(STDOUT_FILENO) != 0) {
    throw Error("a model is binary, and standard output is a terminal");
  }
  if (data_file.empty()) return;
  if (is_stream(path)) throw Error("a model with a data file must be saved in a folder");
  if (data_file.find_first_of(std::string_view("/\0", 2)) != std::string_view::npos ||
      fs::is_directory(folder_of(path) / data_file)) {
    throw Error(fmt::format("the data file lies beside the model, and {} is not a file's name",
                            in_quotes(data_file)));
  }
  if (path.filename() == data_file || follow_links(path).filename() == data_file) {
    throw Error("the data file cannot have the model's own name");
  }
}

class Saver {
 public:
  Saver(const Graph& graph, const Model::State& state, const fs::path& path,
        std::string_view data_file)
      : graph_(graph),
        state_(state),
        source_(*state.source),
        data_files_(source_.data_files),
        path_(path),
        target_(follow_links(path)),
        data_file_(data_file) {
    if (source_.file != nullptr) inputs_.add(*source_.file);
    for (const auto& entry : data_files_.opened()) inputs_.add(*entry.second);
  }

  void save() {
    if (is_stream(path_)) return write_through();
    if (data_files_.has(path_)) throw Error("it holds the external data of " + source_.label);
    is_in_place_ = source_.file != nullptr && is_same(path_, source_.path);
    if (leads_to_shared_file()) target_ = path_;

    // Another writer of this file would take its data for ours, or remove ours as superseded.
    const WriteLock lock(target_);
    struct stat status {};
    if (::stat(target_.c_str(), &status) != 0) {
      if (errno != ENOENT) throw_system_error();
    } else if (!fs::is_symlink(target_)) {
      if (::faccessat(AT_FDCWD, target_.c_str(), W_OK, AT_EACCESS) != 0) throw_system_error();
      earlier_ = status;
    }
    if (data_files_.opened().empty() && data_file_.empty()) {
      const EncodedModel encoded = encode(graph_, state_, {});
      if (fits(encoded)) return stage(folder_of(target_), encoded.model)->publish(target_);
    }
    save_with_data();
  }

 private:
  // A cache such as Hugging Face's keeps each content once, and every revision links to it. There
  // the link is replaced, and not followed.
  bool leads_to_shared_file() const {
    std::error_code missing;
    return fs::canonical(folder_of(target_), missing).filename() == "blobs" ||
           (is_in_place_ && data_files_.has_links_out());
  }

  void write_through() const {
    const EncodedModel encoded = encode(graph_, state_, {});
    if (!fits(encoded) && !is_same(path_, "/dev/null")) {
      throw Error("a model over 2 GB needs a data file, so it must be saved in a folder");
    }
    write_all(open_stream(path_), encoded.model, inputs_);
  }

  std::unique_ptr<StagedFile> stage(const fs::path& folder, const Encoder& bytes) const {
    auto file =
        std::make_unique<StagedFile>(folder, bytes, inputs_, earlier_ ? &*earlier_ : nullptr);
    // Any other output can be made again after a loss of power; this one has no input left.
    if (is_in_place_) file->sync();
    return file;
  }

  bool can_keep_references() const {
    const DataFiles::Files& files = data_files_.opened();
    return is_in_place_ && data_file_.empty() && !data_files_.has_links_out() &&
           is_same(folder_of(path_), folder_of(source_.path)) &&
           std::all_of(files.begin(), files.end(), [&](const auto& entry) {
             return entry.second->is_at(folder_of(path_) / entry.first);
           });
  }

  // Whether the file about to be replaced keeps its data under this name, and only it needs that.
  bool is_superseded(const fs::path& folder, const std::string& name) const {
    std::error_code missing;
    if (!earlier_ || !fs::is_regular_file(fs::symlink_status(folder / name, missing)) ||
        data_files_.has(folder / name) || ::access(target_.c_str(), R_OK) != 0) {
      return false;
    }
    Encoder entry;
    entry.text(entry_field::key, "location");
    entry.text(entry_field::value, name);
    return InputFile(target_).bytes().find(entry.flatten()) != std::string_view::npos;
  }

  struct DataNames {
    std::string unused;      // where the data is put first
    std::string final;       // where it stays
    std::string superseded;  // the earlier output's data
  };
  DataNames choose_data_names(const std::vector<fs::path>& folders) const {
    const auto is_free = [&](const std::string& name) {
      return std::none_of(folders.begin(), folders.end(),
                          [&](const fs::path& folder) { return is_taken(folder / name); });
    };
    DataNames names;
    const std::string stem = target_.filename().string();
    // The earlier data may have the name after the first free one.
    for (unsigned number = 0, spare = 2; spare > 0; ++number) {
      std::string name = number == 0 ? stem + ".data" : fmt::format("{}.{}.data", stem, number);
      if (is_free(name)) {
        if (names.unused.empty()) names.unused = std::move(name);
        --spare;
      } else if (names.superseded.empty() &&
                 std::all_of(folders.begin(), folders.end(),
                             [&](const fs::path& folder) { return is_superseded(folder, name); })) {
        names.superseded = std::move(name);
      }
    }
    if (data_file_.empty()) {
      names.final = names.superseded.empty() ? names.unused : names.superseded;
      return names;
    }
    for (const fs::path& folder : folders) {
      const fs::path place = folder / data_file_;
      if (is_in_place_ || !(data_files_.has(place) || is_same(place, source_.path))) continue;
      throw Error(
          fmt::format("the data file {} is a part of {}", in_quotes(data_file_), source_.label));
    }
    if (is_free(data_file_)) names.unused = data_file_;
    names.final = data_file_;
    return names;
  }

  // The data gets a name that nothing uses, and then one step switches the model over to it.
  void save_with_data() const {
    // Readers look for data beside the path that they are given, be it a link or its target.
    std::vector<fs::path> folders{folder_of(target_)};
    if (!is_same(folder_of(path_), folders[0])) folders.push_back(folder_of(path_));
    const DataNames names = choose_data_names(folders);
    DataPlan plan{.location = names.unused,
                  .moves_all = data_files_.opened().empty() || !data_file_.empty(),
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
    std::unique_ptr<StagedFile> final_model;
    if (names.final != names.unused) {
      plan.location = names.final;
      final_model = stage(folders[0], encode(graph_, state_, plan).model);
    }
    // Freeing a large file takes long, and must not happen between the steps below.
    const Descriptor old_data(
        ::open((folders[0] / names.final).c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK));
    try {
      for (std::size_t i = 0; i < folders.size(); ++i) data[i]->publish(folders[i] / names.unused);
      model->publish(target_);
    } catch (const Error&) {
      remove(folders, names.unused);
      throw;
    }
    // Nothing needs the earlier data now, so the new data can take over its name.
    bool is_renamed = final_model != nullptr;
    for (std::size_t i = 0; i < folders.size() && is_renamed; ++i) {
      is_renamed = data[i]->try_to_replace(folders[i] / names.final);
    }
    is_renamed = is_renamed && final_model->try_to_replace(target_);
    if (is_renamed) remove(folders, names.unused);
    if (!is_renamed || names.superseded != names.final) remove(folders, names.superseded);
    // Without the renaming, the model is whole all the same.
    if (final_model && !is_renamed && !data_file_.empty()) {
      throw Error(fmt::format("{} cannot be replaced, so the model has its data in {}",
                              in_quotes(data_file_), in_quotes(names.unused)));
    }
  }

  static void remove(const std::vector<fs::path>& folders, const std::string& name) {
    if (name.empty()) return;
    for (const fs::path& folder : folders) ::unlink((folder / name).c_str());
  }

  const Graph& graph_;
  const Model::State& state_;
  const Source& source_;
  const DataFiles& data_files_;
  fs::path path_, target_;
  std::string data_file_;
  LargeInputs inputs_;
  std::optional<struct stat> earlier_;
  bool is_in_place_ = false;
};

std::optional<Model> with_types(const Model& model, const Model::State& state) {
  if (!state.lacks_types(model.graph())) return std::nullopt;
  Model typed(model);
  typed.infer_shapes();
  return typed;
}

}  // namespace

void check_model_path(const fs::path& path, std::string_view data_file) {
  writing(path, [&] { check_names(path, data_file); });
  check_writable(path);
}

void Model::save(const fs::path& path, std::string_view data_file) const {
  writing(path, [&] {
    check_names(path, data_file);
    const std::optional<Model> typed = with_types(*this, *state_);
    const Model& model = typed ? *typed : *this;
    Saver(model.graph(), *model.state_, path, data_file).save();
  });
}

std::string Model::serialize() const {
  const std::optional<Model> typed = with_types(*this, *state_);
  const Model& model = typed ? *typed : *this;
  const EncodedModel encoded = encode(model.graph(), *model.state_, {});
  if (!fits(encoded)) {
    throw Error(state_->source->label +
                " is over protobuf's limit of 2 GB; save it to a file, which gets external data");
  }
  return encoded.model.flatten();
}

}  // namespace graft::onnx
