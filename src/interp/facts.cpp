#include "interp/facts.hpp"

#include <algorithm>
#include <utility>

#include "interp/context.hpp"
#include "interp/convert.hpp"
#include "interp/node_view.hpp"

namespace graft {
namespace {

using Dims = SmallVector<Dim>;

/// A node as Host::infer sees it.
class TypedCall {
 public:
  TypedCall(Context& context, NodeId node) {
    const Graph& graph = context.graph;
    Operator& op = context.operators.of(node);
    form = form_of(context, node);
    if (form.is_direct) {
      for (const ValueId operand : graph.operands(node)) add(context, Value::of(operand));
    } else {
      for (const Value input : inputs_of(context, node)) add(context, input);
    }
    call = {op.id, form ? form->since : 0, view(operands_), graph.attributes(node),
            graph[node].result_count};
    call.always_runs = graph[node].life == Life::live && graph[node].region == RegionId{0};
  }

  Form form;
  Call call;

 private:
  void add(Context& context, Value input) {
    Operand& operand = operands_.emplace_back();
    if (!input.is_tensor()) return;
    operand.present = true;
    operand.tensor = context.known_tensor(input);
    operand.type =
        input.is_graph() ? context.graph.type(input.id()) : context.facts.type_of(*operand.tensor);
  }

