// Files that appear whole or not at all. All of it throws Error with the cause alone.
#pragma once

#include <filesystem>
#include <span>

#include "onnx/io/encoder.hpp"
#include "onnx/io/input_file.hpp"

namespace graft::onnx {

/// The last link may lead to a file that does not exist yet.
std::filesystem::path follow_links(std::filesystem::path path);

/// Long runs that lie in one of `inputs` are copied by the kernel.
void write_all(const Descriptor& file, const Encoder& bytes,
               std::span<const InputFile* const> inputs);

/// A written file that has no name yet, or a hidden one where the system needs that.
class StagedFile {
 public:
  /// Takes its permissions and owner from `like`, if that is given.
  StagedFile(std::filesystem::path folder, const Encoder& bytes,
             std::span<const InputFile* const> inputs, const struct stat* like);
  StagedFile(const StagedFile&) = delete;
  StagedFile& operator=(const StagedFile&) = delete;
  ~StagedFile();

  const Descriptor& descriptor() const { return file_; }
  /// Waits until the bytes would survive a loss of power.
  void sync() const;
  /// Puts it at `path`, in its folder, in one step.
  void publish(const std::filesystem::path& path);
  /// Gives it one more name, in place of what is there. False if that fails.
  bool try_to_replace(const std::filesystem::path& path);

 private:
  bool link_to(const std::filesystem::path& path) const;
  bool link_hidden();
  bool move_hidden_to(const std::filesystem::path& path);
  void discard();

  std::filesystem::path folder_, hidden_, published_;
  Descriptor file_;
};

}  // namespace graft::onnx
