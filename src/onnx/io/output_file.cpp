#include "onnx/io/output_file.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/uio.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <climits>
#include <cstdio>
#include <utility>
#include <vector>

namespace graft::onnx {
namespace {

namespace fs = std::filesystem;

constexpr mode_t default_mode = 0666;

void write_batch(const Descriptor& file, std::vector<iovec>& batch) {
  for (std::span<iovec> rest = batch; !rest.empty();) {
    const auto count = static_cast<int>(std::min<std::size_t>(rest.size(), IOV_MAX));
    const ssize_t result = ::writev(file.get(), rest.data(), count);
    if (result < 0 && errno == EINTR) continue;
    if (result < 0) throw_system_error();
    auto written = static_cast<std::size_t>(result);
    for (; !rest.empty() && written >= rest.front().iov_len; rest = rest.subspan(1)) {
      written -= rest.front().iov_len;
    }
    if (rest.empty()) break;
    rest.front().iov_base = static_cast<char*>(rest.front().iov_base) + written;
    rest.front().iov_len -= written;
  }
  batch.clear();
}

// Returns what is left to write in the ordinary way, which also reports any fault.
std::string_view copy_in_kernel([[maybe_unused]] const Descriptor& file,
                                [[maybe_unused]] const InputFile& input, std::string_view piece) {
#ifdef __linux__
  const Descriptor source = input.reopen();
  while (source && !piece.empty()) {
    off_t offset = piece.data() - input.bytes().data();
    const ssize_t copied =
        ::copy_file_range(source.get(), &offset, file.get(), nullptr, piece.size(), 0);
    if (copied <= 0) break;
    piece.remove_prefix(static_cast<std::size_t>(copied));
  }
#endif
  return piece;
}

// The kernel copies fastest, and may share blocks, where both files have the bytes at the same
// place in a page. Otherwise writing from the mapping is faster, if its pages are mapped at once.
void copy_long_run(const Descriptor& file, const InputFile& input, std::string_view piece) {
  constexpr std::size_t step = std::size_t{16} << 20;
  const auto page = static_cast<std::size_t>(::sysconf(_SC_PAGESIZE));
  const auto in_page = [&] {
    return static_cast<std::size_t>(piece.data() - input.bytes().data()) % page;
  };
  if (static_cast<std::size_t>(::lseek(file.get(), 0, SEEK_CUR)) % page == in_page()) {
    piece = copy_in_kernel(file, input, piece);
  }
  while (!piece.empty()) {
    const std::size_t size = std::min(piece.size(), step);
    char* const start = const_cast<char*>(piece.data());
#ifdef MADV_POPULATE_READ
    ::madvise(start - in_page(), size + in_page(), MADV_POPULATE_READ);
#endif
    std::vector<iovec> batch{{start, size}};
    write_batch(file, batch);
    ::madvise(start - in_page(), size + in_page(), MADV_DONTNEED);
    piece.remove_prefix(size);
  }
}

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

void LargeInputs::add(const InputFile& file) {
  constexpr std::size_t large_file = std::size_t{32} << 20;
  if (!file.is_mapped() || file.size() < large_file) return;
  by_end_.emplace(file.bytes().data() + file.size(), &file);
}

const InputFile* LargeInputs::holding(std::string_view bytes) const {
  const auto found = by_end_.upper_bound(bytes.data());
  const bool is_held = found != by_end_.end() && lies_within(bytes, found->second->bytes());
  return is_held ? found->second : nullptr;
}

void write_all(const Descriptor& file, const Encoder& bytes, const LargeInputs& inputs) {
  constexpr std::size_t long_run = std::size_t{256} << 10;
  std::vector<iovec> batch;
  for (const Encoder::Piece& entry : bytes.pieces()) {
    if (entry.streamed != nullptr) {
      entry.each_block([&](std::string_view block) {
        batch.push_back({const_cast<char*>(block.data()), block.size()});
        write_batch(file, batch);
      });
    }
    const std::string_view piece = entry.bytes;
    if (const InputFile* input = piece.size() >= long_run ? inputs.holding(piece) : nullptr) {
      write_batch(file, batch);
      copy_long_run(file, *input, piece);
    } else if (!piece.empty()) {
      batch.push_back({const_cast<char*>(piece.data()), piece.size()});
    }
  }
  write_batch(file, batch);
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
    write_all(file_, bytes, inputs);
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
