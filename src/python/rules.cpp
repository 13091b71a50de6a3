#include "python/rules.hpp"

#include <pybind11/stl.h>

#include <graft/onnx.hpp>

#include "program/library.hpp"
#include "python/externs.hpp"

namespace graft::python {

Rules::Rules(py::handle given)
    : python_dialect(given.attr("dialect")),
      dialect(python_dialect.is_none() ? onnx::dialect()
                                       : python_dialect.attr("_compiled").cast<Dialect>()) {
  arguments.folders = given.attr("search_path").cast<std::vector<std::string>>();
  arguments.definitions = given.attr("definitions").cast<std::vector<std::string>>();
  for (const auto item : given.attr("externs").cast<py::dict>()) {
    externs[item.first.cast<std::string>()] =
        extern_function(py::reinterpret_borrow<py::object>(item.second));
  }
  for (const py::handle item : given.attr("packs")) {
    const bool is_compiled = py::isinstance<CompiledPack>(item);
    compiled.push_back(is_compiled ? &item.cast<const CompiledPack&>() : nullptr);
    if (!is_compiled) {
      arguments.names.push_back(item.cast<std::string>());
    } else if (compiled.back()->pack.dialect().library().name != dialect.library().name) {
      throw py::value_error("the pack '" + compiled.back()->pack.name() +
                            "' was compiled for another dialect");
    }
  }
}

PackOptions Rules::options() const {
  PackOptions made = arguments.options();
  made.externs = externs;
  made.allow_missing_externs = allows_missing_externs;
  return made;
}

std::vector<Pack> Rules::load(std::vector<Diagnostic>& warnings,
                              std::vector<Pack> companions) const {
  PackSelection selection = arguments;
  selection.companions = std::move(companions);
  const std::vector<Pack> named = selection.load(dialect, options(), warnings);
  if (named.size() < arguments.names.size()) throw Error(std::move(warnings));
  std::vector<Pack> packs;
  packs.reserve(compiled.size());
  auto next = named.begin();
  for (const CompiledPack* own : compiled) packs.push_back(own != nullptr ? own->pack : *next++);
  return packs;
}

Query Rules::query(std::string_view pattern) const {
  PackSelection all = arguments;
  PackOptions merged = options();
  std::vector<SourceFile> texts;
  for (const CompiledPack* own : compiled) {
    if (own == nullptr) continue;
    own->is_text ? texts.push_back(own->source) : all.names.push_back(own->source.name);
    const PackOptions& more = own->options;
    merged.params.insert(more.params.begin(), more.params.end());
    merged.externs.insert(more.externs.begin(), more.externs.end());
    merged.search_path.insert(merged.search_path.end(), more.search_path.begin(),
                              more.search_path.end());
  }
  return all.query(dialect, pattern, std::move(merged), texts);
}

}  // namespace graft::python
