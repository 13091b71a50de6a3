#include "repl/rulebook.hpp"

#include <algorithm>
#include <sstream>

#include <graft/onnx.hpp>

#include "compile/compile.hpp"
#include "repl/entry.hpp"

namespace graft::repl {

Rulebook::Rulebook(Dialect dialect, PackSelection selection, const Console& console)
    : dialect_(std::move(dialect)),
      selection_(std::move(selection)),
      console_(&console),
      options_(selection_.options()) {
  // A pack that is loaded later may have the params, and rules that call no extern still run.
  options_.allow_missing_externs = true;
  compile();
}

// Only ONNX has packs that are built in and compiled ahead.
bool Rulebook::is_onnx() const { return !dialect_.library().images.empty(); }

void Rulebook::compile() {
  std::vector<Diagnostic> errors;
  loaded_.clear();
  for (const std::string& name : selection_.names) {
    try {
      loaded_.push_back(Pack::load(dialect_, name, options_));
      console_->report(loaded_.back().warnings());
    } catch (const Error& error) {
      errors.insert(errors.end(), error.diagnostics().begin(), error.diagnostics().end());
    }
  }
  if (!errors.empty()) throw Error(std::move(errors));
  if (!definitions_.empty()) compile_typed();
}

void Rulebook::compile_typed() {
  const std::size_t warned = typed_ ? typed_->warnings().size() : 0;
  typed_ = compile_beside(dialect_, typed_source(), selection_.names, options_);
  if (typed_->warnings().size() > warned) console_->report(typed_->warnings());
}

SourceFile Rulebook::typed_source(std::string_view test_key) const {
  SourceFile source{"<repl>"};
  for (const Definition& definition : definitions_) {
    std::string text = definition.text;
    if (!test_key.empty() && is_test(definition.key) && definition.key != test_key)
      std::erase_if(text, [](char letter) { return letter != '\n'; });
    source.text += (&definition == definitions_.data() ? "" : "\n") + text;
  }
  return source;
}

Pack Rulebook::load(std::string_view name) {
  Rulebook next = *this;
  std::vector<std::string>& names = next.selection_.names;
  const auto position =
      static_cast<std::size_t>(std::find(names.begin(), names.end(), name) - names.begin());
  if (position == names.size()) names.emplace_back(name);
  next.compile();
  *this = std::move(next);
  return loaded_[position];
}

void Rulebook::reload() {
  Rulebook next = *this;
  next.compile();
  *this = std::move(next);
}

bool Rulebook::define(const std::string& key, std::string_view text) {
  Rulebook next = *this;
  const auto old = std::find_if(next.definitions_.begin(), next.definitions_.end(),
                                [&](const Definition& other) { return other.key == key; });
  const bool replaces = old != next.definitions_.end();
  (replaces ? *old : next.definitions_.emplace_back()) = Definition{key, std::string(text)};
  next.compile_typed();
  *this = std::move(next);
  return replaces;
}

std::vector<Pack> Rulebook::packs() const {
  std::vector<Pack> packs = loaded_;
  if (typed_ && !typed_->program().stages.empty()) packs.push_back(*typed_);
  if (packs.empty() && is_onnx())
    packs.push_back(Pack::load(dialect_, onnx::default_pack, options_));
  return packs;
}

Pack Rulebook::with_typed_tests(std::string_view key) const {
  SourceFile source = typed_source(key);
  std::vector<std::string> names = selection_.names;
  if (names.empty() && is_onnx() && (!typed_ || typed_->program().stages.empty()))
    names.emplace_back(onnx::default_pack);
  for (const std::string& name : names) {
    std::ostringstream path;
    path << std::filesystem::absolute(name);  // with quotes and escapes
    source.text += "\ninclude " + (std::filesystem::exists(name) ? path.str() : name);
  }
  PackOptions options = options_;
  options.search_path.emplace_back(".");  // a text without a file has no folder of its own
  return Pack::compile(dialect_, source, options);
}

std::vector<std::string> Rulebook::rule_names() const {
  std::vector<std::string> names;
  for (const Pack& pack : packs()) {
    for (std::string& name : pack.rule_names()) names.push_back(std::move(name));
  }
  return names;
}

std::vector<std::string> Rulebook::defined_names() const {
  std::vector<std::string> names;
  for (const Definition& definition : definitions_) {
    for (const std::string_view kind : {"pattern ", "fn ", "param ", "op "}) {
      if (definition.key.starts_with(kind)) names.push_back(definition.key.substr(kind.size()));
    }
  }
  return names;
}

Query Rulebook::query(std::string_view pattern) const {
  const SourceFile typed = typed_source();
  return {dialect_, pattern, selection_.names, options_, {&typed, 1}};
}

Pack Rulebook::expression(std::string_view text) const {
  const SourceFile typed = typed_source();
  return compile_expression(dialect_, text, selection_.names, options_, {&typed, 1});
}

}  // namespace graft::repl
