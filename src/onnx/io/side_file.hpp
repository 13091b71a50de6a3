// The files that front ends write beside models: provenance and pictures.
#pragma once

#include <filesystem>
#include <optional>
#include <string_view>

#include "onnx/io/output_file.hpp"

namespace graft::onnx {

/// It appears whole when published, or not at all. A device or pipe is written through. All of it
/// throws Error, naming file and cause.
class SideFile {
 public:
  explicit SideFile(std::filesystem::path path);
  void write(std::string_view bytes);
  void publish();

 private:
  void open();

  std::filesystem::path path_, target_;
  std::optional<StagedFile> staged_;
  Descriptor stream_;
};

/// Whether writing a file at one path would replace what is, or is to be, at the other.
bool is_same_place(const std::filesystem::path& a, const std::filesystem::path& b);

/// Throws UsageError if a file written at `path` would replace one of the models. Each may be
/// empty.
void require_own_place(std::string_view option, const std::filesystem::path& path,
                       const std::filesystem::path& input, const std::filesystem::path& output);

}  // namespace graft::onnx
