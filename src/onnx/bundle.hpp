// The standard library as one run of bytes without pointers, which tools/precompile.cpp writes and
// the binary holds as it is: a header, the entries, their names, and their contents.
#pragma once

#include <cstddef>
#include <cstdint>

namespace graft::onnx {

/// Contents start at multiples of this, as Program::from_image needs.
inline constexpr std::size_t bundle_alignment = 8;

/// The entries are the prelude's image, then the source files, then the packs' images.
struct BundleHeader {
  std::uint32_t file_count = 0, image_count = 0;
};

/// Offsets count from the start of the header.
struct BundleEntry {
  std::uint32_t name_offset = 0, name_size = 0, offset = 0, size = 0;
};

}  // namespace graft::onnx
