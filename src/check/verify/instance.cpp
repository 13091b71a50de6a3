#include "check/verify/instance.hpp"

#include <bit>
#include <map>

#include "base/hash.hpp"
#include "check/evaluator.hpp"
#include "check/models/fingerprints.hpp"
#include "check/rounding.hpp"
#include "interp/operator_table.hpp"

namespace graft::check {
namespace {

class Reader {
 public:
  Reader(const Graph& graph, Instance& instance) : graph_(graph), instance_(instance) {}

  std::size_t read(ValueId id) {
    if (id == ValueId::none) return Instance::absent;
    if (const auto found = places_.find(id); found != places_.end()) return found->second;
    if (graph_[id].producer != NodeId::none) {
      read(graph_[id].producer);
      return places_[id];
    }
    Instance::Value& value = add(id);
    if (const Tensor* constant = graph_.constant(id)) {
      value.constant = *constant;
      is_whole &= is_arithmetic(constant->dtype());
      return places_[id];
    }
    const ValueType& type = graph_.type(id);
    value = {true, type.dtype};
    is_whole &= static_cast<bool>(type.shape);
    for (const Dim size : type.shape) {
      value.shape.push_back(
          size.is_fixed()
              ? size.fixed()
              : symbols_.emplace(size.expression(), -1 - std::ssize(symbols_)).first->second);
    }
    return places_[id];
  }

  bool is_whole = true;

 private:
  static constexpr int deepest = 200;

  Instance::Value& add(ValueId id) {
    places_[id] = instance_.values.size();
    return instance_.values.emplace_back();
  }

  void read(NodeId node) {
    const OpName op = graph_.op_name(graph_[node].op);
    Instance::Operation operation{std::string(op.domain), std::string(op.name)};
    is_whole &= ++depth_ < deepest;
    for (const ValueId operand : graph_.operands(node)) {
      if (is_whole) operation.operands.push_back(read(operand));
    }
    --depth_;
    for (const Attribute& attribute : graph_.attributes(node)) {
      Instance::Setting& setting = operation.attributes.emplace_back();
      setting.name = attribute.name;
      std::visit([&](const auto& payload) { copy(payload, setting); }, attribute.value);
    }
    for (std::uint32_t i = 0; i < graph_[node].result_count; ++i) {
      operation.results.push_back(instance_.values.size());
      add(graph_.result(node, i));
    }
    instance_.operations.push_back(std::move(operation));
  }

  template <class T>
  void copy(const T& payload, Instance::Setting& setting) {
    if constexpr (std::is_same_v<T, std::string_view>) {
      setting.value = std::string(payload);
    } else if constexpr (std::is_same_v<T, std::span<const std::int64_t>> ||
                         std::is_same_v<T, std::span<const double>>) {
      setting.value = std::vector(payload.begin(), payload.end());
    } else if constexpr (std::is_arithmetic_v<T> || std::is_same_v<T, Tensor>) {
      setting.value = payload;
    } else {
      is_whole = false;
    }
  }

  const Graph& graph_;
  Instance& instance_;
  std::map<ValueId, std::size_t> places_;
  std::map<std::uint32_t, Instance::Size> symbols_;
  int depth_ = 0;
};

struct Keeper {
  Graph& graph;

