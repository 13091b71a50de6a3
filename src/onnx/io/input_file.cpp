#include "onnx/io/input_file.hpp"

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <system_error>

#include <graft/diagnostic.hpp>

#include "base/limits.hpp"
#include "base/text.hpp"

namespace graft::onnx {

namespace fs = std::filesystem;

Descriptor::~Descriptor() {
  if (number_ >= 0) ::close(number_);
}

void throw_system_error() { throw Error(std::generic_category().message(errno)); }

std::string in_quotes(std::string_view name) {
  constexpr std::size_t longest = 200;
  return "'" + printable(name.substr(0, longest)) + (name.size() > longest ? "...'" : "'");
}

fs::path folder_of(const fs::path& file) {
  return file.has_parent_path() ? file.parent_path() : fs::path(".");
}

InputFile::InputFile(const fs::path& path) {
  Descriptor file(::open(path.c_str(), O_RDONLY | O_CLOEXEC));
  if (!file || ::fstat(file.get(), &status_) != 0) throw_system_error();
  if (S_ISDIR(status_.st_mode)) throw Error("it is a folder");
  if (!S_ISREG(status_.st_mode) || status_.st_size == 0) {
    read_stream(file);
    return;
  }
  const auto size = static_cast<std::size_t>(status_.st_size);
  void* const mapping = ::mmap(nullptr, size, PROT_READ, MAP_PRIVATE, file.get(), 0);
  if (mapping == MAP_FAILED) throw_system_error();
  mapping_ = mapping;
  bytes_ = {static_cast<const char*>(mapping), size};
  // A model may have a file for each tensor, and a process has few descriptors.
  constexpr std::size_t large_file = std::size_t{32} << 20;
  if (size >= large_file) descriptor_ = std::move(file);
}

void InputFile::read_stream(const Descriptor& stream) {
  constexpr std::size_t step = std::size_t{64} << 10;
  for (std::size_t size = 0;;) {
    streamed_.resize(size + step);
    const ssize_t count = ::read(stream.get(), streamed_.data() + size, step);
    if (count < 0 && errno == EINTR) continue;
    if (count < 0) throw_system_error();
    size += static_cast<std::size_t>(count);
    bytes_ = {streamed_.data(), size};
    // No message starts with a zero, so an endless source of them is refused at once.
    if (count == 0 || size > limits::model_bytes || bytes_.front() == '\0') return;
  }
}

InputFile::~InputFile() {
  if (mapping_ != nullptr) ::munmap(mapping_, bytes_.size());
}

bool InputFile::is_at(const fs::path& path) const {
  struct stat other {};
  return ::stat(path.c_str(), &other) == 0 && same_file(status_, other);
}

namespace {

fs::path confined(const fs::path& folder, std::string_view location) {
  if (location.find('\0') != std::string_view::npos) throw Error("that is not a file name");
  const fs::path relative(location);
  if (relative.is_absolute()) {
    throw Error("the path is absolute, and data must lie in the model's folder");
  }
  if (*relative.lexically_normal().begin() == "..") {
    throw Error("the path leaves the model's folder");
  }
  std::error_code error;
  const fs::path base = fs::canonical(folder, error);
  fs::path real = error ? base : fs::canonical(base / relative, error);
  if (error) throw Error(error.message());
  if (std::mismatch(base.begin(), base.end(), real.begin(), real.end()).first != base.end()) {
    throw Error("a link leads out of the model's folder");
  }
  if (!fs::is_regular_file(real, error)) throw Error("it is not a regular file");
  return real;
}

}  // namespace

std::shared_ptr<const InputFile> DataFiles::open(std::string_view location) {
  if (location.empty()) throw Error("its external data has no location");
  if (folder_.empty()) return nullptr;
  if (const auto found = files_.find(location); found != files_.end()) return found->second;
  try {
    auto file = std::make_shared<const InputFile>(confined(folder_, location));
    files_.emplace(location, file);
    return file;
  } catch (const Error& error) {
    throw Error("cannot read its external data " + in_quotes(location) + ": " +
                error.diagnostics().front().message);
  }
}

}  // namespace graft::onnx
