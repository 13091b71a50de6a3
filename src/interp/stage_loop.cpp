#include "interp/arithmetic.hpp"
#include "interp/carried.hpp"
#include "interp/collections.hpp"
#include "interp/compare.hpp"
#include "interp/convert.hpp"
#include "interp/invoke.hpp"
#include "interp/materialize.hpp"

namespace graft {
namespace {

using Role = StagedVariable::Role;

/// Builds the body on a guess at what is carried, and again on a wider one until the guess holds.
class LoopBuilder {
 public:
  /// Runs the body for an iteration's number, and gives the condition for another.
  using Body = std::function<Value(Value iteration)>;

  LoopBuilder(Context& context, StagedState state, const Body& body)
      : context_(context),
        state_(state),
        body_(body),
        first_(live_values(state)),
        layouts_(state.size()) {
    for (std::size_t i = 0; i < state.size(); ++i) {
      widen(context, layouts_[i], first_[i], state[i]);
      if (state[i].role != Role::returned) unfix(context, layouts_[i], state[i]);
    }
  }

  bool build(Value trip_count, Value condition) {
    condition = unless_returned(condition);
    Trial trial = Trial::layout_changed;
    std::vector<std::string> printed;
    {
      const Scoped print(context_.print,
                         {[&](std::string_view line) { printed.emplace_back(line); }});
      while (trial == Trial::layout_changed || trial == Trial::shapes_changed) {
        printed.clear();
        if (trial == Trial::layout_changed && !start_over()) return false;
        trial = try_body();
      }
    }
    for (const std::string& line : printed) {
      if (context_.print) context_.print(line);
    }
    return trial == Trial::holds && !condition.is_unknown() && finish(trip_count, condition);
  }

 private:
  enum class Trial : std::uint8_t { holds, layout_changed, shapes_changed, unknown };

  Value unless_returned(Value condition) {
    if (state_.empty() || state_.front().role != Role::returned || condition.is_unknown())
      return condition;
    const Value goes_on = logical_not(context_, *state_.front().value);
    if (goes_on.is_whole()) return goes_on.as_integer() != 0 ? condition : goes_on;
    return condition.is_whole() && condition.as_integer() != 0
               ? goes_on
               : logical(context_, Primitive::logical_and, goes_on, condition);
  }

  bool flatten_all(const Values& values, Values& outputs) {
    for (std::size_t i = 0; i < state_.size(); ++i) {
      if (!flatten(context_, layouts_[i], values[i], outputs)) return false;
    }
    return true;
  }

  void rebuild_all(std::span<const Value> outputs) {
    for (std::size_t i = 0; i < state_.size(); ++i)
      *state_[i].value = rebuild(context_, layouts_[i], outputs);
  }

  bool start_over() {
    initial_.clear();
    types_.clear();
    if (!flatten_all(first_, initial_)) return false;
    for (Value& value : initial_) {
      value = Value::of(to_graph(context_, value));
      ValueType type = context_.facts.type(value.id());
      type.elements = {};
      types_.push_back(type);
    }
    return true;
  }

  // Forgets each size that an iteration does not keep.
  bool loosen(ValueType& type, Value next) {
    if (!type.shape) return false;
    const DimList shape = context_.facts.type(to_graph(context_, next)).shape;
    if (!shape || shape.size() != type.shape.size()) {
      type.shape = {};
      return true;
    }
    SmallVector<Dim> sizes(type.shape.begin(), type.shape.end());
    bool changed = false;
    for (std::size_t i = 0; i < sizes.size(); ++i) {
      if (sizes[i].is_unknown() || sizes[i] == shape[i]) continue;
      sizes[i] = Dim();
      changed = true;
    }
    if (changed) type.shape = context_.dims.list(view(sizes));
    return changed;
  }

  Trial try_body() {
    Graph& graph = context_.graph;
    region_ = open_region(context_);
    const Scoped region(context_.region, region_);
    const auto add_scalar = [&](DType type) {
      return Value::of(
          graph.add_input(region_, {ValueType::Kind::tensor, type, context_.dims.list({})}));
    };
    const Value iteration = as_weak(add_scalar(DType::i64));
    add_scalar(DType::boolean);
    Values inputs;
    for (const ValueType& type : types_)
      inputs.push_back(Value::of(graph.add_input(region_, type)));
    rebuild_all(view(inputs));
    // An iteration starts only if none has returned.
    if (!state_.empty() && state_.front().role == Role::returned)
      *state_.front().value = Value::boolean(false);

    const SourceRange range = context_.range;
    const Value again = unless_returned(body_(iteration));
    context_.range = range;
    if (again.is_unknown()) return Trial::unknown;
    const Values next = live_values(state_);
    bool changed = false;
    for (std::size_t i = 0; i < state_.size(); ++i) {
      // A name that the body assigns first cannot be read in the next iteration, or after the loop.
      if (state_[i].role == Role::named && first_[i].is(Value::Kind::unset)) continue;
      if (!widen(context_, layouts_[i], next[i], state_[i])) continue;
      unfix(context_, layouts_[i], state_[i]);
      changed = true;
    }
    if (changed) return Trial::layout_changed;

    Values outputs{as_condition(again)};
    if (outputs.front().is_unknown() || !flatten_all(next, outputs)) return Trial::unknown;
    for (std::size_t i = 0; i < types_.size(); ++i) changed |= loosen(types_[i], outputs[i + 1]);
    if (changed) return Trial::shapes_changed;
    close_region(context_, view(outputs));
    return Trial::holds;
  }

  Value as_condition(Value value) {
    if (!context_.is_staged(value)) value = Value::of(truth(context_, value));
    value = to_tensor(context_, value, DType::boolean);
    if (value.is_unknown() || context_.rank(value) == 0) return value;
    return emit(context_, Primitive::reshape, {value, Value::list({})});
  }

  bool finish(Value trip_count, Value condition) {
    Values results;
    if (!initial_.empty()) {
      const Value flag = as_condition(condition);
      if (!build_control_flow(context_, Primitive::loop,
                              {trip_count, flag, Value::list(view(initial_)), Value::of(region_)},
                              initial_.size(), results))
        return false;
    }
    for (std::size_t i = 0; i < results.size(); ++i)
      context_.facts.adopt(results[i].id(), types_[i]);
    rebuild_all(view(results));
    return true;
  }

  Context& context_;
  StagedState state_;
  const Body& body_;
  Values first_;
  std::vector<Layout> layouts_;
  Values initial_;
  std::vector<ValueType> types_;
  RegionId region_ = RegionId::none;
};

}  // namespace

bool stage_while(Context& context, Value first_condition, StagedState state, Action body,
                 const std::function<Value()>& condition) {
  const LoopBuilder::Body iterate = [&](Value /*iteration*/) {
    if (!body()) return Value::unknown();
    const Value returned = *state.front().value;
    return returned.is_whole() && returned.as_integer() != 0 ? Value::boolean(false) : condition();
  };
  return LoopBuilder(context, state, iterate).build(Value::none(), first_condition);
}

bool stage_for(Context& context, Value source, StagedState state,
               const std::function<bool(Value item)>& step) {
  const Value count = length(context, source);
  if (count.is_unknown()) return false;
  const LoopBuilder::Body iterate = [&](Value iteration) {
    const Value item = index(context, source, iteration);
    return !item.is_unknown() && step(item) ? Value::boolean(true) : Value::unknown();
  };
  return LoopBuilder(context, state, iterate).build(count, Value::boolean(true));
}

}  // namespace graft
