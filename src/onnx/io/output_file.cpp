#include "onnx/io/output_file.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/file.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <utility>

namespace graft::onnx {
namespace {

namespace fs = std::filesystem;

constexpr mode_t default_mode = 0666;

// Tries hidden names until `make` succeeds or fails for another reason; empty on failure.
template <class Make>
fs::path make_hidden(const fs::path& folder, Make make) {
  for (unsigned attempt = 0;; ++attempt) {
    fs::path path = folder / fmt::format(".graft-{}-{}.tmp", ::getpid(), attempt);
    if (make(path)) return path;
    if (errno != EEXIST) return {};
  }
}

}  // namespace

fs::path follow_links(fs::path path) {
  constexpr int longest_chain = 40;
  for (int links = 0; links < longest_chain; ++links) {
    std::error_code not_a_link;
    const fs::path target = fs::read_symlink(path, not_a_link);
    if (not_a_link) break;
    path = folder_of(path) / target;
  }
  return path;
}

bool is_stream(const fs::path& path) {
  if (is_standard_stream(path)) return true;
  std::error_code missing;
  const fs::file_status status = fs::status(path, missing);
  if (missing) return false;
  if (!fs::is_regular_file(status)) return true;
  // A link such as /dev/stdout can lead to a file that has lost its name.
  return fs::is_symlink(path, missing) && !fs::exists(follow_links(path), missing);
}

Descriptor open_stream(const fs::path& path) {
  Descriptor stream(is_standard_stream(path)
                        ? ::dup(STDOUT_FILENO)
                        : ::open(path.c_str(), O_WRONLY | O_CLOEXEC | O_NOCTTY | O_TRUNC));
  if (!stream) throw_system_error();
  return stream;
}

bool is_standard_output(const fs::path& path) {
  struct stat file {};
  struct stat output {};
  return is_standard_stream(path) ||
         (::stat(path.c_str(), &file) == 0 && ::fstat(STDOUT_FILENO, &output) == 0 &&
          same_file(file, output));
}

void check_writable(const fs::path& path) {
  writing(path, [&] {
    std::error_code missing;
    if (!is_standard_stream(path) && fs::is_directory(path, missing)) {
      throw Error(std::generic_category().message(EISDIR));
    }
    if (is_stream(path)) return;
    const fs::path folder = folder_of(path);
    if (!fs::is_directory(folder, missing)) {
      throw Error(fmt::format("there is no folder {}", in_quotes(folder.string())));
    }
    // A link may lead to a folder that can be written.
    if (fs::is_symlink(path, missing)) return;
    if (::faccessat(AT_FDCWD, folder.c_str(), W_OK, AT_EACCESS) != 0) throw_system_error();
  });
}

// The lock is a file of its own, since the output is replaced and a folder cannot be locked on NFS.
WriteLock::WriteLock(const fs::path& file) {
  const std::string name = file.filename().string();
  constexpr std::size_t longest = 200;
  path_ = folder_of(file) / fmt::format(".graft-{}.lock", name.substr(0, longest));
  for (struct stat held{}, named{};;) {
    lock_ =
        Descriptor(::open(path_.c_str(), O_CREAT | O_RDWR | O_CLOEXEC | O_NOFOLLOW, default_mode));
    // Another user's lock can be waited for without the right to write it.
    const bool is_foreign = !lock_ && errno == EACCES && fs::exists(path_);
    if (is_foreign) lock_ = Descriptor(::open(path_.c_str(), O_RDONLY | O_CLOEXEC | O_NOFOLLOW));
    if (!lock_ && is_foreign && errno == ENOENT) continue;
    if (!lock_) throw_system_error();
    if (::flock(lock_.get(), LOCK_EX) != 0) {
      if (errno == EINTR) continue;
      return;  // The file system has no locks.
    }
    // Each holder removes the file, so one that is no longer under its name locks nothing.
    if (::fstat(lock_.get(), &held) != 0) throw_system_error();
    if (::lstat(path_.c_str(), &named) == 0 && same_file(held, named)) return;
  }
}

WriteLock::~WriteLock() { ::unlink(path_.c_str()); }

StagedFile::StagedFile(fs::path folder, const Encoder& bytes, const LargeInputs& inputs,
                       const struct stat* like)
    : folder_(std::move(folder)) {
  const mode_t mode = like != nullptr ? like->st_mode & ACCESSPERMS : default_mode;
#ifdef O_TMPFILE
  // Only through /proc can such a file be given a name.
  if (::access("/proc/self/fd", X_OK) == 0) {
    file_ = Descriptor(::open(folder_.c_str(), O_TMPFILE | O_WRONLY | O_CLOEXEC, mode));
  }
#endif
  if (!file_) {
    hidden_ = make_hidden(folder_, [&](const fs::path& path) {
      file_ = Descriptor(::open(path.c_str(), O_CREAT | O_EXCL | O_WRONLY | O_CLOEXEC, mode));
      return static_cast<bool>(file_);
    });
  }
  if (!file_) throw_system_error();
  try {
    if (like != nullptr) {
      // Only root may give a file away, and some file systems have no permissions.
      [[maybe_unused]] const bool is_owned =
          ::fchown(file_.get(), like->st_uid, like->st_gid) == 0 ||
          ::fchown(file_.get(), static_cast<uid_t>(-1), like->st_gid) == 0;
      ::fchmod(file_.get(), mode);
    }
#ifdef __linux__
    // Allocating the blocks in one step is faster. If it fails, the writes say why.
    constexpr std::size_t large_file = std::size_t{16} << 20;
    if (bytes.size() >= large_file) {
      ::fallocate(file_.get(), FALLOC_FL_KEEP_SIZE, 0, static_cast<off_t>(bytes.size()));
    }
#endif
    write_all(file_, bytes, inputs, true);
    // A network file system reports a full disk when a descriptor is closed.
    if (!hidden_.empty() && ::close(::dup(file_.get())) != 0) throw_system_error();
  } catch (...) {
    discard();
    throw;
  }
}

StagedFile::~StagedFile() { discard(); }

void StagedFile::discard() {
  if (!hidden_.empty()) ::unlink(hidden_.c_str());
  hidden_.clear();
}

void StagedFile::sync() const {
  if (::fsync(file_.get()) != 0 && errno != EINVAL) throw_system_error();
}

bool StagedFile::link_to(const fs::path& path) const {
  const std::string self =
      published_.empty() ? fmt::format("/proc/self/fd/{}", file_.get()) : published_.string();
  return ::linkat(AT_FDCWD, self.c_str(), AT_FDCWD, path.c_str(), AT_SYMLINK_FOLLOW) == 0;
}

bool StagedFile::link_hidden() {
  hidden_ = make_hidden(folder_, [this](const fs::path& path) { return link_to(path); });
  return !hidden_.empty();
}

bool StagedFile::move_hidden_to(const fs::path& path) {
#ifdef RENAME_EXCHANGE
  // As atomic as a rename, which on ext4 first sends all the new file's blocks to the disk.
  if (::renameat2(AT_FDCWD, hidden_.c_str(), AT_FDCWD, path.c_str(), RENAME_EXCHANGE) == 0) {
    discard();
    return true;
  }
#endif
  if (::rename(hidden_.c_str(), path.c_str()) != 0) return false;
  hidden_.clear();
  return true;
}

void StagedFile::publish(const fs::path& path) {
  const bool is_linked = hidden_.empty() && link_to(path);
  if (!is_linked && !try_to_replace(path)) throw_system_error();
  published_ = path;
}

bool StagedFile::try_to_replace(const fs::path& path) {
  return (!hidden_.empty() || link_hidden()) && move_hidden_to(path);
}

}  // namespace graft::onnx
