// The files that a model is read from.
#pragma once

#include <sys/stat.h>

#include <filesystem>
#include <functional>
#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <utility>

namespace graft::onnx {

/// Owns a file descriptor.
class Descriptor {
 public:
  explicit Descriptor(int number = -1) : number_(number) {}
  Descriptor(Descriptor&& other) noexcept : number_(std::exchange(other.number_, -1)) {}
  Descriptor& operator=(Descriptor&& other) noexcept {
    std::swap(number_, other.number_);
    return *this;
  }
  ~Descriptor();
  explicit operator bool() const { return number_ >= 0; }
  int get() const { return number_; }

 private:
  int number_;
};

/// Throws Error with what errno says.
[[noreturn]] void throw_system_error();
/// A name from a model, for a message.
std::string in_quotes(std::string_view name);
inline bool same_file(const struct stat& a, const struct stat& b) {
  return a.st_dev == b.st_dev && a.st_ino == b.st_ino;
}
inline bool lies_within(std::string_view part, std::string_view whole) {
  const std::less_equal<const char*> not_after;
  return not_after(whole.data(), part.data()) &&
         not_after(part.data() + part.size(), whole.data() + whole.size());
}
/// "." for a bare name.
std::filesystem::path folder_of(const std::filesystem::path& file);

/// A mapped file, or all that a pipe held.
class InputFile {
 public:
  /// Throws Error with the cause alone.
  explicit InputFile(const std::filesystem::path& path);
  InputFile(const InputFile&) = delete;
  InputFile& operator=(const InputFile&) = delete;
  ~InputFile();

  std::string_view bytes() const { return bytes_; }
  /// Open only for a file so large that the kernel should copy it.
  const Descriptor& descriptor() const { return descriptor_; }
  bool is_at(const std::filesystem::path& path) const;

 private:
  void read_stream(const Descriptor& stream);

  Descriptor descriptor_;
  struct stat status_ {};
  std::string_view bytes_;
  void* mapping_ = nullptr;
  std::string streamed_;
};

/// The external data files of one model, by location.
class DataFiles {
 public:
  using Files = std::map<std::string, std::shared_ptr<const InputFile>, std::less<>>;

  DataFiles() = default;
  explicit DataFiles(std::filesystem::path folder) : folder_(std::move(folder)) {}

  /// Null for a model that has no folder. Throws Error if the file is missing or lies outside.
  std::shared_ptr<const InputFile> open(std::string_view location);
  const Files& opened() const { return files_; }

 private:
  std::filesystem::path folder_;
  Files files_;
};

}  // namespace graft::onnx
