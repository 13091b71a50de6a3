#include "onnx/shapes/shapes.hpp"

#include "onnx/shapes/site.hpp"

namespace graft::onnx {
namespace {

bool has_word(std::string_view words, std::string_view word) {
  for (std::size_t at = words.find(word); at != words.npos; at = words.find(word, at + 1)) {
    const std::size_t end = at + word.size();
    if ((at == 0 || words[at - 1] == ' ') && (end == words.size() || words[end] == ' '))
      return true;
  }
  return false;
}

const ShapeRule* find_in(std::span<const ShapeRule> rules, std::string_view name) {
  const auto found = std::find_if(rules.begin(), rules.end(), [&](const ShapeRule& rule) {
    return has_word(rule.operators, name);
  });
  return found != rules.end() ? &*found : nullptr;
}

bool has_negative_size(DimList shape) {
  return std::any_of(shape.begin(), shape.end(),
                     [](Dim size) { return size.is_fixed() && size.fixed() < 0; });
}

}  // namespace

const ShapeRule* find_shape_rule(OpName op) {
  if (op.name.empty() || op.name.find(' ') != op.name.npos) return nullptr;
  if (op.domain == "com.microsoft") return find_in(microsoft_rules(), op.name);
  if (op.domain == "ai.onnx.ml") return find_in(machine_learning_rules(), op.name);
  if (!op.domain.empty()) return nullptr;
  for (const auto table : {elementwise_rules, layout_rules, indexing_rules, generator_rules,
                           reduction_rules, spatial_rules, layer_rules, control_rules}) {
    if (const ShapeRule* rule = find_in(table(), op.name)) return rule;
  }
  return nullptr;
}

void run_shape_rule(const ShapeRule& rule, const Graph& graph, const Call& call,
                    std::span<ValueType> results) {
  Site site(graph, call, results);
  rule.infer(site);
  for (ValueType& result : results) {
    if (has_negative_size(result.shape)) result.shape = result.elements = {};  // an invalid call
  }
}

}  // namespace graft::onnx
