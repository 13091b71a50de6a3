// Whether the IR says what the engine's index says.
#include <algorithm>
#include <optional>

#include <fmt/format.h>

#include "embed/faults.hpp"
#include "embed/outline.hpp"

namespace graft {
namespace {

std::string describe(const Host& host, NodeId node) {
  const Graph& graph = host.graph();
  return fmt::format("{} '{}'", graph.op_name(graph[node].op).name, host.node_name(node));
}

// A node that writes is kept from all that one that reads is, and more.
enum class Effect : std::uint8_t { none, reads, writes };

Effect effect_of(const Node& node) {
  return node.has_effects ? Effect::writes : node.reads ? Effect::reads : Effect::none;
}

std::string_view verb(Effect effect) { return effect == Effect::writes ? "writes" : "reads"; }

class Comparison {
 public:
  Comparison(const Host& edited, const Host& reread, const Expectations& expectations)
      : edited_(edited),
        reread_(reread),
        index_(edited.graph()),
        ir_(reread.graph()),
        expectations_(expectations),
        expected_(outline(edited, numbers_)),
        actual_(outline(reread, numbers_)),
        twins_(index_.node_count()) {}

  Faults run() {
    if (const auto node = surplus(expected_, actual_)) {
      note(*node, "is missing from the IR, or differs there");
    }
    if (const auto node = surplus(actual_, expected_)) {
      faults_.push_back(describe(reread_, *node) + " is in the IR, but not in the engine's index");
    }
    if (!faults_.empty()) return std::move(faults_);
    if (expected_.roots != actual_.roots)
      return {"the IR has other outputs than the engine's index"};
    // An edge that is gone leaves the engine only more cautious than it need be.
    if (!std::includes(expected_.edges.begin(), expected_.edges.end(), actual_.edges.begin(),
                       actual_.edges.end())) {
      return {"the IR has an edge between blocks that the engine's index lacks"};
    }

    for (const auto& [structure, nodes] : expected_.operations) {
      for (std::size_t i = 0; i < nodes.size(); ++i) {
        twins_[index_of(nodes[i])] = actual_.operations.at(structure)[i];
      }
    }
    for (const NodeId node : expected_.order) {
      compare_effects(node);
      compare_types(node);
    }
    if (faults_.empty()) compare_order();
    return std::move(faults_);
  }

 private:
  // The lowest number is the cause: a node's users differ since it does.
  static std::optional<NodeId> surplus(const Outline& one, const Outline& other) {
    for (const auto& [structure, nodes] : one.operations) {
      const auto twins = other.operations.find(structure);
      if (twins == other.operations.end() || twins->second.size() < nodes.size())
        return nodes.back();
    }
    return std::nullopt;
  }

  NodeId twin(NodeId node) const { return twins_[index_of(node)]; }
  void note(NodeId node, std::string_view verdict) {
    faults_.push_back(fmt::format("{} {}", describe(edited_, node), verdict));
  }

  void compare_effects(NodeId node) {
    const Effect believed = effect_of(index_[node]), real = effect_of(ir_[twin(node)]);
    if (real > believed) {
      note(node, fmt::format("{0} in the IR, but not in the engine's index: its declaration lacks "
                             "'{0}'",
                             verb(real)));
    } else if (real < believed && expectations_.rebuilt.contains(node)) {
      note(node, fmt::format("no longer {} in the IR, though the node that it was rebuilt from did",
                             verb(believed)));
    }
    const bool is_pinned = real != Effect::none || index_[node].is_phi;
    if (is_pinned && expected_.places[index_of(node)] != actual_.places[index_of(twin(node))]) {
      note(node, "is in another block in the IR than in the engine's index");
    }
  }

  void compare_types(NodeId node) {
    for (std::uint32_t i = 0; i < index_[node].result_count; ++i) {
      const ValueType& believed = index_.type(index_.result(node, i));
      const ValueType& real = ir_.type(ir_.result(twin(node), i));
      if (contradict(believed, real)) {
        note(node, fmt::format("gives {} in the IR, but {} in the engine's index",
                               text(real, ir_.dims()), text(believed, index_.dims())));
      } else if (expectations_.is_fully_typed && real.kind == ValueType::Kind::unknown) {
        note(node, "has lost its type in the IR");
      }
    }
  }

  // Reads may change places with each other, so all that counts is how many writes come first.
  void compare_order() {
    std::map<NodeId, std::size_t> writes_before;
    std::map<std::size_t, std::size_t> in_ir, in_index;  // the writes so far, by place
    for (const NodeId node : actual_.order) {
      std::size_t& count = in_ir[actual_.places[index_of(node)]];
      writes_before[node] = ir_[node].has_effects ? count++ : count;
    }
    for (const NodeId node : expected_.order) {
      const Effect real = effect_of(ir_[twin(node)]);
      std::size_t& count = in_index[expected_.places[index_of(node)]];
      if (real != Effect::none && writes_before[twin(node)] != count) {
        return note(node, fmt::format("{} in another order in the IR than in the engine's index",
                                      verb(real)));
      }
      if (real == Effect::writes) ++count;
    }
  }

  const Host &edited_, &reread_;
  const Graph &index_, &ir_;
  const Expectations& expectations_;
  StructureNumbers numbers_;
  Outline expected_, actual_;
  std::vector<NodeId> twins_;  // for each node of the index, its node in the IR
  Faults faults_;
};

}  // namespace

bool contradict(const ValueType& a, const ValueType& b) {
  if (a.kind == ValueType::Kind::unknown || b.kind == ValueType::Kind::unknown) return false;
  if (a.kind != b.kind) return true;
  if (a.host_type != nullptr && b.host_type != nullptr) {
    return std::string_view(a.host_type) != b.host_type;
  }
  if (a.dtype != DType::unknown && b.dtype != DType::unknown && a.dtype != b.dtype) return true;
  const auto may_be_equal = [](Dim x, Dim y) { return !x.is_fixed() || !y.is_fixed() || x == y; };
  return a.shape && b.shape &&
         !std::equal(a.shape.begin(), a.shape.end(), b.shape.begin(), b.shape.end(), may_be_equal);
}

Faults compare_indexes(const Host& edited, const Host& reread, const Expectations& expectations) {
  return Comparison(edited, reread, expectations).run();
}

}  // namespace graft
