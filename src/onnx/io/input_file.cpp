#include "onnx/io/input_file.hpp"

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cerrno>
#include <system_error>

#include <graft/diagnostic.hpp>

#include "base/limits.hpp"
#include "base/text.hpp"

namespace graft::onnx {

namespace fs = std::filesystem;

namespace {

// A model may have a file for each tensor, and Linux gives a process 65,530 mappings in all.
constexpr std::size_t most_mappings = 32768;
std::atomic<std::size_t> mapping_count = 0;

bool is_inside(const fs::path& folder, const fs::path& path) {
  return std::mismatch(folder.begin(), folder.end(), path.begin(), path.end()).first ==
         folder.end();
}

}  // namespace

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

InputFile::InputFile(const fs::path& path, Mapping mapping) {
  const bool is_piped = is_standard_stream(path);
  const Descriptor file(is_piped ? ::dup(STDIN_FILENO)
                                 : ::open(path.c_str(), O_RDONLY | O_CLOEXEC));
  if (!file || ::fstat(file.get(), &status_) != 0) throw_system_error();
  if (S_ISDIR(status_.st_mode)) throw Error("it is a folder");
  if (is_piped || !S_ISREG(status_.st_mode) || status_.st_size == 0) {
    read_stream(file);
    return;
  }
  std::error_code no_working_folder;
  path_ = fs::absolute(path, no_working_folder).string();
  size_ = static_cast<std::size_t>(status_.st_size);
  if (mapping == Mapping::if_spare && mapping_count >= most_mappings) return;
  void* const address = ::mmap(nullptr, size_, PROT_READ, MAP_PRIVATE, file.get(), 0);
  if (address == MAP_FAILED) throw_system_error();
  ++mapping_count;
  mapping_ = address;
  bytes_ = {static_cast<const char*>(address), size_};
}

void InputFile::read_stream(const Descriptor& stream) {
  constexpr std::size_t step = std::size_t{64} << 10;
  for (;;) {
    streamed_.resize(size_ + step);
    const ssize_t count = ::read(stream.get(), streamed_.data() + size_, step);
    if (count < 0 && errno == EINTR) continue;
    if (count < 0) throw_system_error();
    size_ += static_cast<std::size_t>(count);
    if (size_ == 0) streamed_ = std::string();
    bytes_ = {streamed_.data(), size_};
    // No message starts with a zero, so an endless source of them is refused at once.
    if (count == 0 || size_ > limits::model_bytes || bytes_.front() == '\0') return;
  }
}

InputFile::~InputFile() {
  if (mapping_ == nullptr) return;
  ::munmap(mapping_, size_);
  --mapping_count;
}

Descriptor InputFile::reopen() const {
  Descriptor file(::open(path_.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK));
  struct stat now {};
  const bool is_same = file && ::fstat(file.get(), &now) == 0 && same_file(status_, now) &&
                       now.st_size == status_.st_size && now.st_mtime == status_.st_mtime;
  return is_same ? std::move(file) : Descriptor();
}

void InputFile::read(std::size_t offset, std::span<std::byte> to) const {
  const Descriptor file = reopen();
  while (!to.empty()) {
    const ssize_t count =
        file ? ::pread(file.get(), to.data(), to.size(), static_cast<off_t>(offset)) : 0;
    if (count < 0 && errno == EINTR) continue;
    if (count < 0) throw_system_error();
    if (count == 0) throw Error(in_quotes(path_) + " has changed since the model was loaded");
    offset += static_cast<std::size_t>(count);
    to = to.subspan(static_cast<std::size_t>(count));
  }
}

bool InputFile::is_at(const fs::path& path) const {
  struct stat other {};
  return ::stat(path.c_str(), &other) == 0 && is(other);
}

DataFiles::DataFiles(const fs::path& model) : is_piped_(is_standard_stream(model)), model_(model) {}

fs::path DataFiles::resolve(std::string_view location) {
  if (is_piped_) throw Error("a model on standard input has no folder");
  if (location.find('\0') != std::string_view::npos) throw Error("that is not a file name");
  const fs::path relative(location);
  if (relative.is_absolute()) {
    throw Error("the path is absolute, and data must lie in the model's folder");
  }
  if (*relative.lexically_normal().begin() == "..") {
    throw Error("the path leaves the model's folder");
  }
  std::error_code error;
  if (folder_.empty()) {
    folder_ = fs::canonical(folder_of(model_), error);
    if (error) throw Error(error.message());
    const fs::path real_model = fs::canonical(model_, error);
    real_folder_ = error ? folder_ : real_model.parent_path();
  }
  fs::path real = fs::canonical(folder_ / relative, error);
  if (error == std::errc::no_such_file_or_directory) {
    real = fs::canonical(real_folder_ / relative, error);
  } else if (!error && !is_inside(folder_, real)) {
    has_links_out_ = true;
  }
  if (error) throw Error(error.message());
  if (!is_inside(folder_, real) && !is_inside(real_folder_, real)) {
    throw Error("a link leads out of the model's folder");
  }
  if (!fs::is_regular_file(real, error)) throw Error("it is not a regular file");
  return real;
}

std::shared_ptr<const InputFile> DataFiles::open(std::string_view location) {
  if (location.empty()) throw Error("its external data has no location");
  if (model_.empty()) return nullptr;
  if (const auto found = files_.find(location); found != files_.end()) return found->second;
  try {
    auto file = std::make_shared<const InputFile>(resolve(location), InputFile::Mapping::if_spare);
    files_.emplace(location, file);
    return file;
  } catch (const Error& error) {
    throw Error("cannot read its external data " + in_quotes(location) + ": " +
                error.diagnostics().front().message);
  }
}

bool DataFiles::has(const fs::path& path) const {
  struct stat status {};
  return ::stat(path.c_str(), &status) == 0 &&
         std::any_of(files_.begin(), files_.end(),
                     [&](const auto& entry) { return entry.second->is(status); });
}

}  // namespace graft::onnx
