#include "base/spill.hpp"

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cstdio>
#include <cstdlib>
#include <filesystem>

#include "base/streamed.hpp"

namespace graft {
namespace {

constexpr std::size_t memory_budget = std::size_t{48} << 20;

class Mapping final : public TensorSource {
 public:
  Mapping(void* start, std::size_t size) : start_(start), size_(size) {}
  Mapping(const Mapping&) = delete;
  Mapping& operator=(const Mapping&) = delete;
  ~Mapping() override { ::munmap(start_, size_); }
  std::span<const std::byte> load() const override {
    return {static_cast<const std::byte*>(start_), size_};
  }

 private:
  void* start_;
  std::size_t size_;
};

// A file without a name, which goes when its mapping does. Null if the folder has no room for it.
template <class Fill>
std::shared_ptr<const TensorSource> in_file(std::size_t size, Fill fill) {
  std::error_code no_folder;
  std::string path = std::filesystem::temp_directory_path(no_folder) / "graft-XXXXXX";
  const int descriptor = no_folder ? -1 : ::mkostemp(path.data(), O_CLOEXEC);
  if (descriptor < 0) return nullptr;
  ::unlink(path.c_str());
  const auto close = [](const int* open) { ::close(*open); };
  const std::unique_ptr<const int, decltype(close)> closer(&descriptor, close);
  std::size_t written = 0;
  fill([&](std::span<const std::byte> block) {
    for (ssize_t count = 0; !block.empty(); block = block.subspan(count), written += count) {
      if ((count = ::write(descriptor, block.data(), block.size())) <= 0) return false;
    }
    return true;
  });
  void* const start =
      written == size ? ::mmap(nullptr, size, PROT_READ, MAP_SHARED, descriptor, 0) : MAP_FAILED;
  return start == MAP_FAILED ? nullptr : std::make_shared<Mapping>(start, size);
}

}  // namespace

std::atomic<std::size_t>& large_bytes_in_memory() {
  static std::atomic<std::size_t> bytes = 0;
  return bytes;
}

Tensor whole(const StreamedSource& source) {
  const std::size_t size = source.byte_size();
  const std::int64_t shape[] = {static_cast<std::int64_t>(size)};
  if (size >= large_weight_bytes && large_bytes_in_memory() + size > memory_budget) {
    const auto file =
        in_file(size, [&](auto take) { source.stream(2 * large_weight_bytes, take); });
    if (file) return Tensor::stored(DType::u8, shape, file);
  }
  Tensor bytes = Tensor::allocate(DType::u8, shape);
  source.open()->read(bytes.writable(), size);
  return bytes;
}

Tensor spilled_if_needed(const Tensor& tensor) {
  if (!tensor || tensor.is_sequence() || tensor.source() != nullptr ||
      tensor.byte_size() < large_weight_bytes || large_bytes_in_memory() <= memory_budget) {
    return tensor;
  }
  const auto file = in_file(tensor.byte_size(), [&](auto take) {
    take({tensor.data(), tensor.byte_size()});
  });
  return file ? Tensor::stored(tensor.dtype(), tensor.shape(), file) : tensor;
}

}  // namespace graft
