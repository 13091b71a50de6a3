#include "sema/sources.hpp"

#include <algorithm>
#include <cerrno>
#include <cstdio>
#include <memory>
#include <system_error>
#include <utility>

#include <fmt/format.h>

#include "base/limits.hpp"
#include "sema/compilation.hpp"

namespace graft::sema {
namespace {

namespace fs = std::filesystem;
constexpr std::string_view extension = ".rule";

std::string replaced(std::string_view text, char from, char to) {
  std::string result(text);
  std::replace(result.begin(), result.end(), from, to);
  return result;
}

[[noreturn]] void cannot_read(const fs::path& path, std::error_code cause) {
  throw Error(fmt::format("cannot read '{}': {}", path.string(), cause.message()));
}

std::vector<fs::path> rule_files_in(const fs::path& folder, std::error_code& fault) {
  std::vector<fs::path> paths;
  for (fs::directory_iterator entry(folder.empty() ? "." : folder, fault), end;
       !fault && entry != end; entry.increment(fault)) {
    const fs::path file = entry->path().filename();
    std::error_code ignored;
    const bool is_hidden = file.native().starts_with('.');
    if (file.extension() != extension || is_hidden) continue;
    // A dangling link is kept, so that reading it is an error and its rules are not lost silently.
    if (entry->is_regular_file(ignored) || !entry->exists(ignored)) paths.push_back(folder / file);
  }
  std::sort(paths.begin(), paths.end());
  return paths;
}

PackText read_path(const fs::path& path, std::string name) {
  std::error_code fault;
  const fs::path canonical = fs::canonical(path, fault);
  PackText pack{"file:" + (fault ? path : canonical).string(), std::move(name)};
  if (!fs::is_directory(path, fault)) {
    if (pack.name.empty()) pack.name = path.stem().string();
    pack.files.push_back(read_file(path));
    return pack;
  }
  if (pack.name.empty()) pack.name = canonical.filename().string();
  for (const fs::path& file : rule_files_in(path, fault)) pack.files.push_back(read_file(file));
  if (fault) cannot_read(path, fault);
  if (pack.files.empty()) throw Error(fmt::format("'{}' holds no .rule file", path.string()));
  return pack;
}

std::vector<SourceFile> builtin_files(const Library& library, std::string_view name) {
  const std::string path = replaced(name, '.', '/');
  std::vector<SourceFile> files;
  for (const BuiltinFile& file : library.files) {
    if (!file.path.starts_with(path)) continue;
    const std::string_view rest = file.path.substr(path.size());
    if (rest == extension) return {{std::string(file.path), std::string(file.text)}};
    if (rest.rfind('/') == 0) files.push_back({std::string(file.path), std::string(file.text)});
  }
  return files;
}

[[noreturn]] void unknown_pack(const Library& library, std::string_view name,
                               const std::vector<fs::path>& folders) {
  std::vector<std::string> known;
  for (const BuiltinFile& file : library.files) {
    for (std::string& pack : packs_holding(file.path)) known.push_back(std::move(pack));
  }
  const std::string prefix(name.substr(0, name.rfind('.') + 1));
  std::string searched;
  for (const fs::path& folder : folders) {
    std::error_code ignored;
    for (const fs::path& file : rule_files_in(folder / replaced(prefix, '.', '/'), ignored)) {
      known.push_back(prefix + file.stem().string());
    }
    searched += fmt::format("{} '{}'", searched.empty() ? "looked in" : ",",
                            folder.empty() ? "." : folder.string());
  }
  Diagnostic report;
  report.message = fmt::format("there is no pack named '{}'", name);
  const std::string standard = fmt::format("std.{}", name);
  report.label = std::find(known.begin(), known.end(), standard) != known.end()
                     ? fmt::format("did you mean '{}'?", standard)
                     : suggestion(name, {known.begin(), known.end()}, searched);
  throw Error(std::move(report));
}

}  // namespace

SourceFile read_file(const fs::path& path) {
  const auto close = [](std::FILE* file) { std::fclose(file); };
  const std::unique_ptr<std::FILE, decltype(close)> file(std::fopen(path.c_str(), "rb"), close);
  if (!file) cannot_read(path, {errno, std::generic_category()});
  SourceFile source{path.string(), {}};
  char block[1 << 14];
  while (std::feof(file.get()) == 0 && source.text.size() <= limits::source_bytes) {
    source.text.append(block, std::fread(block, 1, sizeof block, file.get()));
    if (std::ferror(file.get()) != 0) cannot_read(path, {errno, std::generic_category()});
  }
  return source;
}

PackRequest top_level_request(std::string_view path_or_name) {
  const bool looks_like_path = path_or_name.find('/') != std::string_view::npos ||
                               path_or_name.ends_with(extension) || path_or_name.starts_with('.') ||
                               path_or_name.empty();
  return {std::string(path_or_name), looks_like_path, fs::path()};
}

PackText read_pack(const Library& library, const PackOptions& options, const PackRequest& request,
                   bool from_user) {
  const std::string& name = request.name;
  if (options.resolver && !(from_user && request.is_path)) {
    std::vector<SourceFile> files = options.resolver(name);
    if (!files.empty()) return {"name:" + name, name, false, std::move(files)};
  }
  if (from_user && request.is_path) return read_path(name, {});

  std::vector<fs::path> folders;
  if (!request.is_path && name.starts_with("std.")) {
    std::vector<SourceFile> files = builtin_files(library, name);
    if (files.empty()) unknown_pack(library, name, folders);
    return {"name:" + name, name, true, std::move(files)};
  }
  if (request.folder) folders.push_back(*request.folder);
  folders.insert(folders.end(), options.search_path.begin(), options.search_path.end());

  // An import reads only .rule files, so that a pack cannot make a report quote some other file.
  const std::string relative = request.is_path ? name : replaced(name, '.', '/');
  const std::string file = request.is_path ? name : relative + std::string(extension);
  const std::string pack_name = request.is_path ? std::string() : name;
  std::error_code ignored;
  for (const fs::path& folder : folders) {
    if (name.find('\0') != std::string::npos) break;
    if (file.ends_with(extension) && fs::is_regular_file(folder / file, ignored)) {
      return read_path(folder / file, pack_name);
    }
    std::error_code fault;
    if (!rule_files_in(folder / relative, fault).empty()) {
      return read_path(folder / relative, pack_name);
    }
  }
  if (from_user && fs::exists(name, ignored)) return read_path(name, {});
  unknown_pack(library, name, folders);
}

std::vector<std::string> packs_holding(std::string_view builtin_path) {
  builtin_path.remove_suffix(extension.size());
  std::vector<std::string> names{replaced(builtin_path, '/', '.')};
  const std::size_t slash = builtin_path.rfind('/');
  if (slash != builtin_path.find('/')) names.push_back(names[0].substr(0, slash));
  return names;
}

std::string builtin_pack_with(const Library& library, std::string_view keyword,
                              std::string_view name) {
  const std::string start = fmt::format("\n{} {}(", keyword, name);
  for (const BuiltinFile& file : library.files) {
    if (file.text.find(start) != std::string_view::npos) return packs_holding(file.path).back();
  }
  return {};
}

}  // namespace graft::sema
