#include "check/evaluator.hpp"

#include <algorithm>
#include <cmath>

#include "base/text.hpp"
#include "check/node_call.hpp"
#include "check/rounding.hpp"
#include "check/samples.hpp"
#include "interp/convert.hpp"
#include "interp/infer.hpp"
#include "provenance/words.hpp"

namespace graft::check {
namespace {

using Tensors = SmallVector<Tensor, 4>;

// About what a small call costs, in arithmetic steps. It also bounds a loop that never ends.
constexpr std::uint64_t steps_per_node = 2000;

bool is_empty_or_not_finite(const Tensor& tensor) {
  if (!tensor || tensor.is_sequence()) return false;
  for (std::int64_t i = 0; is_real(tensor.dtype()) && i < tensor.size(); ++i) {
    if (!std::isfinite(tensor.real(i))) return true;
  }
  return tensor.size() == 0;
}

bool contradicts(const Tensor& tensor, const ValueType& type) {
  const auto fits = [](std::int64_t number, Dim size) {
    return !size.is_fixed() || size == number;
  };
  if (!tensor || type.kind != ValueType::Kind::tensor) return false;
  if (type.dtype != DType::unknown && type.dtype != tensor.dtype()) return true;
  return type.shape && !std::equal(tensor.shape().begin(), tensor.shape().end(), type.shape.begin(),
                                   type.shape.end(), fits);
}

std::string kind_of(const Graph& graph, NodeId node, std::span<const Tensor> operands) {
  std::string kind = operator_name(graph, node);
  if (!operands.empty() && operands[0]) kind.append(" on ").append(name(operands[0].dtype()));
  return kind;
}

class SmallComputation final : public Computation {
 public:
  std::size_t byte_limit() const override { return limits::small_result_bytes; }
  bool is_folding() const override { return false; }
  bool spend(std::uint64_t steps) override { return steps < limits::sample_elements; }
  std::optional<std::vector<Tensor>> run(RegionId /*body*/,
                                         std::span<const Tensor> /*inputs*/) override {
    return std::nullopt;
  }
};

}  // namespace

/// The state of one run.
class Evaluator::Runner final : public Computation {
 public:
  Runner(Evaluator& owner, const Precision& precision)
      : owner_(owner), context_(*owner.context_), graph_(context_.graph), precision_(precision) {}

  Run run_main(std::span<const Tensor> inputs) {
    auto outputs = run(main_region, inputs);
    owner_.steps_ += steps_;
    if (!outputs || has_lost_effect_) return {.stall = stall_.value_or(Stall{})};
    std::stable_sort(stand_ins_.begin(), stand_ins_.end(),
                     [](const StandIn& a, const StandIn& b) { return a.signature < b.signature; });
    return {std::move(*outputs), std::nullopt, std::move(stand_ins_)};
  }

  std::size_t byte_limit() const override { return owner_.options.byte_limit; }
  bool accepts_undefined() const override { return owner_.options.accepts_undefined; }
  bool is_folding() const override { return false; }
  bool spend(std::uint64_t steps) override {
    if (steps > owner_.options.step_limit - steps_) return false;
    steps_ += steps;
    return true;
  }

  std::optional<std::vector<Tensor>> run(RegionId region, std::span<const Tensor> inputs) override {
    const Scoped deeper(depth_, depth_ + 1);
    if (inputs.size() != graph_[region].inputs.size()) return std::nullopt;
    for (std::size_t i = 0; i < inputs.size(); ++i) {
      store(graph_[region].inputs[i], region == main_region ? leaf(inputs[i], false) : inputs[i]);
    }
    auto [order, is_new] = owner_.orders_.try_emplace(region);
    if (is_new) order->second = graph_.sorted_nodes(region);
    for (const NodeId node : order->second) step(node);
    std::vector<Tensor> outputs;
    for (const ValueId output : graph_.outputs(region)) {
      if (!outputs.emplace_back(load(output))) return std::nullopt;
    }
    return outputs;
  }

 private:
  struct Held {
    Tensor tensor;
    std::uint32_t reads = 0;
  };

