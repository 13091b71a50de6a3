// What stands behind a Dialect.
#pragma once

#include <cstddef>
#include <functional>
#include <memory>
#include <span>
#include <string_view>

#include <graft/pack.hpp>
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
  /// For a dialect that can lend its operators: the domain that they get, and a host without nodes
  /// that computes them.
  std::string_view name;
  std::function<std::unique_ptr<Host>()> make_host;
  /// A pack without rules, of the dialect whose operators this one borrows.
  std::optional<Pack> lender_pack;
};

}  // namespace graft
