// The packs that are loaded, and the definitions that were typed.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <graft/job.hpp>
#include <graft/query.hpp>

#include "repl/console.hpp"

namespace graft::repl {

/// A change that does not compile throws, and changes nothing. Warnings are reported.
class Rulebook {
 public:
  Rulebook(Dialect dialect, PackSelection selection, const Console& console);

  const Dialect& dialect() const { return dialect_; }
  bool is_onnx() const;

  /// Adds a pack, or compiles it again in its place. Returns it.
  Pack load(std::string_view name);
  void reload();
  /// `key` is what it declares. True if that replaces an earlier definition.
  bool define(const std::string& key, std::string_view text);

  /// In the order in which they run: those loaded, then what was typed; with neither, the default.
  std::vector<Pack> packs() const;
  const std::vector<Pack>& loaded() const { return loaded_; }
  /// One pack with the rules of all of those, and with the typed tests or the one that `key` names.
  Pack with_typed_tests(std::string_view key = {}) const;
  std::vector<std::string> rule_names() const;
  /// Of the patterns, functions and params that were typed.
  std::vector<std::string> defined_names() const;
  Query query(std::string_view pattern) const;
  Pack expression(std::string_view text) const;

 private:
  struct Definition {
    std::string key, text;
  };
  /// With `test_key`, the other tests are left blank.
  SourceFile typed_source(std::string_view test_key = {}) const;
  void compile();
  void compile_typed();

  Dialect dialect_;
  PackSelection selection_;
  const Console* console_;
  PackOptions options_;
  std::vector<Definition> definitions_;
  std::vector<Pack> loaded_;
  std::optional<Pack> typed_;
};

}  // namespace graft::repl
