// What stands behind a Dialect.
#pragma once

#include <cstddef>
#include <memory>
#include <span>
#include <string_view>

#include "program/program.hpp"

namespace graft {

struct BuiltinFile {
  std::string_view
      path;  // "std/cleanup/casts.rule", in the packs std.cleanup and std.cleanup.casts
  std::string_view text;
};

/// A pack compiled ahead with its default params.
struct BuiltinImage {
  std::string_view name;
  std::span<const std::byte> image;
};

struct Library {
  Program prelude;  // operator declarations, with their definitions and the functions those call
  std::span<const BuiltinFile> files;  // sorted by path
  std::span<const BuiltinImage> images;
  std::shared_ptr<const void> storage;
};

}  // namespace graft