  Attribute::Payload operator()(const std::string& text) const { return graph.keep(text); }
  template <class T>
  Attribute::Payload operator()(const std::vector<T>& items) const {
    return graph.keep(std::span<const T>(items));
  }
  Attribute::Payload operator()(const auto& self_contained) const { return self_contained; }
};

struct SettingHash {
  std::uint64_t operator()(const std::string& text) const { return hash_text(text); }
  std::uint64_t operator()(const Tensor& tensor) const { return hash_tensor(tensor); }
  template <class T>
  std::uint64_t operator()(const std::vector<T>& items) const {
    std::uint64_t hash = items.size();
    for (const T item : items) hash = mix(hash, (*this)(item));
    return hash;
  }
  std::uint64_t operator()(auto number) const { return std::bit_cast<std::uint64_t>(number); }
};

std::size_t type_cost(DType type) { return type == DType::f32 || type == DType::i64 ? 0 : 2; }

}  // namespace

std::optional<Instance> Instance::read(const Graph& graph, std::span<const ValueId> outputs,
                                       int opset) {
  Instance instance{opset};
  Reader reader(graph, instance);
  for (const ValueId output : outputs) instance.outputs.push_back(reader.read(output));
  return reader.is_whole ? std::optional(std::move(instance)) : std::nullopt;
}

std::unique_ptr<Host> Instance::build(const Pack& pack, const HostFactory& make_host) const {
  std::unique_ptr<Host> host = make_host(opset);
  Graph& graph = host->graph();
  std::vector<ValueId> ids(values.size(), ValueId::none);
  for (std::size_t i = 0; i < values.size(); ++i) {
    if (values[i].constant) ids[i] = graph.add_constant(main_region, values[i].constant);
    if (!values[i].is_input) continue;
    std::vector<Dim> shape;
    for (const Size size : values[i].shape) {
      constexpr std::string_view letters = "nmkj";
      const auto symbol = static_cast<std::size_t>(-1 - size);
      shape.push_back(size >= 0 ? Dim(size)
                                : graph.dims().symbol(symbol < letters.size()
                                                          ? std::string(1, letters[symbol])
                                                          : "n" + std::to_string(symbol)));
    }
    ids[i] = graph.add_input(main_region,
                             {ValueType::Kind::tensor, values[i].dtype, graph.dims().list(shape)});
  }
  const auto ids_of = [&](const std::vector<std::size_t>& places) {
    std::vector<ValueId> found;
    found.reserve(places.size());
    for (const std::size_t place : places)
      found.push_back(place == absent ? ValueId::none : ids[place]);
    return found;
  };
  OperatorTable operators(pack.program(), graph);
  for (const Operation& operation : operations) {
    std::vector<Attribute> attributes;
    for (const Setting& setting : operation.attributes)
      attributes.push_back({graph.keep(setting.name), std::visit(Keeper{graph}, setting.value)});
    const NodeId node = graph.add_node(
        main_region, graph.intern_op(operation.domain, operation.name), ids_of(operation.operands),
        static_cast<std::uint32_t>(operation.results.size()), attributes);
    if (!operation.domain.empty()) operators.import_domain(node);
    for (std::uint32_t i = 0; i < operation.results.size(); ++i)
      ids[operation.results[i]] = graph.result(node, i);
  }
  graph.set_outputs(main_region, ids_of(outputs));
  return host;
}

void Instance::convert(DType from, DType to) {
  for (Value& value : values) {
    if (value.dtype == from) value.dtype = to;
    if (value.constant && value.constant.dtype() == from)
      value.constant = converted(value.constant, to);
  }
}

std::size_t Instance::cost() const {
  std::size_t cost = (opset != 0 ? 6 : 0) + 6 * outputs.size();
  for (const Value& value : values) {
    std::size_t elements = 1;
    for (const Size size : value.shape) {
      elements *= size < 0 ? 4 : std::max<Size>(size, 1);
      cost += size <= 0 ? 4 : 1;
    }
    cost += value.is_input ? elements + type_cost(value.dtype) : 4;
    if (!value.constant) continue;
    cost += type_cost(value.constant.dtype()) + value.constant.rank();
    for (std::int64_t i = 0; i < value.constant.size(); ++i)
      cost += is_round(value.constant.real(i)) ? 1 : 2;
  }
  for (const Operation& operation : operations) cost += 8 + 4 * operation.attributes.size();
  return cost;
}

std::uint64_t Instance::hash() const {
  const SettingHash of;
  std::uint64_t hash = mix(opset, of(outputs));
  for (const Value& value : values) {
    hash = mix(hash, value.constant ? of(value.constant)
                                    : mix(static_cast<int>(value.dtype), of(value.shape)));
  }
  for (const Operation& operation : operations) {
    hash = mix(mix(hash, of(operation.name)), of(operation.operands));
    for (const Setting& setting : operation.attributes)
      hash = mix(mix(hash, of(setting.name)), std::visit(of, setting.value));
  }
  return hash;
}

}  // namespace graft::check
