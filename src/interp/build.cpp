// Writes a call as a draft node, in the form that the model's opset has for it.
#include <algorithm>

#include "base/limits.hpp"
#include "base/text.hpp"
#include "interp/compare.hpp"
#include "interp/convert.hpp"
#include "interp/invoke.hpp"
#include "interp/materialize.hpp"

namespace graft {
namespace {

class NodeBuilder {
 public:
  NodeBuilder(Context& context, const Invocation& call)
      : context_(context),
        call_(call),
        op_(*call.op),
        form_(context.operators.form(*call.op, context.region)) {}

  NodeId build() {
    if (context_.graph.node_count() - context_.start.nodes >= limits::built_nodes) {
      context_.fail("one rewrite may build at most {} nodes", limits::built_nodes);
    }
    if (op_.declaration == nullptr) {
      for (std::size_t i = 0; i < call_.inputs.size(); ++i) add_operand(i, call_.inputs[i]);
    } else {
      add_declared();
    }
    for (const NamedValue& attribute : call_.attributes) {
      if (attribute.parameter != no_index) continue;
      if (op_.declaration != nullptr && !call_.own_meaning) {
        refuse(fmt::format("has no attribute '{}'", printable(attribute.name)));
      }
      add_attribute(attribute, context_.graph.keep(attribute.name), AttributeType::any);
    }
    if (!is_known_) return NodeId::none;
    const NodeId node = context_.graph.add_node(context_.region, op_.id, view(operands_),
                                                call_.result_count, view(attributes_), Life::draft);
    if (form_) check_results(node);
    return node;
  }

 private:
  [[noreturn]] void refuse(std::string_view why) {
    const auto opset = context_.operators.opset(context_.region, op_.name.domain);
    context_.refuse(fmt::format("{} {}{}", describe(context_, Value::of(&op_)), why,
                                opset ? fmt::format(" at opset {}", *opset) : ""));
  }
  std::string_view name_of(std::uint32_t parameter) const {
    return context_.program[op_.parameters[parameter].name];
  }

  void add_declared() {
    if (!form_) refuse("does not exist");
    if (op_.declaration->is_borrowed) refuse("is another dialect's, and can only be computed");
    if (const OpId around = context_.graph[context_.graph[context_.region].root].function;
        around != OpId::none) {
      // The copies of a function for other types have a number after its name.
      const OpName name = context_.graph.op_name(around);
      const bool is_own =
          around == op_.id || (form_->function && name.domain == op_.name.domain &&
                               name.name.substr(0, name.name.rfind('_')) == op_.name.name);
      if (is_own) refuse("cannot be called in its own function");
    }
    if (!call_.inputs.empty() && op_.parameter_at(call_.inputs.size() - 1) == no_index) {
      refuse(fmt::format("does not take {} inputs", call_.inputs.size()));
    }
    for (std::uint32_t i = 0; i < op_.parameters.size(); ++i) add_parameter(i);
    if (!call_.own_meaning && form_->agrees != no_index) {
      Invocation spelled = call_;
      for (std::uint32_t i = op_.input_count; i < op_.parameters.size(); ++i) {
        spelled.set({i, name_of(i), effective(i)});
      }
      if (agrees(context_, spelled, form_) != Truth::yes) refuse("means something else");
    }
  }

  // What was given; or the default, where leaving it out of this form would not mean that.
  Value effective(std::uint32_t parameter) {
    const Value given = call_.given(parameter);
    const Placement& placement = form_.placements[parameter];
    if (!given.is_none() || placement.kind == Placement::Kind::missing) return given;
    const bool differs = !placement.has_newest_default || !placement.optional;
    if (placement.written || (differs && !call_.own_meaning)) {
      return default_of(context_, call_, call_.own_meaning ? form_ : op_.newest, parameter);
    }
    return given;
  }

  void add_parameter(std::uint32_t parameter) {
    const Placement& placement = form_.placements[parameter];
    if (placement.variadic) return add_variadic(parameter);
    Value value = effective(parameter);
    if (value.is_unknown()) {
      is_known_ = false;
    } else if (value.is_none()) {
      if (placement.kind != Placement::Kind::missing && !placement.optional) {
        refuse(fmt::format("needs '{}'", name_of(parameter)));
      }
    } else if (placement.kind == Placement::Kind::missing) {
      if (is_default(context_, call_, op_.newest, parameter, value) != Truth::yes) {
        refuse(fmt::format("has no '{}'", name_of(parameter)));
      }
    } else {
      if (form_->front_axes && op_.parameters[parameter].is_axis && !call_.own_meaning) {
        value = counted_from_front(value);
      }
      if (placement.kind == Placement::Kind::input) return add_input(placement, 0, value);
      if (context_.is_staged(value) && parameter < op_.input_count) {
        refuse(fmt::format("needs a constant for '{}'", name_of(parameter)));
      }
      if (value.is(Value::Kind::text) && !call_.own_meaning && !allows(placement.choices, value)) {
        refuse(fmt::format("does not take {} for '{}'", describe(context_, value),
                           name_of(parameter)));
      }
      add_attribute({parameter, name_of(parameter), value},
                    context_.graph.keep(context_.program[placement.name]), placement.type);
    }
  }

