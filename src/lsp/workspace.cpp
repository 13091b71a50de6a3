#include "lsp/workspace.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cstdlib>
#include <fstream>
#include <set>

#include "base/text.hpp"
#include "program/library.hpp"
#include "sema/sources.hpp"

namespace graft::lsp {
namespace {

namespace fs = std::filesystem;

// Which names mean the same, and how many errors there are. A rename must change neither.
std::vector<std::size_t> structure_of(const Analysis& analysis) {
  std::vector<std::size_t> structure;
  std::map<std::optional<Place>, std::size_t> numbers{{std::nullopt, 0}};
  for (const Occurrence& name : analysis.occurrences())
    structure.push_back(numbers.try_emplace(name.definition, numbers.size()).first->second);
  structure.push_back(analysis.diagnostics().size());
  return structure;
}

fs::path cache_folder() {
  if (const char* folder = std::getenv("XDG_CACHE_HOME"); folder != nullptr && *folder == '/')
    return folder;
  const char* home = std::getenv("HOME");
  if (home == nullptr) throw Error("HOME is not set, so there is no folder for the standard packs");
  return fs::path(home) / ".cache";
}

}  // namespace

std::vector<std::string> Workspace::set(const std::string& path, std::optional<std::string> text,
                                        bool is_saved) {
  if (text) {
    open_[path] = std::move(*text);
  } else {
    open_.erase(path);
    analyses_.erase(path);
  }
  std::vector<std::string> compiled;
  for (const auto& [file, held] : open_) {
    std::unique_ptr<Analysis>& analysis = analyses_[file];
    // A file with errors may be waiting for one that has only now been saved.
    const bool is_stale =
        !analysis || analysis->has_read(path) || (is_saved && !analysis->diagnostics().empty());
    if (!is_stale) continue;
    const auto unit = analysis && !is_saved ? std::optional(analysis->unit()) : std::nullopt;
    analysis = Analysis::of(dialect_, options_, open_, {file, held}, unit);
    compiled.push_back(file);
  }
  return compiled;
}

const Analysis& Workspace::analysis(const std::string& path) const {
  const auto found = analyses_.find(path);
  if (found == analyses_.end() || !found->second) throw Error(path + " is not open");
  return *found->second;
}

std::optional<Occurrence> Workspace::name_at(const std::string& path, std::uint32_t offset) const {
  for (Occurrence& name : analysis(path).occurrences()) {
    if (name.place.begin <= offset && offset <= name.place.end) return std::move(name);
  }
  return std::nullopt;
}

std::string Workspace::text_of(const std::string& file) const {
  if (const auto held = open_.find(file); held != open_.end()) return held->second;
  for (const BuiltinFile& builtin : dialect_.library().files) {
    if (builtin.path == file) return std::string(builtin.text);
  }
  const Program& prelude = dialect_.library().prelude;
  for (const Source& source : prelude.sources) {
    if (prelude[source.name] == file) return std::string(prelude[source.text]);
  }
  return sema::read_file(file).text;
}

std::string Workspace::path_for(const std::string& file) const {
  if (file.starts_with('/') || open_.contains(file)) return file;
  const std::string text = text_of(file);
  const fs::path path =
      cache_folder() / "graft" / fmt::format("{:x}", std::hash<std::string>()(text)) / file;
  std::error_code absent;
  if (fs::file_size(path, absent) == text.size()) return path;
  fs::create_directories(path.parent_path());
  fs::remove(path);
  if (!(std::ofstream(path, std::ios::binary) << text << std::flush))
    throw Error("cannot write " + path.string());
  fs::permissions(path, fs::perms::owner_write | fs::perms::group_write | fs::perms::others_write,
                  fs::perm_options::remove);
  return path;
}

std::optional<editor::Entry> Workspace::entry_of(const Occurrence& name) const {
  if (name.is_variable) return std::nullopt;
  if (!name.definition) {
    auto entries = editor::find_entries(dialect_, analysis(name.place.file).sources(), name.name);
    std::erase_if(entries, [](const editor::Entry& entry) {
      return entry.kind != syntax::Kind::trait && !entry.place.file.empty();
    });
    return entries.empty() ? std::nullopt : std::optional(entries.front());
  }
  std::optional<editor::Entry> found;
  for (editor::Entry& entry :
       editor::entries_of({name.definition->file, text_of(name.definition->file)})) {
    if (entry.begin <= name.definition->begin && name.definition->begin < entry.end &&
        name.definition->end > 0)
      found = std::move(entry);
  }
  return found;
}

std::vector<std::string> Workspace::files_that_mention(const Occurrence& name) const {
  std::set<std::string> paths{name.place.file};
  if (name.definition && name.definition->file.starts_with('/'))
    paths.insert(name.definition->file);
  for (const auto& entry : open_) paths.insert(entry.first);
  std::error_code fault;
  const auto add = [&](const fs::directory_entry& entry) {
    if (entry.path().extension() == ".rule" && entry.is_regular_file(fault))
      paths.insert(fs::canonical(entry.path(), fault));
  };
  for (const auto& entry : fs::directory_iterator(fs::path(name.place.file).parent_path(), fault))
    add(entry);
  for (const fs::path& folder : folders) {
    fs::recursive_directory_iterator entry(folder, fs::directory_options::skip_permission_denied,
                                           fault);
    for (; entry != end(entry); entry.increment(fault)) {
      if (entry->path().filename().native().starts_with('.')) entry.disable_recursion_pending();
      add(*entry);
    }
  }
  std::erase_if(paths, [&](const std::string& path) {
    return text_of(path).find(name.name) == std::string::npos;
  });
  return {paths.begin(), paths.end()};
}

std::vector<Place> Workspace::references(const Occurrence& name) const {
  std::vector<Place> places;
  for (const std::string& path : files_that_mention(name)) {
    const auto closed = open_.contains(path)
                            ? nullptr
                            : Analysis::of(dialect_, options_, open_, {path, text_of(path)});
    for (const Occurrence& other : (closed ? *closed : analysis(path)).occurrences()) {
      if (other.definition == name.definition && other.name == name.name)
        places.push_back(other.place);
    }
  }
  return places;
}

std::vector<Place> Workspace::rename(const Occurrence& name, const std::string& new_name) const {
  const auto entry = entry_of(name);
  const bool is_own =
      name.definition && name.definition->end > 0 &&
      (name.definition->file.starts_with('/') || open_.contains(name.definition->file));
  if (!is_own || (entry && entry->kind == syntax::Kind::op))
    throw Error(
        fmt::format("'{}' is no variable, rule, pattern, function or param of yours", name.name));
  std::vector<Place> places = references(name);
  editor::OpenFiles before = open_;
  for (const Place& place : places) before.try_emplace(place.file, text_of(place.file));
  editor::OpenFiles after = before;
  for (auto place = places.rbegin(); place != places.rend(); ++place) {
    std::string& text = after[place->file];
    text.replace(place->begin + byte_order_mark_size(text), place->end - place->begin, new_name);
  }
  for (const auto& [path, text] : before) {
    if (text == after[path]) continue;
    const auto old = Analysis::of(dialect_, options_, before, {path, text});
    if (structure_of(*old) !=
        structure_of(Analysis(dialect_, options_, after, {path, after[path]}, old->unit())))
      throw Error(
          fmt::format("'{}' is no name, or means something else already in {}", new_name, path));
  }
  return places;
}

}  // namespace graft::lsp
