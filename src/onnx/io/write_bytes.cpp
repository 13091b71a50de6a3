#include "onnx/io/write_bytes.hpp"

#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/uio.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <climits>
#include <vector>

#include "base/activity.hpp"
#include "base/parallel.hpp"
#include "base/streamed.hpp"

namespace graft::onnx {
namespace {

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

void write_at(const Descriptor& file, std::string_view bytes, off_t& offset) {
  while (!bytes.empty()) {
    const ssize_t written = ::pwrite(file.get(), bytes.data(), bytes.size(), offset);
    if (written < 0 && errno == EINTR) continue;
    if (written < 0) throw_system_error();
    bytes.remove_prefix(static_cast<std::size_t>(written));
    offset += written;
  }
}

/// A weight that is computed later, for which the file has room at `offset`.
struct Gap {
  const Encoder::Piece* piece;
  off_t offset;
};

// Each thread has a stack and buffers of its own, and more than these would only wait for the file.
std::size_t most_threads() {
  constexpr rlim_t most = 8, bytes_each = 64 << 20;
  rlimit memory{};
  ::getrlimit(RLIMIT_DATA, &memory);
  return std::clamp<rlim_t>(memory.rlim_cur / bytes_each, 1, most);
}

void fill(const Descriptor& file, std::span<Gap> gaps, Activity& activity) {
  if (gaps.empty()) return;
  in_parallel(gaps.size(), most_threads(), [&](std::size_t i) {
    gaps[i].piece->each_block([&](std::string_view block) {
      write_at(file, block, gaps[i].offset);
      activity.advance(block.size());
    });
  });
}

}  // namespace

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

void write_all(const Descriptor& file, const Encoder& bytes, const LargeInputs& inputs,
               bool may_seek) {
  constexpr std::size_t long_run = std::size_t{256} << 10, step = std::size_t{256} << 20;
  Activity activity("writing the output");
  activity.expect(bytes.size());
  const std::vector<Encoder::Piece> pieces = bytes.pieces();
  std::vector<iovec> batch;
  std::vector<Gap> gaps;
  for (const Encoder::Piece& piece : pieces) {
    const InputFile* input = piece.bytes.size() >= long_run ? inputs.holding(piece.bytes) : nullptr;
    if (input != nullptr) {
      write_batch(file, batch);
      for (std::size_t done = 0; done < piece.bytes.size(); done += step) {
        const std::string_view part = piece.bytes.substr(done, step);
        copy_long_run(file, *input, part);
        activity.advance(part.size());
      }
    } else if (piece.streamed != nullptr && may_seek) {
      write_batch(file, batch);
      const auto size = static_cast<off_t>(piece.streamed->byte_size());
      const off_t end = ::lseek(file.get(), size, SEEK_CUR);
      if (end < 0) throw_system_error();
      gaps.push_back({&piece, end - size});
    } else {
      piece.each_block([&](std::string_view block) {
        batch.push_back({const_cast<char*>(block.data()), block.size()});
        if (piece.streamed != nullptr) write_batch(file, batch);
        activity.advance(block.size());
      });
    }
  }
  write_batch(file, batch);
  fill(file, gaps, activity);
}

}  // namespace graft::onnx
