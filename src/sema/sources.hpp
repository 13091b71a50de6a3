// Where the text of a pack comes from: the resolver, the library, or the file system.
#pragma once

#include <filesystem>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include <graft/pack.hpp>

#include "program/library.hpp"

namespace graft::sema {

struct PackRequest {
  std::string name;
  bool is_path = false;
  /// The folder of the importing file, if it has one.
  std::optional<std::filesystem::path> folder;
};

struct PackText {
  std::string identity;  // the same for two requests that lead to one pack
  std::string name;
  bool is_builtin = false;
  std::vector<SourceFile> files;
};

/// Throws Error. It stops just past the limit on a source's size, which the parser then reports.
SourceFile read_file(const std::filesystem::path& path);

/// What a user means by `path_or_name` outside any rule file.
PackRequest top_level_request(std::string_view path_or_name);

/// Throws Error, without a location, if there is no such pack or it cannot be read. Only a
/// request `from_user` may name a file that does not end in ".rule".
PackText read_pack(const Library& library, const PackOptions& options, const PackRequest& request,
                   bool from_user);

/// "std.cleanup.casts" for "std/cleanup/casts.rule", then "std.cleanup".
std::vector<std::string> packs_holding(std::string_view builtin_path);

/// The first built-in pack that declares `name` with `keyword`, or "".
std::string builtin_pack_with(const Library& library, std::string_view keyword,
                              std::string_view name);

}  // namespace graft::sema