  SmallVector<Operand, 4> operands_;
};

bool has_opaque_attribute(const Call& call) {
  return std::any_of(
      call.attributes.begin(), call.attributes.end(),
      [](const Attribute& attribute) { return std::holds_alternative<Opaque>(attribute.value); });
}

// The operand that a declaration such as `-> y = a` names. Most do, and then need no evaluation.
Value named_operand(Context& context, NodeId node, const Form& form, const Expr& expression) {
  const bool is_operand = expression.kind == ExprKind::slot && form.is_direct &&
                          expression.a < context.operators.of(node).input_count &&
                          !form.placements[expression.a].variadic;
  const auto operands = context.graph.operands(node);
  return is_operand && expression.a < operands.size() ? Value::of(operands[expression.a]) : Value();
}

void add_declared_types(Context& context, NodeId node, const Form& form,
                        std::span<ValueType> results) {
  const auto declared = part(context.program.results, form->results);
  for (std::size_t i = 0; i < results.size() && !declared.empty(); ++i) {
    const ExprId expression = declared[std::min(i, declared.size() - 1)].type;
    if (expression == no_index) continue;
    const Scoped deeper(context.depth, context.depth + declaration_levels);
    Value type = named_operand(context, node, form, context.program.expressions[expression]);
    // What the expression builds, as in `-> y = a + b`, only shows the type.
    std::optional<TemporaryScope> scope;
    if (!type.is_graph()) {
      scope.emplace(context);
      type = evaluate_for(context, invocation_of(context, node), form, expression);
    }
    if (type.is(Value::Kind::type)) {
      results[i] = type.as_type();
    } else if (type.is(Value::Kind::dtype)) {
      results[i] = {ValueType::Kind::tensor, type.as_dtype()};
    } else if (type.is(Value::Kind::host_type)) {
      results[i] = context.graph.host_type(type.as_text());
    } else if (type.is_graph()) {
      results[i] = context.facts.type(type.id());
      results[i].elements = {};
    } else if (!type.is_unknown() && !type.is_none()) {
      context.range = context.program.expressions[expression].range;
      context.fail("a result's type must be a value, an element type or `type[sizes]`, not {}",
                   kind_name(type));
    }
  }
}

}  // namespace

Facts::Facts(Context& context) : context_(context), graph_(context.host.graph()) {}

ValueType Facts::type_of(const Tensor& tensor) {
  DimTable& dims = context_.dims;
  if (tensor.is_sequence()) {
    const Dim length[] = {static_cast<std::int64_t>(tensor.items().size())};
    return {ValueType::Kind::sequence, tensor.dtype(), {}, dims.list(length)};
  }
  Dims list(tensor.shape().begin(), tensor.shape().end());
  ValueType type{ValueType::Kind::tensor, tensor.dtype(), dims.list(view(list))};
  const bool is_whole = is_arithmetic(type.dtype) && category(type.dtype) <= Category::integer;
  if (is_whole && static_cast<std::size_t>(tensor.size()) <= ValueType::max_elements) {
    list.clear();
    for (std::int64_t i = 0; i < tensor.size(); ++i) {
      const std::int64_t element = tensor.integer(i);
      list.push_back(element < 0 && type.dtype == DType::u64 ? Dim() : Dim(element));
    }
    type.elements = dims.list(view(list));
  }
  return type;
}

void Facts::complete() {
  for (std::uint32_t index = 0; index < graph_.value_count(); ++index) {
    const ValueId value{index};
    if (is_ready(value) || graph_[value].life != Life::live) continue;
    context_.begin(graph_[value].region);
    resolve(value);
  }
  context_.host.types_completed();
}

bool Facts::push_unready(std::span<const ValueId> values) {
  const std::size_t before = stack_.size();
  for (const ValueId value : values) {
    if (value != ValueId::none && !is_ready(value)) stack_.push_back(value);
  }
  return stack_.size() > before;
}

bool Facts::push_needs(ValueId value) {
  if (graph_.constant(value) != nullptr) return false;
  const NodeId producer = graph_[value].producer;
  if (producer != NodeId::none && graph_[producer].is_phi) return false;
  if (producer == NodeId::none) {
    const NodeId owner = graph_[graph_[value].region].owner;
    return owner != NodeId::none && push_unready(graph_.operands(owner));
  }
  bool pushed = push_unready(graph_.operands(producer));
  if (graph_[producer].has_regions) {
    for (const RegionId body : graph_.bodies(producer)) {
      pushed |= push_unready(graph_.outputs(body));
      pushed |= push_unready(graph_[body].inputs);
    }
  }
  return pushed;
}

void Facts::resolve(ValueId wanted) {
  // A declaration's type expression can come back here.
  const std::size_t floor = stack_.size();
  // The rule that happens to ask first does not pay for the whole graph above it.
  const std::uint64_t steps = context_.steps;
  stack_.push_back(wanted);
  while (stack_.size() > floor) {
    const ValueId value = stack_.back();
    if (!is_ready(value) && push_needs(value)) continue;
    stack_.pop_back();
    if (is_ready(value)) continue;
    if (graph_[value].producer == NodeId::none || graph_.constant(value) != nullptr) {
      infer_leaf(value);
    } else {
      infer(graph_[value].producer, nullptr);
      if (graph_[value].life == Life::live) context_.steps = std::min(context_.steps, steps + 1);
    }
  }
}

void Facts::infer_leaf(ValueId value) {
  if (const Tensor* tensor = graph_.constant(value)) {
    graph_.set_type(value, {});
    settle(value, type_of(*tensor));
    return;
  }
  ValueType inferred;
  const Region& region = graph_[graph_[value].region];
  if (region.owner != NodeId::none) {
    const auto position = std::find(region.inputs.begin(), region.inputs.end(), value);
    const TypedCall owner(context_, region.owner);
    if (!has_opaque_attribute(owner.call)) {
      inferred = context_.host.infer_body_input(owner.call, position - region.inputs.begin());
    }
  }
  settle(value, inferred);
}

void Facts::infer(NodeId node, std::vector<ValueId>* changed) {
  // A phi may depend on itself, so it has only the type that the host gave it.
  if (graph_[node].is_phi) return static_cast<void>(settle(graph_.result(node), {}));
  TypedCall typed(context_, node);
  std::string fault;
  typed.call.fault = &fault;
  SmallVector<ValueType, 2> results(typed.call.result_count);
  const std::span<ValueType> slots(results.data(), results.size());
  // The host would take an attribute that it cannot read for one at its default.
  if (!has_opaque_attribute(typed.call)) context_.host.infer(typed.call, slots);
  if (!fault.empty()) faults_[graph_.result(node)] = std::move(fault);
  if (typed.form) add_declared_types(context_, node, typed.form, slots);
  for (std::uint32_t i = 0; i < results.size(); ++i) {
    const ValueId result = graph_.result(node, i);
    if (graph_.constant(result) != nullptr) continue;
    if (settle(result, results[i]) && changed != nullptr) changed->push_back(result);
  }
}

std::string_view Facts::fault(NodeId node) {
  if (graph_[node].result_count == 0) return {};
  type(graph_.result(node));
  const auto found = faults_.find(graph_.result(node));
  return found != faults_.end() ? std::string_view(found->second) : "";
}

int Facts::quality(Dim dim) const {
  if (!dim.is_symbolic()) return dim.is_fixed() ? 3 : 0;
  return context_.dims.is_named(dim) ? 2 : 1;
}

bool Facts::is_own_symbol(Dim dim, ValueId value) const {
  return dim.expression() < symbol_owners_.size() && symbol_owners_[dim.expression()] == value;
}

Dim Facts::own_symbol(ValueId value) {
  const Dim symbol = context_.dims.fresh();
  symbol_owners_.resize(symbol.expression() + 1, ValueId::none);
  symbol_owners_.back() = value;
  return symbol;
}

// Gives `known` itself unless `more` is better somewhere.
DimList Facts::merge(ValueId value, DimList known, DimList more) {
  if (!known) return more;
  if (known.begin() == more.begin() || known.size() != more.size()) return known;
  const bool is_stale = index_of(value) < stale_count_ && !is_ready(value);
  Dims merged(known.begin(), known.end());
  bool is_better = false;
  for (std::size_t i = 0; i < merged.size(); ++i) {
    if (merged[i] == more[i] || more[i].is_unknown()) continue;
    if (is_stale || quality(more[i]) > quality(merged[i])) {
      merged[i] = more[i];
      is_better = true;
    } else if (more[i].is_symbolic() && !is_own_symbol(more[i], value)) {
      has_rival_names_ = true;
    }
  }
  return is_better ? context_.dims.list(view(merged)) : known;
}

bool Facts::settle(ValueId value, const ValueType& inferred) {
  const ValueType old = graph_.type(value);
  ValueType type{inferred.kind != ValueType::Kind::unknown ? inferred.kind : old.kind,
                 inferred.dtype != DType::unknown ? inferred.dtype : old.dtype,
                 merge(value, old.shape, inferred.shape),
                 merge(value, old.elements, inferred.elements),
                 inferred.host_type != nullptr ? inferred.host_type : old.host_type};
  // The items of a sequence may differ where a size is unknown, so it gets no symbol.
  if (type.kind != ValueType::Kind::sequence &&
      std::find(type.shape.begin(), type.shape.end(), Dim()) != type.shape.end()) {
    Dims sizes(type.shape.begin(), type.shape.end());
    for (Dim& size : sizes) size = size.is_unknown() ? own_symbol(value) : size;
    type.shape = context_.dims.list(view(sizes));
  }
  graph_.set_type(value, type);
  if (ready_.size() <= index_of(value)) ready_.resize(graph_.value_count());
  ready_[index_of(value)] = 1;
  return type.kind != old.kind || type.dtype != old.dtype ||
         type.shape.begin() != old.shape.begin() || type.elements.begin() != old.elements.begin();
}

void Facts::adopt(ValueId value, const ValueType& more) {
  const ValueType inherited = more;
  const ValueType own = type(value);
  graph_.set_type(value, inherited);
  settle(value, own);
}

bool Facts::improves(ValueId from, ValueId to) {
  if (!is_ready(from)) return false;
  if (graph_.constant(to) != nullptr) return graph_.constant(from) == nullptr;
  const ValueType now = type(to);
  const ValueType old = graph_.type(from);
  return (old.dtype == DType::unknown && now.dtype != DType::unknown) ||
         merge(from, old.shape, now.shape).begin() != old.shape.begin() ||
         merge(from, old.elements, now.elements).begin() != old.elements.begin();
}

void Facts::update(NodeId start, std::vector<ValueId>& changed) {
  const auto infer_again = [&](NodeId node) {
    if (graph_[node].op == OpId::none) node = graph_[graph_[node].region].owner;
    if (node == NodeId::none || graph_[node].result_count == 0) return;
    if (!is_ready(graph_.result(node))) return;
    for (const ValueId operand : copied(graph_.operands(node))) {
      if (operand != ValueId::none) type(operand);
    }
    infer(node, &changed);
  };
  std::size_t next = changed.size();
  infer_again(start);
  for (; next < changed.size(); ++next) {
    for (UseId use = graph_[changed[next]].first_use; use != UseId::none;
         use = graph_.next_use(use)) {
      infer_again(graph_.user(use));
    }
  }
}

bool Facts::start_over() {
  // A size without a name may follow from what was proven later, of any node.
  std::vector<ValueId> changed;
  const auto lacks_name = [this](Dim size) { return quality(size) == 1; };
  for (std::uint32_t i = 0; i < ready_.size() && !symbol_owners_.empty(); ++i) {
    const ValueId value{i};
    if (!is_ready(value) || graph_[value].life != Life::live) continue;
    const DimList shape = graph_.type(value).shape;
    if (graph_[value].producer != NodeId::none &&
        std::any_of(shape.begin(), shape.end(), lacks_name))
      update(graph_[value].producer, changed);
  }
  if (!std::exchange(has_rival_names_, false) && changed.empty()) return false;
  stale_count_ = graph_.value_count();
  ready_.clear();
  return true;
}

void Facts::forget_from(std::size_t value_count) {
  ready_.resize(std::min(ready_.size(), value_count));
  faults_.erase(faults_.lower_bound(static_cast<ValueId>(value_count)), faults_.end());
}

}  // namespace graft