  void add_variadic(std::uint32_t parameter) {
    const Placement& placement = form_.placements[parameter];
    if (operands_.size() < placement.position) operands_.resize(placement.position, ValueId::none);
    if (call_.inputs.empty() && !placement.optional) refuse("needs an input");
    for (std::size_t i = parameter; i < call_.inputs.size(); ++i) {
      add_input(placement, i - parameter, call_.inputs[i]);
    }
  }

  Value counted_from_front(Value axes) {
    if (axes.is_tensor()) axes = plain_elements(context_, axes).value_or(axes);
    Values items(1, axes);
    if (axes.is_list()) items.assign(axes.items().begin(), axes.items().end());
    for (Value& axis : items) {
      if (!axis.is_whole() || axis.as_integer() >= 0) continue;
      const auto rank = call_.given(0).is_tensor() ? context_.rank(call_.given(0)) : std::nullopt;
      if (!rank) refuse("needs a known rank for a negative axis");
      axis = Value::integer(axis.as_integer() + *rank + (form_->expanding ? std::ssize(items) : 0));
    }
    return axes.is_list() ? context_.list(view(items)) : items.front();
  }

  bool allows(Slice choices, Value name) const {
    const auto names = part(context_.program.names, choices);
    return names.empty() || std::any_of(names.begin(), names.end(), [&](Text choice) {
             return context_.program[choice] == name.as_text();
           });
  }

  void check_type(TypeSet allowed, std::uint32_t variable, Value value, Slice choices = {}) {
    const bool is_sequence = context_.is_sequence(value);
    const Value type =
        is_sequence ? Value::of(context_.dtype(value)) : context_.element_type(value);
    if (type.is_unknown()) return;
    const bool is_allowed =
        type.is(Value::Kind::host_type)
            ? (allowed & 1) != 0 && allows(choices, type)
            : (allowed >> (type.as_integer() + (is_sequence ? 32 : 0)) & 1) != 0;
    if (!is_allowed)
      refuse(fmt::format("does not take {}{}", is_sequence ? "a sequence of " : "",
                         describe(context_, type)));
    if (variable == no_index) return;
    const auto bound =
        std::find_if(variables_.begin(), variables_.end(),
                     [variable](const auto& entry) { return entry.first == variable; });
    if (bound == variables_.end()) {
      variables_.emplace_back(variable, type);
    } else if (!bound->second.same_bits(type)) {
      refuse(fmt::format("does not take {} together with {}", describe(context_, bound->second),
                         describe(context_, type)));
    }
  }

  void add_input(const Placement& placement, std::size_t offset, Value value) {
    if (!value.is_none()) value = to_tensor(context_, value);
    if (value.is_unknown()) {
      is_known_ = false;
      return;
    }
    if (value.is_tensor() && placement.types != any_type) {
      check_type(placement.types, placement.type_variable, value, placement.choices);
    }
    add_operand(placement.position + offset, value);
  }

  void add_operand(std::size_t position, Value value) {
    if (operands_.size() <= position) operands_.resize(position + 1, ValueId::none);
    if (!value.is_none()) operands_[position] = to_graph(context_, value);
  }

  void add_attribute(const NamedValue& attribute, std::string_view stored_name,
                     AttributeType type) {
    auto payload = to_payload(context_, call_, attribute, type);
    if (!payload) {
      is_known_ = false;
      return;
    }
    std::visit([this](auto& held) { keep(held); }, *payload);
    attributes_.push_back({stored_name, std::move(*payload)});
  }

  // The node outlives the attempt's scratch, and the pack.
  void keep(auto& /*self_contained*/) {}
  void keep(std::string_view& text) { text = context_.graph.keep(text); }
  template <class T>
  void keep(std::span<const T>& items) {
    SmallVector<T> copy(items.begin(), items.end());
    for (T& item : copy) keep(item);
    items = context_.graph.keep(view(copy));
  }

  void check_results(NodeId node) {
    const auto declared = part(context_.program.results, form_->results);
    if (call_.result_count > declared.size() && (declared.empty() || !declared.back().variadic)) {
      refuse(fmt::format("does not have {} results", call_.result_count));
    }
    for (std::uint32_t i = 0; i < call_.result_count; ++i) {
      const ResultDeclaration& result = declared[std::min<std::size_t>(i, declared.size() - 1)];
      const auto bound = std::find_if(variables_.begin(), variables_.end(), [&](const auto& entry) {
        return entry.first == result.type_variable;
      });
      if (bound != variables_.end() || result.types == any_type) continue;
      // An attribute may choose the type, as Cast's does.
      const Value value = Value::of(context_.graph.result(node, i));
      check_type(result.types, no_index, value);
    }
  }

  Context& context_;
  const Invocation& call_;
  Operator& op_;
  Form form_;
  SmallVector<ValueId> operands_;
  SmallVector<Attribute, 4> attributes_;
  SmallVector<std::pair<std::uint32_t, Value>, 4> variables_;
  bool is_known_ = true;
};

}  // namespace

NodeId build(Context& context, const Invocation& call) {
  return NodeBuilder(context, call).build();
}

}  // namespace graft