  Held& held(ValueId value) {
    if (values_.size() <= index_of(value)) values_.resize(graph_.value_count());
    return values_[index_of(value)];
  }
  DType& own_type(ValueId value) {
    if (owner_.own_types_.size() <= index_of(value)) owner_.own_types_.resize(graph_.value_count());
    return owner_.own_types_[index_of(value)];
  }
  void store(ValueId value, Tensor tensor) {
    if (tensor && !precision_.is_wide) own_type(value) = tensor.dtype();
    if (tensor && owner_.on_value) owner_.on_value(value, tensor);
    held(value).tensor = std::move(tensor);
  }
  Tensor load(ValueId value) {
    const Tensor* constant = graph_.constant(value);
    if (constant == nullptr) return held(value).tensor;
    own_type(value) = constant->dtype();
    return leaf(*constant, precision_.original != nullptr && !is_in(*precision_.original, value));
  }
  bool is_in(const Graph& other, ValueId constant) const {
    const Tensor* twin =
        index_of(constant) < other.value_count() ? other.constant(constant) : nullptr;
    return twin != nullptr && identical(*twin, *graph_.constant(constant));
  }

  Tensor leaf(const Tensor& tensor, bool is_folded) const {
    if (!precision_.is_wide || !is_real(tensor.dtype())) return tensor;
    if (precision_.noise == 0 || tensor.is_sequence()) return converted(tensor, DType::f64);
    Tensor wide = Tensor::allocate(DType::f64, tensor.shape());
    for (std::int64_t i = 0; i < tensor.size(); ++i) {
      const double number = tensor.real(i);
      const bool is_exact = is_round(number) && !is_folded;
      wide.writable<double>()[i] =
          is_exact ? number : nudged(number, tensor.dtype(), precision_.noise);
    }
    return wide;
  }

  // A node that cannot run leaves its results empty, which matters only if an output needs them.
  void step(NodeId node) {
    const std::uint32_t count = graph_[node].result_count;
    if (count > 0 && graph_.constant(graph_.result(node)) != nullptr) return;
    if (owner_.options.cancel != nullptr && *owner_.options.cancel) throw Error("interrupted");
    if (depth_ == 1) context_.begin(main_region);
    const Scoped where(context_.region, graph_[node].region);
    const auto ids = copied(graph_.operands(node));
    Tensors operands, results(count);
    bool is_ready = true;
    for (const ValueId id : ids) {
      operands.push_back(id == ValueId::none ? Tensor() : load(id));
      is_ready &= id == ValueId::none || static_cast<bool>(operands.back());
    }
    if (is_ready && !(spend(steps_per_node) && compute(node, operands, results))) {
      results.assign(count, Tensor());
      if (!stall_) stall_ = stall_at(node, view(operands));
    }
    has_lost_effect_ |= context_.operators.of(node).has(Trait::writes);
    for (std::uint32_t i = 0; i < count; ++i) store(graph_.result(node, i), std::move(results[i]));
    for (const ValueId id : ids) {
      if (depth_ > 1 || id == ValueId::none) continue;
      if (++held(id).reads == graph_[id].use_count) held(id).tensor = {};
    }
  }

  bool compute(NodeId node, Tensors operands, Tensors& results) {
    if (!precision_.is_wide) return compute_plainly(node, operands, results);
    if (!call(node, operands, results, true)) {
      const auto ids = copied(graph_.operands(node));
      for (std::size_t i = 0; i < ids.size(); ++i) {
        if (operands[i]) operands[i] = converted(operands[i], own_type(ids[i]));
      }
      if (!compute_plainly(node, operands, results)) return false;
    }
    for (std::uint32_t i = 0; i < results.size(); ++i) {
      if (!results[i]) continue;
      const DType type = own_type(graph_.result(node, i));
      results[i] =
          converted(narrows(node, type) ? converted(results[i], type) : results[i], DType::f64);
      if (precision_.noise != 0) results[i] = rounded_at_random(results[i], type, precision_.noise);
    }
    return true;
  }

