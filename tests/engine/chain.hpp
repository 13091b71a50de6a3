// A run of one pack over a chain of unary ONNX operators.
#pragma once

#include <graft/onnx.hpp>
#include <graft/rewrite.hpp>
#include <string>
#include <vector>

struct Chain {
  /// The input is f32[4].
  explicit Chain(const std::vector<std::string>& operators) {
    graft::Graph& graph = model.graph();
    const graft::Dim shape[] = {4};
    graft::ValueId value = graph.add_input(
        region, {graft::ValueType::Kind::tensor, graft::DType::f32, graph.dims().list(shape)});
    for (const std::string& op : operators) {
      value = graph.result(graph.add_node(region, graph.intern_op("", op), {&value, 1}, 1));
    }
    graph.set_outputs(region, {&value, 1});
  }

  graft::RunResult apply(const std::string& rules, const graft::RunOptions& options = {},
                         const graft::PackOptions& pack_options = {}) {
    return graft::apply(
        graft::Pack::compile(graft::onnx::dialect(), {"test.rule", rules}, pack_options), model,
        options);
  }

  /// "LINE:COLUMN: MESSAGE" and the notes of the error that the rules end in, or "".
  std::string error(const std::string& rules, const graft::PackOptions& pack_options = {}) {
    try {
      apply(rules, {}, pack_options);
      return "";
    } catch (const graft::Error& failure) {
      const graft::Diagnostic& first = failure.diagnostics().front();
      std::string text = std::to_string(first.location.line) + ":" +
                         std::to_string(first.location.column) + ": " + first.message;
      for (const graft::Note& note : first.notes) text += "\n" + note.message;
      return text;
    }
  }

  std::string operators() const {
    std::string names;
    for (const graft::NodeId node : model.graph().sorted_nodes(region)) {
      names.append(names.empty() ? "" : " ")
          .append(model.graph().op_name(model.graph()[node].op).name);
    }
    return names;
  }

  static constexpr graft::RegionId region{0};
  graft::onnx::Model model = graft::onnx::Model::empty();
};
