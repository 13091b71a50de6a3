#include "embed/outline.hpp"

#include <algorithm>
#include <type_traits>

#include <fmt/core.h>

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
  Outliner(const Host& host, StructureNumbers& numbers)
      : host_(host), graph_(host.graph()), numbers_(numbers), values_(graph_.value_count()) {}

  Outline run() {
    for (std::uint32_t id = 0; id < graph_.region_count(); ++id) {
      const RegionId region{id};
      if (graph_[region].parent == RegionId::none) outline_.roots.push_back(visit(region, 0));
    }
    return std::move(outline_);
  }

 private:
  std::size_t number(std::string key) {
    return numbers_.try_emplace(std::move(key), numbers_.size()).first->second;
  }

  std::string list_key(std::span<const ValueId> values) {
    std::string key;
    for (const ValueId value : values) {
      if (value != ValueId::none) {
        const Tensor* constant = graph_.constant(value);
        key += std::to_string(constant != nullptr ? number("constant " + tensor_key(*constant))
                                                  : values_[index_of(value)]);
      }
      key += ',';
    }
    // Absent operands at the end need not be listed.
    while (key.ends_with(',')) key.pop_back();
    return key;
  }

  std::string attribute_key(const Attribute& attribute, int depth) {
    const auto payload_key = [&]<class T>(const T& payload) -> std::string {
      if constexpr (std::is_same_v<T, double>) {
        return fmt::format("{}", static_cast<float>(payload));
      } else if constexpr (std::is_same_v<T, std::int64_t> || std::is_same_v<T, std::string_view>) {
        return fmt::format("{}", payload);
      } else if constexpr (std::is_same_v<T, Tensor>) {
        return tensor_key(payload);
      } else if constexpr (std::is_same_v<T, RegionId>) {
        return std::to_string(visit(payload, depth + 1));
      } else if constexpr (std::is_same_v<T, Opaque>) {
        return std::string(payload.bytes);
      } else {
        std::string key;
        for (const auto& item : payload) key += framed(attribute_key({"", item}, depth));
        return key;
      }
    };
    return framed(attribute.name) + std::to_string(attribute.value.index()) +
           framed(std::visit(payload_key, attribute.value));
  }

  void visit(NodeId node, int depth) {
    const std::uint32_t result_count = graph_[node].result_count;
    if (result_count == 1 && graph_.constant(graph_.result(node)) != nullptr) return;

    std::vector<std::string> attributes;
    for (const Attribute& attribute : graph_.attributes(node)) {
      attributes.push_back(attribute_key(attribute, depth));
    }
    std::sort(attributes.begin(), attributes.end());
    const OpName op = graph_.op_name(graph_[node].op);
    std::string key = fmt::format("node {} {}{}{}", result_count, framed(op.domain),
                                  framed(op.name), framed(list_key(graph_.operands(node))));
    for (const std::string& attribute : attributes) key += attribute;

    const std::size_t structure = number(std::move(key));
    Outline::Operation& operation = outline_.operations[structure];
    ++operation.count;
    operation.description = fmt::format("{} '{}'", op.name, host_.node_name(node));
    for (std::uint32_t i = 0; i < result_count; ++i) {
      values_[index_of(graph_.result(node, i))] = number(fmt::format("result {} {}", structure, i));
    }
  }

  std::size_t visit(RegionId region, int depth) {
    const std::vector<ValueId>& inputs = graph_[region].inputs;
    for (std::size_t i = 0; i < inputs.size(); ++i) {
      values_[index_of(inputs[i])] = number(fmt::format("input {} {}", depth, i));
    }
    for (const NodeId node : graph_.sorted_nodes(region)) visit(node, depth);
    return number("region " + list_key(graph_.outputs(region)));
  }

  const Host& host_;
  const Graph& graph_;
  StructureNumbers& numbers_;
  std::vector<std::size_t> values_;
  Outline outline_;
};

}  // namespace

Outline outline(const Host& host, StructureNumbers& numbers) {
  return Outliner(host, numbers).run();
}

}  // namespace graft
