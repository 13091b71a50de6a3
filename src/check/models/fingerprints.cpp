#include "check/models/fingerprints.hpp"

#include <bit>
#include <functional>

#include "base/hash.hpp"
#include "check/evaluator.hpp"
#include "check/random.hpp"

namespace graft::check {
namespace {

struct PayloadHash {
  Fingerprints& prints;
  int depth;

  std::uint64_t operator()(std::int64_t number) const { return mix(1, number); }
  std::uint64_t operator()(double number) const { return std::bit_cast<std::uint64_t>(number); }
  std::uint64_t operator()(std::string_view text) const { return hash_text(text); }
  std::uint64_t operator()(const Tensor& tensor) const { return hash_tensor(tensor); }
  std::uint64_t operator()(Opaque opaque) const { return hash_text(opaque.bytes); }
  std::uint64_t operator()(RegionId body) const { return prints.of(body, depth + 1); }
  template <class T>
  std::uint64_t operator()(std::span<const T> items) const {
    std::uint64_t hash = 0;
    for (const T& item : items) hash = mix(hash, (*this)(item));
    return hash;
  }
};

}  // namespace

std::uint64_t hash_tensor(const Tensor& tensor) {
  auto hash = static_cast<std::uint64_t>(tensor.dtype());
  for (const std::int64_t size : tensor.shape()) hash = mix(hash, size);
  for (const Tensor& item : tensor.items()) hash = mix(hash, hash_tensor(item));
  if (tensor.is_sequence() || tensor.byte_size() == 0) return hash;
  return mix(hash, hash_text({reinterpret_cast<const char*>(tensor.data()), tensor.byte_size()}));
}

Fingerprints::Fingerprints(const Host& host)
    : host_(host),
      graph_(host.graph()),
      values_(graph_.value_count()),
      nodes_(graph_.node_count()),
      attributes_(graph_.node_count()) {}

std::uint64_t Fingerprints::of(ValueId value) {
  if (value == ValueId::none) return 0;
  std::uint64_t& hash = values_[index_of(value)];
  if (hash != 0) return hash;
  const Tensor* constant = graph_.constant(value);
  return hash = constant != nullptr ? hash_tensor(*constant) : hash_text(host_.value_name(value));
}

void Fingerprints::settle(NodeId node) { settle(node, 0); }

void Fingerprints::settle(NodeId node, int depth) {
  // A sum, since the order of attributes means nothing.
  std::uint64_t attributes = 0;
  for (const Attribute& attribute : graph_.attributes(node)) {
    attributes +=
        mix(hash_text(attribute.name), std::visit(PayloadHash{*this, depth}, attribute.value));
  }
  attributes_[index_of(node)] = attributes;
  std::uint64_t hash =
      mix(mix(hash_text(operator_name(graph_, node)), graph_[node].result_count), attributes);
  for (const ValueId operand : graph_.operands(node)) hash = mix(hash, of(operand));
  nodes_[index_of(node)] = hash;
  set_results(node, hash);
}

void Fingerprints::set_results(NodeId node, std::uint64_t hash) {
  for (std::uint32_t i = 0; i < graph_[node].result_count; ++i) {
    const ValueId result = graph_.result(node, i);
    if (graph_.constant(result) == nullptr) values_[index_of(result)] = mix(hash, i);
  }
}

std::uint64_t Fingerprints::of(RegionId region, int depth) {
  const std::vector<ValueId>& inputs = graph_[region].inputs;
  for (std::size_t i = 0; i < inputs.size(); ++i) values_[index_of(inputs[i])] = mix(depth, i);
  for (const NodeId node : graph_.sorted_nodes(region)) settle(node, depth);
  std::uint64_t hash = inputs.size();
  for (const ValueId output : graph_.outputs(region)) hash = mix(hash, of(output));
  return hash;
}

std::uint64_t Fingerprints::of_functions() {
  std::uint64_t hash = 0;
  for (std::uint32_t i = 1; i < graph_.region_count(); ++i) {
    if (graph_[RegionId{i}].parent == RegionId::none) hash += of(RegionId{i});
  }
  return hash;
}

}  // namespace graft::check
