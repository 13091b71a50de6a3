#include "rewrite/duplicates.hpp"

#include <algorithm>
#include <bit>
#include <functional>
#include <type_traits>

#include "base/hash.hpp"
#include "base/streamed.hpp"
#include "interp/node_view.hpp"

namespace graft {
namespace {

std::uint64_t mix(std::uint64_t hash, std::uint64_t more) {
  hash = (hash ^ more) * 0x9E37'79B9'7F4A'7C15;
  return hash ^ (hash >> 29);
}

std::uint64_t hash_bytes(const void* data, std::size_t size) {
  return hash_text({static_cast<const char*>(data), size});
}

// A weight is read only as far as it takes to tell it from the others of its shape.
enum class Detail : std::uint8_t { shape, start, whole };
constexpr std::size_t start_bytes = 256;

std::uint64_t hash_tensor(const Tensor& tensor, Detail detail) {
  std::uint64_t hash =
      mix(static_cast<std::uint64_t>(detail), static_cast<std::uint64_t>(tensor.dtype()) << 8);
  for (const std::int64_t size : tensor.shape()) hash = mix(hash, size + 1);
  if (detail == Detail::shape || tensor.byte_size() == 0) return hash;
  const std::size_t size = tensor.byte_size();
  const StreamedSource* streamed = detail == Detail::start ? StreamedSource::of(tensor) : nullptr;
  if (streamed != nullptr) {
    streamed->stream(start_bytes, [&](std::span<const std::byte> block) {
      hash = mix(hash, hash_bytes(block.data(), std::min(size, start_bytes)));
      return false;
    });
    return hash;
  }
  return mix(hash, hash_bytes(tensor.data(),
                              detail == Detail::whole ? size : std::min(size, start_bytes)));
}

std::uint64_t hash_payload(const Attribute::Payload& payload) {
  const auto hash = []<class T>(const T& value) -> std::uint64_t {
    if constexpr (std::is_same_v<T, Tensor>) {
      return hash_tensor(value, Detail::start);
    } else if constexpr (std::is_arithmetic_v<T>) {
      return std::bit_cast<std::uint64_t>(value);
    } else if constexpr (std::is_same_v<T, Opaque>) {
      return hash_bytes(value.bytes.data(), value.bytes.size());
    } else if constexpr (std::is_same_v<T, RegionId>) {
      return index_of(value);
    } else if constexpr (std::is_same_v<T, std::span<const std::string_view>>) {
      std::uint64_t all = 0;
      for (const std::string_view text : value)
        all = mix(all, hash_bytes(text.data(), text.size()));
      return all;
    } else {
      return hash_bytes(value.data(), value.size() * sizeof(value[0]));
    }
  };
  return std::visit(hash, payload);
}

// A host's operator may be told by its result's type what to do, as a cast is.
bool types_differ(DimTable& dims, const ValueType& a, const ValueType& b) {
  if (a.kind == ValueType::Kind::unknown || b.kind == ValueType::Kind::unknown) return false;
  const bool has_dtypes = a.dtype != DType::unknown && b.dtype != DType::unknown;
  return a.host_type != b.host_type || (has_dtypes && a.dtype != b.dtype) ||
         shapes_differ(dims, a, b);
}

}  // namespace

ValueId Duplicates::find_constant(ValueId constant, bool remember) {
  const Tensor& tensor = *graph_.constant(constant);
  // Where order matters, a node may not reach all that a plain constant does.
  if (bit_width(tensor.dtype()) == 0 ||
      (graph_.is_ordered() && graph_[constant].producer != NodeId::none))
    return constant;
  const RegionId region = graph_[constant].region;
  const auto key = [&](const Tensor& hashed, Detail detail) {
    return mix(hash_tensor(hashed, detail), index_of(graph_[region].root));
  };
  const auto is_usable = [&](ValueId value) {
    return value != ValueId::none && index_of(value) < graph_.value_count() &&
           graph_[value].life == Life::live && graph_.constant(value) != nullptr;
  };
  Detail detail = tensor.byte_size() <= start_bytes ? Detail::whole : Detail::shape;
  for (;; detail = Detail{static_cast<std::uint8_t>(static_cast<int>(detail) + 1)}) {
    const auto [entry, is_new] = constants_.try_emplace(key(tensor, detail), constant);
    const ValueId resident = entry->second;
    // None marks a key that several constants have: those are kept under the next detail.
    if (resident == ValueId::none) continue;
    if (resident == constant || !is_usable(resident)) {
      if (remember) {
        entry->second = constant;
      } else if (is_new) {
        constants_.erase(entry);
      }
      return constant;
    }
    if (detail == Detail::whole) {
      const bool is_visible = graph_.encloses(graph_[resident].region, region);
      if (is_visible && identical(tensor, *graph_.constant(resident))) return resident;
      if (remember) entry->second = constant;
      return constant;
    }
    entry->second = ValueId::none;
    const auto finer = Detail{static_cast<std::uint8_t>(static_cast<int>(detail) + 1)};
    constants_[key(*graph_.constant(resident), finer)] = resident;
  }
}

std::uint64_t Duplicates::hash_node(NodeId node, bool commutes) const {
  const Node& record = graph_[node];
  std::uint64_t hash =
      mix(mix(index_of(record.op), index_of(record.region) + 1ULL), record.result_count);
  const auto operands = graph_.operands(node);
  if (commutes) {
    hash = mix(mix(hash, index_of(std::min(operands[0], operands[1]))),
               index_of(std::max(operands[0], operands[1])));
  } else {
    for (const ValueId operand : operands) hash = mix(hash, index_of(operand));
  }
  if (record.reads)
    hash = mix(mix(hash, index_of(graph_.block(node))), index_of(ordering_.last_write(node)));
  if (const Tensor* constant = graph_.constant(graph_.result(node));
      constant != nullptr && graph_.is_ordered())
    hash = mix(hash, hash_tensor(*constant, Detail::start));
  // A sum, since the order of attributes means nothing.
  for (const Attribute& attribute : graph_.attributes(node)) {
    hash += mix(attribute.name.size(), hash_payload(attribute.value));
  }
  return hash;
}

bool Duplicates::same_node(NodeId a, NodeId b, bool commutes) const {
  const Node& first = graph_[a];
  const Node& second = graph_[b];
  if (first.life != Life::live || first.op != second.op || first.region != second.region ||
      first.result_count != second.result_count ||
      first.attribute_count != second.attribute_count) {
    return false;
  }
  if (first.has_effects || first.reads != second.reads || first.opset != second.opset ||
      (first.reads && (graph_.block(a) != graph_.block(b) ||
                       ordering_.last_write(a) != ordering_.last_write(b)))) {
    return false;
  }
  const Tensor *own = graph_.constant(graph_.result(a)), *other = graph_.constant(graph_.result(b));
  if (own != nullptr && other != nullptr && !identical(*own, *other)) return false;
  const auto x = graph_.operands(a), y = graph_.operands(b);
  if (!std::equal(x.begin(), x.end(), y.begin(), y.end()) &&
      !(commutes && std::equal(x.begin(), x.end(), y.rbegin(), y.rend()))) {
    return false;
  }
  for (std::uint32_t i = 0; i < first.result_count; ++i) {
    const ValueId one = graph_.result(a, i), two = graph_.result(b, i);
    if (graph_[one].omitted != graph_[two].omitted ||
        types_differ(context_.dims, graph_.type(one), graph_.type(two)))
      return false;
  }
  const auto attributes = graph_.attributes(a);
  return std::all_of(attributes.begin(), attributes.end(), [&](const Attribute& attribute) {
    const Attribute* twin = find_attribute(graph_.attributes(b), attribute.name);
    return twin != nullptr && identical(attribute.value, twin->value);
  });
}

NodeId Duplicates::find_node(NodeId node) {
  // Nothing is known of an undeclared operator or of a body; either may draw random numbers.
  const Form form = form_of(context_, node);
  const Node& record = graph_[node];
  if (!form || form->random || record.has_effects || record.has_regions || record.is_phi ||
      context_.operators.of(node).has(Trait::distinct))
    return node;
  const bool commutes = form->commutative && graph_[node].operand_count == 2;
  for (std::uint64_t key = hash_node(node, commutes);; key = mix(key, 1)) {
    NodeId& resident = nodes_.try_emplace(key, node).first->second;
    if (resident == node) return node;
    if (same_node(resident, node, commutes)) {
      if (!graph_.is_ordered() || ordering_.dominates(resident, node)) return resident;
      const NodeId later = std::exchange(resident, node);
      return ordering_.dominates(node, later) ? later : node;
    }
    // Only a resident that still has this hash is a true collision.
    const bool may_commute = commutes && graph_[resident].operand_count == 2;
    if (graph_[resident].life != Life::live ||
        hash_node(resident, may_commute) != hash_node(node, commutes)) {
      return resident = node;
    }
  }
}

}  // namespace graft
