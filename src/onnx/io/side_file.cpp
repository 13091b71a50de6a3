#include "onnx/io/side_file.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <unistd.h>

#include <cerrno>

#include <graft/job.hpp>

namespace graft::onnx {

namespace fs = std::filesystem;

SideFile::SideFile(fs::path path) : path_(std::move(path)), target_(follow_links(path_)) {
  writing(path_, [this] { open(); });
}

void SideFile::open() {
  if (is_stream(path_)) {
    stream_ = open_stream(path_);
    return;
  }
  struct stat status {};
  const bool exists = ::stat(path_.c_str(), &status) == 0;
  if (!exists && errno != ENOENT) throw_system_error();
  if (exists && ::faccessat(AT_FDCWD, path_.c_str(), W_OK, AT_EACCESS) != 0) throw_system_error();
  staged_.emplace(folder_of(target_), Encoder(), LargeInputs(), exists ? &status : nullptr);
}

void SideFile::write(std::string_view bytes) {
  Encoder piece;
  piece.refer(bytes);
  writing(path_, [&] { write_all(staged_ ? staged_->descriptor() : stream_, piece, {}); });
}

void SideFile::publish() {
  if (staged_) writing(path_, [this] { staged_->publish(target_); });
}

bool is_same_place(const fs::path& a, const fs::path& b) {
  if (is_standard_stream(a) || is_standard_stream(b)) return false;
  std::error_code missing;
  if (fs::exists(a, missing)) {
    return fs::is_regular_file(a, missing) && fs::equivalent(a, b, missing);
  }
  const fs::path first = follow_links(a), second = follow_links(b);
  return first.filename() == second.filename() &&
         fs::equivalent(folder_of(first), folder_of(second), missing);
}

void require_own_place(std::string_view option, const fs::path& path, const fs::path& input,
                       const fs::path& output) {
  for (const fs::path* model : {&input, &output}) {
    if (model->empty() || !is_same_place(path, *model)) continue;
    throw UsageError(fmt::format("{} would overwrite the model {}", option, model->string()));
  }
  if (is_standard_stream(path) && is_standard_stream(output)) {
    throw UsageError(fmt::format("{} and the model cannot share standard output", option));
  }
}

}  // namespace graft::onnx
