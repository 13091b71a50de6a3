// Files that appear whole or not at all. All of it throws Error with the cause alone.
#pragma once

#include <filesystem>

#include <graft/diagnostic.hpp>

#include "base/activity.hpp"
#include "onnx/io/write_bytes.hpp"

namespace graft::onnx {

/// The last link may lead to a file that does not exist yet.
std::filesystem::path follow_links(std::filesystem::path path);

/// Runs `work`, and puts the file's name before the cause of an Error that it throws.
template <class Work>
void writing(const std::filesystem::path& path, Work work) {
  try {
    naming_memory_faults([&] { return "writing " + path.string(); }, work);
  } catch (const Error& error) {
    throw Error("cannot write " + path.string() + ": " + error.diagnostics().front().message);
  }
}

/// Whether it is written through and not replaced: "-", a device, a pipe or a file without a name.
bool is_stream(const std::filesystem::path& path);
Descriptor open_stream(const std::filesystem::path& path);
bool is_standard_output(const std::filesystem::path& path);
/// Throws, naming the file, if it is a folder or its folder is missing or read-only.
void check_writable(const std::filesystem::path& path);

/// While it lives, other threads and processes that want to write the same file wait.
class WriteLock {
 public:
  explicit WriteLock(const std::filesystem::path& file);
  WriteLock(const WriteLock&) = delete;
  WriteLock& operator=(const WriteLock&) = delete;
  ~WriteLock();

 private:
  std::filesystem::path path_;
  Descriptor lock_;
};

/// A written file that has no name yet, or a hidden one where the system needs that.
class StagedFile {
 public:
  /// Takes its permissions and owner from `like`, if that is given.
  StagedFile(std::filesystem::path folder, const Encoder& bytes, const LargeInputs& inputs,
             const struct stat* like);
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
