// The packs that are loaded, and the definitions that were typed.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <graft/query.hpp>

#include "cli/packs.hpp"

namespace graft::repl {

/// A change that does not compile throws, and changes nothing. Warnings are reported.
class Rulebook {
 public:
  explicit Rulebook(cli::PackArguments arguments);

  /// Adds a pack, or compiles it again in its place. Returns it.
  Pack load(std::string_view name);
  void reload();
  /// `key` is what it declares. True if that replaces an earlier definition.
  bool define(const std::string& key, std::string_view text);

  /// In the order in which they run: those loaded, then what was typed; with neither, the default.
  std::vector<Pack> packs() const;
  std::vector<std::string> rule_names() const;
  /// Of the patterns, functions and params that were typed.
  std::vector<std::string> defined_names() const;
  Query query(std::string_view pattern) const;
  Pack expression(std::string_view text) const;

 private:
  struct Definition {
    std::string key, text;
  };
  SourceFile typed_source() const;
  void compile();
  void compile_typed();

  cli::PackArguments arguments_;
  PackOptions options_;
  std::vector<Definition> definitions_;
  std::vector<Pack> loaded_;
  std::optional<Pack> typed_;
};

}  // namespace graft::repl
