#include "onnx/interface/input_sizes.hpp"

#include <fmt/format.h>

#include <set>

#include "onnx/interface/value_index.hpp"
#include "onnx/io/part_reader.hpp"
#include "onnx/state.hpp"
#include "provenance/words.hpp"

namespace graft::onnx {

Size size_of(Dim dim, const DimTable& table) {
  return dim.is_fixed() ? Size(dim.fixed()) : Size(table.text(dim));
}

InputSizes::InputSizes(Graph& graph, Model::State& state, const Interface& interface)
    : graph_(graph), state_(state), dims_(interface.dims) {
  if (!dims_.empty()) require_known(interface);
  if (dims_.empty() && interface.shapes.empty()) return;
  // The names in the file may no longer be those that this edit speaks of.
  if (!state.sizes.empty()) state.has_stale_shapes = true;
  state.sizes = dims_;
}

void InputSizes::require_known(const Interface& interface) const {
  std::set<std::string> known;
  const auto add = [&known](const Size& size) {
    if (const auto* name = std::get_if<std::string>(&size)) known.insert(*name);
  };
  for (const ValueId input : graph_[main_region].inputs) {
    for (const Dim size : graph_.type(input).shape) add(size_of(size, graph_.dims()));
  }
  for (const auto& shape : interface.shapes) {
    for (const Size& size : shape.second) add(size);
  }
  const Source& source = *state_.source;
  for (Fields output(source.has(main_region) ? source[main_region].message : "");
       output.next(graph_field::output);) {
    const std::string_view type = field_bytes(output.bytes(), value_info_field::type);
    for (Fields dim(field_bytes(field_bytes(type, type_field::tensor), type_field::shape));
         dim.next(type_field::dim);) {
      add(declared_size(dim.bytes()).value_or(0));
    }
  }
  known.erase("?");
  for (const auto& [name, size] : dims_) {
    if (known.contains(name)) continue;
    throw UsageError(fmt::format(
        "--dim: the model has no size {}{}", ticked(name),
        known.empty() ? "; its sizes have no names, so use --input-shape"
                      : hint(name, std::vector<std::string_view>(known.begin(), known.end()))));
  }
}

Size InputSizes::substituted(const Size& size) const {
  const auto* name = std::get_if<std::string>(&size);
  const auto found = name != nullptr ? dims_.find(*name) : dims_.end();
  return found != dims_.end() ? found->second : size;
}

DimList InputSizes::substituted(DimList shape) const {
  if (!shape) return shape;
  std::vector<Dim> sizes;
  for (const Dim size : shape) {
    sizes.push_back(to_dim(substituted(size_of(size, graph_.dims())), graph_.dims()));
  }
  return graph_.dims().list(sizes);
}

DimList InputSizes::replaced(DimList old, const std::vector<Size>& given) {
  if (old && old.size() != given.size()) state_.has_stale_shapes = true;
  std::vector<Dim> sizes;
  for (const Size& typed : given) {
    const Size size = substituted(typed);
    if (old.size() == given.size()) note_change(old[sizes.size()], size);
    sizes.push_back(to_dim(size, graph_.dims()));
  }
  return graph_.dims().list(sizes);
}

// A named size may become anything, if it becomes the same everywhere. Then the model takes only
// inputs that it took before, and what its file declares is as true as it was.
void InputSizes::note_change(Dim old, const Size& size) {
  const Size before = size_of(old, graph_.dims());
  if (before == Size("?")) return;
  const auto* name = std::get_if<std::string>(&before);
  const bool is_narrower =
      name != nullptr
          ? size != Size("?") && state_.sizes.try_emplace(*name, size).first->second == size
          : before == size;
  if (!is_narrower) state_.has_stale_shapes = true;
}

}  // namespace graft::onnx
