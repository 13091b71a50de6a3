// Loads packs with their imports, and lists what each defines.
#pragma once

#include <map>
#include <span>
#include <string>
#include <string_view>

#include "sema/compilation.hpp"
#include "sema/sources.hpp"

namespace graft::sema {

class Loader {
 public:
  explicit Loader(Compilation& compilation) : compilation_(compilation) {}

  /// Throws Error if there is no such pack.
  Module& load(std::string_view path_or_name);
  /// Texts that the caller holds. They see the definitions of `used`.
  Module& load(std::string name, std::span<const SourceFile> files,
               std::span<Module* const> used = {});

 private:
  Module& add(PackText text, SourceRange import, std::span<Module* const> used);
  void declare_all(Module& module, Ref::Run declarations, const std::vector<Ref>& inherited);
  void declare(Module& module, Ref declaration);
  void define(Module& module, Space space, Ref declaration);
  void import(Module& module, Ref name, bool is_include);
  /// Null after an error.
  Module* resolve(const Module& importer, Ref name);

  Compilation& compilation_;
  std::map<std::string, Module*> by_identity_;
  std::map<std::pair<const syntax::Tree*, std::string_view>, Module*> by_request_;
  std::vector<Module*> loading_;
};

}  // namespace graft::sema
