// The files that a model is read from.
#pragma once

#include <sys/stat.h>

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <functional>
#include <map>
#include <memory>
#include <span>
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

/// "-" stands for standard input or output.
inline bool is_standard_stream(const std::filesystem::path& path) { return path == "-"; }

/// A mapped file, or all that a pipe held. It keeps no descriptor, since a process has few.
class InputFile {
 public:
  /// With `if_spare`, a process that has many files mapped gets one that must be `read`.
  enum class Mapping : std::uint8_t { always, if_spare };

  /// Throws Error with the cause alone.
  explicit InputFile(const std::filesystem::path& path, Mapping mapping = Mapping::always);
  InputFile(const InputFile&) = delete;
  InputFile& operator=(const InputFile&) = delete;
  ~InputFile();

  std::size_t size() const { return size_; }
  bool is_mapped() const { return mapping_ != nullptr; }
  /// Empty if the file must be `read`.
  std::string_view bytes() const { return bytes_; }
  /// Throws Error if the file is no longer the one that was opened.
  void read(std::size_t offset, std::span<std::byte> to) const;
  /// Closed if the file is no longer the one that was opened.
  Descriptor reopen() const;
  bool is(const struct stat& other) const { return same_file(status_, other); }
  bool is_at(const std::filesystem::path& path) const;

 private:
  void read_stream(const Descriptor& stream);

  std::string path_;
  struct stat status_ {};
  std::size_t size_ = 0;
  std::string_view bytes_;
  void* mapping_ = nullptr;
  std::string streamed_;
};

/// The external data files of one model, by location.
class DataFiles {
 public:
  using Files = std::map<std::string, std::shared_ptr<const InputFile>, std::less<>>;

  DataFiles() = default;
  explicit DataFiles(const std::filesystem::path& model);

  /// Null for a model from memory. Throws Error if the file is missing, or lies neither in the
  /// model's folder nor in the folder that a link to the model leads to.
  std::shared_ptr<const InputFile> open(std::string_view location);
  const Files& opened() const { return files_; }
  /// Whether one of them is at `path`.
  bool has(const std::filesystem::path& path) const;
  /// Whether a link took a location out of the model's folder, to where the model really lies.
  bool has_links_out() const { return has_links_out_; }

 private:
  std::filesystem::path resolve(std::string_view location);

  bool is_piped_ = false, has_links_out_ = false;
  std::filesystem::path model_, folder_, real_folder_;
  Files files_;
};

}  // namespace graft::onnx
