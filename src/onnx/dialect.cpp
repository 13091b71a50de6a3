#include <cstring>
#include <vector>

#include <graft/onnx.hpp>

#include "onnx/bundle.hpp"
#include "program/library.hpp"

// The label keeps the name as it is on systems that put an underscore before symbols.
extern "C" const std::byte graft_onnx_bundle[] __asm__("graft_onnx_bundle");

namespace graft::onnx {
namespace {

template <class T>
T read_at(std::size_t offset) {
  T item;
  std::memcpy(&item, graft_onnx_bundle + offset, sizeof(T));
  return item;
}

BundleEntry entry(std::size_t index) {
  return read_at<BundleEntry>(sizeof(BundleHeader) + index * sizeof(BundleEntry));
}

std::string_view text_at(std::uint32_t offset, std::uint32_t size) {
  return {reinterpret_cast<const char*>(graft_onnx_bundle + offset), size};
}

std::string_view name_of(const BundleEntry& item) {
  return text_at(item.name_offset, item.name_size);
}

std::span<const std::byte> bytes_of(const BundleEntry& item) {
  return {graft_onnx_bundle + item.offset, item.size};
}

struct BundledLibrary : Library {
  std::vector<BuiltinFile> own_files;
  std::vector<BuiltinImage> own_images;
};

}  // namespace

Dialect dialect() {
  const auto header = read_at<BundleHeader>(0);
  auto library = std::make_shared<BundledLibrary>();
  library->prelude = Program::from_image(bytes_of(entry(0)));
  for (std::uint32_t i = 0; i < header.file_count; ++i) {
    const BundleEntry file = entry(1 + i);
    library->own_files.push_back({name_of(file), text_at(file.offset, file.size)});
  }
  for (std::uint32_t i = 0; i < header.image_count; ++i) {
    const BundleEntry image = entry(1 + header.file_count + i);
    library->own_images.push_back({name_of(image), bytes_of(image)});
  }
  library->name = "onnx";
  library->make_host = [] { return std::make_unique<Model>(Model::empty()); };
  library->files = library->own_files;
  library->images = library->own_images;
  return Dialect(std::move(library));
}

}  // namespace graft::onnx
