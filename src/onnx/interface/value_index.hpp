// The values of a model's main graph, by the names that a user gives.
#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

#include <graft/onnx.hpp>

#include "ir/main_region.hpp"

namespace graft::onnx {

/// It keeps the names that the model had when it was made.
class ValueIndex {
 public:
  ValueIndex(const Model& model, const Model::State& state);

  /// Throws UsageError for `option`, with what the user may have meant.
  ValueId find(std::string_view option, std::string_view name) const;
  /// The same, where the value must be one of `allowed`, each of which is `what`.
  ValueId find_among(std::string_view option, std::string_view name,
                     std::span<const ValueId> allowed, std::string_view what) const;

 private:
  const Model& model_;
  std::map<std::string, ValueId, std::less<>> values_;
};

/// ": did you mean `a` or `b`?", or else a few of the names that there are.
std::string hint(std::string_view word, const std::vector<std::string_view>& names);

}  // namespace graft::onnx
