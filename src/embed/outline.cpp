#include "embed/outline.hpp"

#include <algorithm>
#include <type_traits>

#include <fmt/format.h>

namespace graft {
namespace {

// With its length, so that no text can pass for its neighbours.
std::string framed(std::string_view text) { return fmt::format("{}:{}", text.size(), text); }

std::string framed(const void* data, std::size_t size) {
  return framed(std::string_view(static_cast<const char*>(data), size));
}

std::string tensor_key(const Tensor& tensor) {
  std::string key = framed(name(tensor.dtype()));
  key += framed(tensor.shape().data(), tensor.shape().size_bytes());
  for (const Tensor& item : tensor.items()) key += framed(tensor_key(item));
  if (!tensor.is_sequence() && tensor.byte_size() != 0) {
    key += framed(tensor.data(), tensor.byte_size());
  }
  return key;
}

class Outliner {
 public:
  Outliner(const Graph& graph, StructureNumbers& numbers)
      : graph_(graph),
        numbers_(numbers),
        values_(graph.value_count()),
        nodes_(graph.node_count(), unnumbered) {}

  Outline run() {
    std::vector<std::size_t> block_counts(graph_.region_count());
    for (std::uint32_t id = 0; id < graph_.block_count(); ++id) {
      block_positions_.push_back(block_counts[index_of(graph_[BlockId{id}].region)]++);
    }
    number_arrivals();
    for (std::uint32_t id = 0; id < graph_.region_count(); ++id) {
      if (graph_[RegionId{id}].parent != RegionId::none) continue;
      root_positions_[RegionId{id}] = outline_.roots.size();
      outline_.roots.push_back(visit(RegionId{id}));
    }
    outline_.places.resize(graph_.node_count());
    for (const NodeId node : outline_.order) {
      const RegionId region = graph_[node].region;
      const BlockId block = graph_.block(node);
      const std::size_t from = outline_.places[index_of(node)] = place(region, block);
      if (block == BlockId::none) continue;
      for (const BlockId next : graph_[block].successors) {
        outline_.edges.emplace(from, place(region, next));
      }
    }
    return std::move(outline_);
  }

 private:
  static constexpr std::size_t unnumbered = ~std::size_t{0};

  std::size_t number(std::string key) {
    return numbers_.try_emplace(std::move(key), numbers_.size()).first->second;
  }

  int depth(RegionId region) const {
    return graph_[region].parent == RegionId::none ? 0 : 1 + depth(graph_[region].parent);
  }

  // A phi may depend on itself, so like a block's argument it is numbered by where it stands.
  void number_arrivals() {
    std::vector<std::size_t> counts(graph_.block_count());
    for (std::uint32_t id = 0; id < graph_.value_count(); ++id) {
      const GraphValue& value = graph_[ValueId{id}];
      const BlockId block = graph_.block(ValueId{id});
      const bool arrives = value.producer == NodeId::none || graph_[value.producer].is_phi;
      if (value.life != Life::live || block == BlockId::none || !arrives) continue;
      values_[id] =
          number(fmt::format("arrival {} {} {}", depth(value.region),
                             block_positions_[index_of(block)], counts[index_of(block)]++));
    }
  }

  std::size_t place(RegionId region, BlockId block) {
    const std::size_t position = block == BlockId::none ? 0 : block_positions_[index_of(block)];
    const NodeId owner = graph_[region].owner;
    if (owner == NodeId::none) {
      return number(fmt::format("block {} of root {}", position, root_positions_.at(region)));
    }
    const auto attributes = graph_.attributes(owner);
    const auto holder = std::find_if(attributes.begin(), attributes.end(), [&](const auto& held) {
      return identical(held.value, region);
    });
    return number(
        fmt::format("block {} of {} {}", position, nodes_[index_of(owner)], holder->name));
  }

  std::size_t number_of(ValueId value) {
    if (const Tensor* constant = graph_.constant(value)) {
      return number("constant " + tensor_key(*constant));
    }
    // A block may stand before one that dominates it.
    const NodeId producer = graph_[value].producer;
    if (producer != NodeId::none && !graph_[producer].is_phi) visit(producer);
    return values_[index_of(value)];
  }

  std::string list_key(std::span<const ValueId> values) {
    std::string key;
    for (const ValueId value : values) {
      if (value != ValueId::none) key += std::to_string(number_of(value));
      key += ',';
    }
    // Absent operands at the end need not be listed.
    while (key.ends_with(',')) key.pop_back();
    return key;
  }

  std::string attribute_key(const Attribute& attribute) {
    const auto payload_key = [&]<class T>(const T& payload) -> std::string {
      if constexpr (std::is_same_v<T, double>) {
        return fmt::format("{}", static_cast<float>(payload));
      } else if constexpr (std::is_same_v<T, std::int64_t> || std::is_same_v<T, std::string_view>) {
        return fmt::format("{}", payload);
      } else if constexpr (std::is_same_v<T, Tensor>) {
        return tensor_key(payload);
      } else if constexpr (std::is_same_v<T, RegionId>) {
        return std::to_string(visit(payload));
      } else if constexpr (std::is_same_v<T, Opaque>) {
        return std::string(payload.bytes);
      } else {
        std::string key;
        for (const auto& item : payload) key += framed(attribute_key({"", item}));
        return key;
      }
    };
    return framed(attribute.name) + std::to_string(attribute.value.index()) +
           framed(std::visit(payload_key, attribute.value));
  }

  std::size_t visit(NodeId node) {
    if (nodes_[index_of(node)] != unnumbered) return nodes_[index_of(node)];
    std::vector<std::string> attributes;
    for (const Attribute& attribute : graph_.attributes(node)) {
      attributes.push_back(attribute_key(attribute));
    }
    std::sort(attributes.begin(), attributes.end());
    const OpName op = graph_.op_name(graph_[node].op);
    const std::uint32_t result_count = graph_[node].result_count;
    std::string key = fmt::format("node {} {}{}{}", result_count, framed(op.domain),
                                  framed(op.name), framed(list_key(graph_.operands(node))));
    for (const std::string& attribute : attributes) key += attribute;

    const std::size_t structure = nodes_[index_of(node)] = number(std::move(key));
    for (std::uint32_t i = 0; i < result_count && !graph_[node].is_phi; ++i) {
      values_[index_of(graph_.result(node, i))] = number(fmt::format("result {} {}", structure, i));
    }
    return structure;
  }

  std::size_t visit(RegionId region) {
    const std::vector<ValueId>& inputs = graph_[region].inputs;
    for (std::size_t i = 0; i < inputs.size(); ++i) {
      values_[index_of(inputs[i])] = number(fmt::format("input {} {}", depth(region), i));
    }
    for (const NodeId node : graph_.sorted_nodes(region)) {
      if (graph_[node].result_count == 1 && graph_.constant(graph_.result(node)) != nullptr)
        continue;
      const std::size_t structure = visit(node);
      outline_.operations[structure].push_back(node);
      outline_.order.push_back(node);
    }
    return number("region " + list_key(graph_.outputs(region)));
  }

  const Graph& graph_;
  StructureNumbers& numbers_;
  std::vector<std::size_t> values_, nodes_;   // their structure numbers
  std::vector<std::size_t> block_positions_;  // each within its region
  std::map<RegionId, std::size_t> root_positions_;
  Outline outline_;
};

}  // namespace

Outline outline(const Host& host, StructureNumbers& numbers) {
  return Outliner(host.graph(), numbers).run();
}

}  // namespace graft