  // Such a node is there in order to round.
  bool narrows(NodeId node, DType result) {
    if (graph_[node].has_regions || graph_.operands(node).empty()) return false;
    const ValueId first = graph_.operands(node).front();
    const DType from = first == ValueId::none ? result : own_type(first);
    if (is_real(from)) return from != result && bit_width(from) >= bit_width(result);
    const auto operands = graph_.operands(node);
    return std::none_of(operands.begin(), operands.end(),
                        [&](ValueId id) { return id != ValueId::none && is_real(own_type(id)); });
  }

  bool compute_plainly(NodeId node, const Tensors& operands, Tensors& results) {
    if (!call(node, operands, results, false)) return stand_in(node, operands, results);
    for (std::uint32_t i = 0; owner_.options.checks_types && i < results.size(); ++i) {
      if (contradicts(results[i], graph_.type(graph_.result(node, i)))) return false;
    }
    if (owner_.on_computed) owner_.on_computed(kind_of(graph_, node, view(operands)));
    return true;
  }

  bool call(NodeId node, const Tensors& operands, Tensors& results, bool is_wide) {
    const std::uint64_t before = context_.steps;
    NodeCall call(context_, node, view(operands), is_wide);
    if (owner_.is_valid && !owner_.is_valid(call.invocation())) return false;
    const bool is_computed = call.compute(*this, {results.data(), results.size()});
    // The steps of a definition count against the run, however many passes a loop makes.
    constexpr std::uint64_t arithmetic_per_step = 64;
    std::uint64_t cost = (std::max(context_.steps, before) - before) * arithmetic_per_step;
    context_.steps = 1;
    if (!is_computed) return spend(cost) && run_inlined(node, results);
    for (const Tensor& result : results) cost += result.byte_size() + result.items().size();
    return spend(cost);
  }

  // The body of a function is drafted once, and lasts as long as the evaluator.
  bool run_inlined(NodeId node, Tensors& results) {
    if (graph_[node].has_regions || depth_ > limits::subgraph_nesting) return false;
    auto [entry, is_new] = owner_.inlined_.try_emplace(node);
    if (is_new) {
      const std::uint32_t first = graph_.node_count();
      if (auto values = context_.host.inline_body(node)) {
        entry->second = {{}, std::move(*values)};
        for (std::uint32_t i = first; i < graph_.node_count(); ++i) {
          if (graph_[NodeId{i}].region == graph_[node].region)
            entry->second->nodes.push_back(NodeId{i});
        }
      }
    }
    if (!entry->second || entry->second->results.size() < results.size()) return false;
    const Scoped deeper(depth_, depth_ + 1);
    for (const NodeId inner : entry->second->nodes) step(inner);
    for (std::size_t i = 0; i < results.size(); ++i) {
      const ValueId value = entry->second->results[i];
      if (value != ValueId::none && !(results[i] = load(value))) return false;
    }
    return true;
  }

  bool stand_in(NodeId node, const Tensors& operands, Tensors& results) {
    if (!owner_.options.stands_in || graph_[node].has_regions) return false;
    std::string fault;
    const std::vector<ValueType> types = NodeCall(context_, node, view(operands)).infer(fault);
    if (!fault.empty()) return false;
    const std::string signature = signature_of(node);
    const auto earlier = std::count_if(stand_ins_.begin(), stand_ins_.end(),
                                       [&](const StandIn& s) { return s.signature == signature; });
    Sampler sampler(mix(earlier, signature.size()));
    for (std::uint32_t i = 0; i < results.size(); ++i) {
      const ValueId result = graph_.result(node, i);
      if (graph_[result].use_count == 0 && graph_[result].life == Life::live) continue;
      const ValueType type = types[i].shape ? types[i] : context_.facts.type(result);
      name_sizes(sampler);
      if (!type.shape || !(results[i] = sampler.tensor(type, Spread::indices))) return false;
    }
    stand_ins_.push_back({node, signature, {operands.begin(), operands.end()}});
    return true;
  }

