// The new shapes of inputs, and what they mean for the shapes that the file declares.
#pragma once

#include <map>
#include <span>
#include <string>
#include <vector>

#include <graft/onnx.hpp>

namespace graft::onnx {

class InputSizes {
 public:
  /// Throws UsageError for a size of `interface.dims` that the model does not have.
  InputSizes(Graph& graph, Model::State& state, const Interface& interface);

  /// The shape with `dims` applied.
  DimList substituted(DimList shape) const;
  /// `given` with `dims` applied, for a value that had the shape `old`.
  DimList replaced(DimList old, const std::vector<Size>& given);

 private:
  void require_known(const Interface& interface) const;
  Size substituted(const Size& size) const;
  void note_change(Dim old, const Size& size);

  Graph& graph_;
  Model::State& state_;
  std::map<std::string, Size, std::less<>> dims_;
};

/// A size of another table, as it reads in a file: a number, one name, or "?".
Size size_of(Dim dim, const DimTable& table);

}  // namespace graft::onnx
