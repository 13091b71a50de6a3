#include "onnx/io/side_file.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <cerrno>

namespace graft::onnx {

namespace fs = std::filesystem;

SideFile::SideFile(fs::path path) : path_(std::move(path)), target_(follow_links(path_)) {
  try {
    open();
  } catch (const Error& error) {
    fail(error);
  }
}

void SideFile::open() {
  struct stat status {};
  const bool exists = ::stat(path_.c_str(), &status) == 0;
  if (!exists && errno != ENOENT) throw_system_error();
  std::error_code missing;
  if (exists && (!S_ISREG(status.st_mode) || !fs::equivalent(path_, target_, missing))) {
    const int truncate = S_ISREG(status.st_mode) ? O_TRUNC : 0;
    stream_ = Descriptor(::open(path_.c_str(), O_WRONLY | O_CLOEXEC | O_NOCTTY | truncate));
    if (!stream_) throw_system_error();
    return;
  }
  if (exists && ::faccessat(AT_FDCWD, path_.c_str(), W_OK, AT_EACCESS) != 0) throw_system_error();
  staged_.emplace(folder_of(target_), Encoder(), std::span<const InputFile* const>(),
                  exists ? &status : nullptr);
}

void SideFile::write(std::string_view bytes) {
  Encoder piece;
  piece.refer(bytes);
  try {
    write_all(staged_ ? staged_->descriptor() : stream_, piece, {});
  } catch (const Error& error) {
    fail(error);
  }
}

void SideFile::publish() {
  try {
    if (staged_) staged_->publish(target_);
  } catch (const Error& error) {
    fail(error);
  }
}

void SideFile::fail(const Error& cause) const {
  throw Error("cannot write " + path_.string() + ": " + cause.diagnostics().front().message);
}

bool is_same_place(const fs::path& a, const fs::path& b) {
  std::error_code missing;
  if (fs::exists(a, missing)) {
    return fs::is_regular_file(a, missing) && fs::equivalent(a, b, missing);
  }
  const fs::path first = follow_links(a), second = follow_links(b);
  return first.filename() == second.filename() &&
         fs::equivalent(folder_of(first), folder_of(second), missing);
}

}  // namespace graft::onnx
