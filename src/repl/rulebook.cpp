#include "repl/rulebook.hpp"

#include <algorithm>

#include <graft/onnx.hpp>

#include "cli/job.hpp"
#include "cli/terminal.hpp"
#include "compile/compile.hpp"

namespace graft::repl {

Rulebook::Rulebook(cli::PackArguments arguments)
    : arguments_(std::move(arguments)), options_(arguments_.options()) {
  // A pack that is loaded later may have the params, and rules that call no extern still run.
  options_.allow_missing_externs = true;
  compile();
}

void Rulebook::compile() {
  std::vector<Diagnostic> errors;
  loaded_.clear();
  for (const std::string& name : arguments_.names) {
    try {
      loaded_.push_back(Pack::load(onnx::dialect(), name, options_));
      cli::report(loaded_.back().warnings());
    } catch (const Error& error) {
      errors.insert(errors.end(), error.diagnostics().begin(), error.diagnostics().end());
    }
  }
  if (!errors.empty()) throw Error(std::move(errors));
  if (!definitions_.empty()) compile_typed();
}

void Rulebook::compile_typed() {
  const std::size_t warned = typed_ ? typed_->warnings().size() : 0;
  typed_ = compile_beside(onnx::dialect(), typed_source(), arguments_.names, options_);
  if (typed_->warnings().size() > warned) cli::report(typed_->warnings());
}

SourceFile Rulebook::typed_source() const {
  SourceFile source{"<repl>"};
  for (const Definition& definition : definitions_) {
    source.text += (source.text.empty() ? "" : "\n") + definition.text;
  }
  return source;
}

Pack Rulebook::load(std::string_view name) {
  Rulebook next = *this;
  std::vector<std::string>& names = next.arguments_.names;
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
  (replaces ? *old : next.definitions_.emplace_back()) = {key, std::string(text)};
  next.compile_typed();
  *this = std::move(next);
  return replaces;
}

std::vector<Pack> Rulebook::packs() const {
  std::vector<Pack> packs = loaded_;
  if (typed_ && !typed_->program().stages.empty()) packs.push_back(*typed_);
  if (packs.empty()) packs.push_back(Pack::load(onnx::dialect(), cli::default_pack, options_));
  return packs;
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
  return {onnx::dialect(), pattern, arguments_.names, options_, {&typed, 1}};
}

Pack Rulebook::expression(std::string_view text) const {
  const SourceFile typed = typed_source();
  return compile_expression(onnx::dialect(), text, arguments_.names, options_, {&typed, 1});
}

}  // namespace graft::repl
