#include "sema/modules.hpp"

#include <algorithm>
#include <utility>

#include <fmt/format.h>

#include "base/limits.hpp"

namespace graft::sema {
namespace {

// A text that is not a file has nothing beside it.
std::optional<std::filesystem::path> folder_of(const Module& module, const syntax::Tree& tree) {
  std::error_code ignored;
  if (module.is_builtin || !std::filesystem::exists(tree.name, ignored)) return std::nullopt;
  return std::filesystem::path(tree.name).parent_path();
}

}  // namespace

Module& Loader::load(std::string_view path_or_name) {
  PackText text =
      read_pack(compilation_.library, compilation_.options, top_level_request(path_or_name), true);
  const auto known = by_identity_.find(text.identity);
  return known != by_identity_.end() ? *known->second : add(std::move(text), {}, {});
}

Module& Loader::load(std::string name, std::span<const SourceFile> files,
                     std::span<Module* const> used) {
  return add({{}, std::move(name), false, {files.begin(), files.end()}}, {}, used);
}

Module& Loader::add(PackText text, SourceRange import, std::span<Module* const> used) {
  Module& module = compilation_.modules.emplace_back();
  by_identity_[text.identity] = &module;
  module.name = std::move(text.name);
  module.name_text = compilation_.draft.add_text(module.name);
  module.is_builtin = text.is_builtin;
  module.exported = {&module};
  for (const Module* other : used) add_missing(module.visible, other->exported);

  loading_.push_back(&module);
  for (SourceFile& file : text.files) {
    if (compilation_.editing != nullptr && !module.is_builtin)
      compilation_.editing->read_unsaved(file);
    module.files.push_back(compilation_.add_source(std::move(file), syntax::Start::file, import));
    declare_all(module, module.files.back().from(0), {});
  }
  loading_.pop_back();
  compilation_.loaded.push_back(&module);
  return module;
}

// The annotations of a stage are `inherited` by its rules.
void Loader::declare_all(Module& module, Ref::Run declarations, const std::vector<Ref>& inherited) {
  std::vector<Ref> annotations;
  const auto check = [&](Kind kind) {
    for (const Ref annotation : annotations) {
      const std::string_view name = annotation[0].text();
      const auto fail = [&](std::string_view problem, std::string label = {}) {
        compilation_.error(annotation.range(), no_index, fmt::format("'@{}' {}", name, problem),
                           std::move(label));
      };
      if (name == "cached") {
        if (kind != Kind::function) fail("stands before a function");
      } else if (name == "structure_only") {
        if (kind != Kind::test) fail("stands before a test");
      } else if (kind != Kind::rule && kind != Kind::stage) {
        fail("stands before a rule or a stage");
      } else if (name != "finite" && annotation.size() == 1) {
        fail("needs a reason", fmt::format("write '@{}(\"why\")'", name));
      }
    }
  };
  for (const Ref declaration : declarations) {
    if (declaration.is(Kind::annotation)) {
      annotations.push_back(declaration);
      continue;
    }
    if (!declaration.is(Kind::broken)) check(declaration.kind());
    if (declaration.is(Kind::rule))
      annotations.insert(annotations.end(), inherited.begin(), inherited.end());
    for (const Ref annotation : annotations)
      module.annotations.emplace(declaration.text().data(), annotation);
    declare(module, declaration);
    if (declaration.is(Kind::stage)) declare_all(module, declaration.from(1), annotations);
    annotations.clear();
  }
  check(Kind::missing);
}

void Loader::declare(Module& module, Ref declaration) {
  module.declarations.push_back(declaration);
  switch (declaration.kind()) {
    case Kind::pattern:
      return define(module, Space::pattern, declaration);
    case Kind::function:
      return define(module, Space::function, declaration);
    case Kind::param:
      return define(module, Space::param, declaration);
    case Kind::use:
    case Kind::include:
      for (const Ref name : declaration) import(module, name, declaration.is(Kind::include));
      return;
    default:
      return;
  }
}

void Loader::define(Module& module, Space space, Ref declaration) {
  constexpr std::string_view nouns[] = {"the pattern", "the function", "the param"};
  const auto index = static_cast<std::size_t>(space);
  const Ref name = declared_name(declaration);
  Definition& definition = compilation_.definitions.emplace_back(Definition{declaration, &module});
  const auto [entry, is_new] = module.definitions[index].emplace(name.text(), &definition);
  if (is_new) return;
  compilation_.duplicate(name, nouns[index], declared_name(entry->second->syntax).range());
}

void Loader::import(Module& module, Ref name, bool is_include) {
  Module* other = compilation_.is_hopeless() ? nullptr : resolve(module, name);
  if (other == nullptr) {
    module.lacks_import = true;
    return;
  }
  module.imports.emplace(name.text().data(), other);
  if (!other->files.empty()) compilation_.refer(name, {other->files[0].range().source});
  // A list that has a pack has all that the pack exports.
  const auto add_to = [other](std::vector<Module*>& list) {
    if (std::find(list.begin(), list.end(), other) == list.end())
      add_missing(list, other->exported);
  };
  add_to(module.visible);
  if (is_include) add_to(module.exported);
}

Module* Loader::resolve(const Module& importer, Ref name) {
  const auto fail = [&](std::string message, std::string label = {}) {
    compilation_.error(name.range(), no_index, std::move(message), std::move(label));
    return nullptr;
  };
  Module*& found = by_request_[{&name.tree(), name.text()}];
  if (found != nullptr) return found;
  PackText text;
  try {
    const PackRequest request{spelled(name), name.is(Kind::string),
                              folder_of(importer, name.tree())};
    text = read_pack(compilation_.library, compilation_.options, request, false);
  } catch (const Error& error) {
    return fail(error.diagnostics().front().message, error.diagnostics().front().label);
  }

  const auto known = by_identity_.find(text.identity);
  if (known == by_identity_.end()) {
    if (loading_.size() > limits::import_depth) {
      return fail(fmt::format("imports are nested more than {} deep", limits::import_depth));
    }
    if (compilation_.modules.size() > limits::imported_packs) {
      return fail(fmt::format("more than {} packs are imported", limits::imported_packs));
    }
    return found = &add(std::move(text), name.range(), {});
  }
  const auto first = std::find(loading_.begin(), loading_.end(), known->second);
  if (first == loading_.end()) return found = known->second;
  std::string cycle;
  for (auto at = first; at != loading_.end(); ++at) cycle += (*at)->name + " -> ";
  return fail(fmt::format("packs import each other in a cycle: {}{}", cycle, (*first)->name));
}

}  // namespace graft::sema