  // A declared result may have a size that values before it have too.
  void name_sizes(Sampler& sampler) {
    for (std::uint32_t i = 0; i < values_.size(); ++i) {
      const Tensor& tensor = values_[i].tensor;
      const DimList sizes = graph_.type(ValueId{i}).shape;
      if (!tensor || tensor.shape().size() != sizes.size()) continue;
      for (std::size_t axis = 0; axis < sizes.size(); ++axis)
        sampler.set_size(sizes[axis], tensor.shape()[axis]);
    }
  }

  std::string signature_of(NodeId node) {
    std::vector<std::string> attributes;
    for (const Attribute& attribute : copied(graph_.attributes(node))) {
      std::string& text = attributes.emplace_back(attribute.name);
      const Value value = attribute_value(context_, attribute.value, AttributeType::any);
      for (const Value item : value.is_list() ? value.items() : std::span(&value, 1)) {
        text += ' ';
        if (item.is(Value::Kind::opaque) || item.is(Value::Kind::text)) {
          text += item.as_text();
        } else if (item.is_tensor() && is_arithmetic(item.as_tensor().dtype())) {
          text.append(reinterpret_cast<const char*>(item.as_tensor().data()),
                      item.as_tensor().byte_size());
        } else {
          text += describe(context_, item);
        }
      }
    }
    std::sort(attributes.begin(), attributes.end());
    std::string signature = operator_name(graph_, node);
    for (const std::string& text : attributes) signature += '\n' + text;
    return signature;
  }

  Stall stall_at(NodeId node, std::span<const Tensor> operands) {
    Stall stall{node, kind_of(graph_, node, operands)};
    if (!graph_[node].has_regions) NodeCall(context_, node, operands).infer(stall.fault);
    stall.is_unspecified = stall.fault.empty() &&
                           std::any_of(operands.begin(), operands.end(), is_empty_or_not_finite);
    return stall;
  }

  Evaluator& owner_;
  Context& context_;
  Graph& graph_;
  const Precision& precision_;
  std::vector<Held> values_;
  std::vector<StandIn> stand_ins_;
  std::optional<Stall> stall_;
  std::uint64_t steps_ = 0;
  int depth_ = 0;
  bool has_lost_effect_ = false;  // what a node writes cannot be compared
};

std::string operator_name(const Graph& graph, NodeId node) {
  return printable(full_name(graph.op_name(graph[node].op)));
}

bool compute_node(Context& context, NodeId node, std::span<const Tensor> operands,
                  std::span<Tensor> results) {
  SmallComputation computation;
  return NodeCall(context, node, operands).compute(computation, results);
}

EvaluatorOptions small_graph() { return {limits::arithmetic_steps, limits::scratch_bytes, true}; }

EvaluatorOptions whole_model(const std::atomic<bool>* cancel) {
  // A run may take some minutes, which still ends a loop that seeded inputs have made endless.
  constexpr std::uint64_t steps_per_run = 2'000'000'000'000;
  return {.step_limit = steps_per_run,
          .byte_limit = std::size_t{16} << 30,
          .accepts_undefined = true,
          .cancel = cancel};
}

Evaluator::Evaluator(const Pack& pack, Host& host, const EvaluatorOptions& options)
    : options(options),
      host_(host),
      start_(host.graph().mark()),
      context_(std::make_unique<Context>(pack, host)) {
  if (options.checks_types) infer_types(pack, host);
}

Evaluator::~Evaluator() { host_.graph().roll_back(start_); }

Run Evaluator::run(std::span<const Tensor> inputs, const Precision& precision) {
  const std::vector<ValueId>& declared = host_.graph()[main_region].inputs;
  std::vector<Tensor> arranged;
  for (std::size_t i = 0; i < declared.size(); ++i) {
    arranged.push_back(converted(inputs[input_order.empty() ? i : input_order[i]],
                                 host_.graph().type(declared[i]).dtype));
  }
  Run run = Runner(*this, precision).run_main(arranged);
  if (run.stall || output_order.empty()) return run;
  arranged.clear();
  for (const std::size_t i : output_order) arranged.push_back(run.outputs[i]);
  run.outputs = std::move(arranged);
  return run;
}

}  // namespace graft::check
