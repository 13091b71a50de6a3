// Brings a whole model to another opset, or leaves it as it is.
#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "ir/main_region.hpp"
#include "onnx/opset/convert_nodes.hpp"
#include "program/library.hpp"

namespace graft::onnx {
namespace {

constexpr int oldest_convertible_opset = 7;

struct OpsetRange {
  int oldest, newest;
};

// The opsets of the graphs and functions, together with `opset`.
OpsetRange opsets_with(const Graph& graph, int opset) {
  OpsetRange range{opset, opset};
  for (std::uint32_t i = 0; i < graph.region_count(); ++i) {
    const int own = graph.opset(RegionId{i}, "").value_or(opset);
    range = {std::min(range.oldest, own), std::max(range.newest, own)};
  }
  return range;
}

// graft cannot edit a training graph, so its nodes must be right in the new opset as they stand.
void check_unseen_operators(const Graph& graph, const Source& source, int opset) {
  const Dialect onnx = dialect();
  const Program& prelude = onnx.library().prelude;
  const int current = graph.opset(main_region, "").value_or(opset);
  for (const OpId id : source.unseen_operators) {
    const OpName op = graph.op_name(id);
    if (!op.domain.empty() || current == opset || source.function(id) != nullptr) continue;
    const OperatorVersion* before = version_in(prelude, op.name, current);
    const OperatorVersion* after = version_in(prelude, op.name, opset);
    if (!is_valid_unchanged(prelude, before, after)) {
      throw Error(
          fmt::format("a {} node lies in a training graph, a list of graphs or a default attribute",
                      in_quotes(op.name)));
    }
  }
}

// By region: the main graph, and the functions that will be saved with it.
std::vector<bool> roots_in_use(const Graph& graph, const Source& source) {
  std::vector<RegionId> roots{main_region};
  for (const SourceFunction& function : source.functions) {
    if (!function.is_called || function.is_called_unseen) roots.push_back(function.body);
  }
  return graph.with_callees(std::move(roots));
}

// Whether the model holds something that an older IR version may lack.
bool needs_its_ir_version(const Graph& graph, const Source& source,
                          const std::vector<bool>& in_use) {
  const auto is_saved = [&](const SourceFunction& function) {
    return in_use[index_of(function.body)];
  };
  if (!source.unseen_operators.empty() || std::ranges::any_of(source.functions, is_saved))
    return true;
  for (std::uint32_t i = 0; i < graph.value_count(); ++i) {
    const ValueId value{i};
    if (graph[value].life != Life::live) continue;
    const Tensor* constant = graph.constant(value);
    const DType type = constant != nullptr ? constant->dtype() : graph.type(value).dtype;
    if (type > DType::bf16 || graph.type(value).kind == ValueType::Kind::other) return true;
  }
  return false;
}

// One attempt, which leaves the model half converted if it fails.
std::vector<Inconvertible> convert(Model& model, Model::State& state, int opset,
                                   const std::vector<bool>& is_inlined,
                                   std::span<Observer* const> observers) {
  Graph& graph = model.graph();
  const bool is_lowered = graph.opset(main_region, "") > opset;
  inline_calls(model, state, is_inlined, observers);
  const std::vector<bool> in_use = roots_in_use(graph, *state.source);
  // Old runtimes refuse a newer IR version, whatever the model holds.
  const std::int64_t suited =
      std::max(ir_version_for(opset), std::min(state.ir_version, ir_with_plain_initializers));
  const bool frees_initializers = state.ir_version < ir_with_plain_initializers;
  state.ir_version = std::max(state.ir_version, suited);
  for (std::uint32_t i = 0; i < graph.region_count(); ++i) {
    const RegionId region{i};
    const bool changes =
        graph[region].root == region && graph.opset(region, "").value_or(opset) != opset;
    if (changes && (region != main_region || frees_initializers)) state.touch(graph, region);
  }
  std::vector<Inconvertible> failures = convert_nodes(model, state, in_use, opset, observers);
  if (is_lowered && !needs_its_ir_version(graph, *state.source, in_use)) state.ir_version = suited;
  return failures;
}

// Names one node of each kind.
Error refusal(const Model& model, std::span<const Inconvertible> failures) {
  struct Kind {
    const Inconvertible* example;
    std::size_t count;
  };
  const Graph& graph = model.graph();
  std::vector<Kind> kinds;
  std::map<std::pair<OpId, std::string_view>, std::size_t> places;
  for (const Inconvertible& failure : failures) {
    const auto [place, is_new] =
        places.try_emplace({graph[failure.node].op, failure.reason}, kinds.size());
    if (is_new) kinds.push_back({&failure, 0});
    ++kinds[place->second].count;
  }
  std::vector<Diagnostic> diagnostics;
  diagnostics.reserve(kinds.size());
  for (const auto& [example, count] : kinds) {
    diagnostics.push_back(
        {.message = fmt::format("the {} node {}{} cannot be converted: {}",
                                in_quotes(graph.op_name(graph[example->node].op).name),
                                in_quotes(model.node_name(example->node)),
                                count > 1 ? fmt::format(" and {} more", count - 1) : "",
                                example->reason)});
  }
  return Error(std::move(diagnostics));
}

}  // namespace

void Model::convert_opset(int opset, std::span<Observer* const> observers) {
  try {
    const OpsetRange range = opsets_with(graph(), opset);
    if (range.oldest == range.newest) return;
    if (range.oldest < oldest_convertible_opset) {
      throw Error(fmt::format("opset {} is too old: graft converts from {} on", range.oldest,
                              oldest_convertible_opset));
    }
    if (range.newest > newest_opset) {
      throw Error(fmt::format("opset {} is too new: the newest that graft knows is {}",
                              range.newest, newest_opset));
    }
    const Source& source = *state_->source;
    check_unseen_operators(graph(), source, opset);
    // On the way down a node must be checked against the types of each call, so all are inlined.
    std::vector<bool> is_inlined(graph().region_count());
    for (const SourceFunction& function : source.functions) {
      is_inlined[index_of(function.body)] = range.newest > opset && function.is_called;
    }
    for (;;) {
      Model trial(*this);
      const std::vector<Inconvertible> failures =
          convert(trial, *trial.state_, opset, is_inlined, {});
      if (failures.empty()) {
        // Observers watch this model, and hear only of edits that are sure to last.
        if (observers.empty()) {
          *this = std::move(trial);
        } else {
          convert(*this, *state_, opset, is_inlined, observers);
        }
        return;
      }
      // A node of a function may need the types or attributes of a call, and a node of the main
      // graph the types of any call's results. Then functions are inlined and the work starts over.
      std::vector<bool> has_failed(is_inlined.size());
      for (const Inconvertible& failure : failures) {
        has_failed[index_of(trial.graph()[trial.graph()[failure.node].region].root)] = true;
      }
      bool inlines_more = false;
      for (const SourceFunction& function : source.functions) {
        const std::uint32_t body = index_of(function.body);
        const bool may_help = has_failed[body] || has_failed[index_of(main_region)];
        if (!may_help || !function.is_called || is_inlined[body]) continue;
        is_inlined[body] = inlines_more = true;
      }
      if (!inlines_more) throw refusal(trial, failures);
    }
  } catch (const Error& error) {
    std::vector<Diagnostic> diagnostics = error.diagnostics();
    for (Diagnostic& diagnostic : diagnostics) {
      diagnostic.message = fmt::format("cannot convert {} to opset {}: {}", state_->source->label,
                                       opset, diagnostic.message);
    }
    throw Error(std::move(diagnostics));
  }
}

void Model::raise_opset(int opset, std::span<Observer* const> observers) {
  if (const int newest = opsets_with(graph(), opset).newest; newest > opset) {
    throw Error(fmt::format(
        "cannot convert {} to opset {}: it has opset {}, and raise_opset converts only upward",
        state_->source->label, opset, newest));
  }
  convert_opset(opset, observers);
}

}  // namespace graft::onnx
