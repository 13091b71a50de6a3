#include "interp/memo.hpp"

#include <algorithm>

#include <boost/unordered/unordered_flat_set.hpp>

#include "interp/convert.hpp"
#include "interp/interpreter.hpp"

namespace graft {

Value Memo::call(std::uint32_t function, ValueId argument) {
  const Value result = look_up(function, argument);
  if (!is_downward(function)) return result;
  ++downward_calls_;
  context_.reads_users |= is_running_;
  return result;
}

void Memo::forget_downward() {
  erase_if(results_, [this](const auto& entry) { return is_downward(entry.first >> 32); });
}

Value Memo::look_up(std::uint32_t function, ValueId argument) {
  if (is_unwinding()) return Value::unknown();
  const Key key = key_of(function, argument);
  if (const auto found = results_.find(key); found != results_.end()) return found->second;
  if (std::find(functions_.begin(), functions_.end(), function) == functions_.end())
    functions_.push_back(function);
  if (is_running_) {
    if (context_.calls.size() < limits::call_depth / 2 &&
        context_.depth < limits::evaluation_depth / 3)
      return compute(key);
    put_off_ = key;
    return Value::unknown();
  }
  const Scoped running(is_running_, true);
  const Scoped put_off(put_off_, {});
  // A result lasts for the stage, so no change to the graph is a reason to ask again.
  const Scoped around(context_.reads_beyond_pattern, false);
  std::vector<Key> pending{key};
  boost::unordered_flat_set<Key> started{key};
  while (!pending.empty()) {
    compute(pending.back());
    const std::optional<Key> inner = std::exchange(put_off_, {});
    if (!inner) {
      pending.pop_back();
      continue;
    }
    pending.push_back(*inner);
    if (started.insert(*inner).second) continue;
    context_.fail("the result of '{}' for {} depends on itself",
                  context_.program[context_.program.functions[*inner >> 32].name],
                  describe(context_, Value::of(static_cast<ValueId>(*inner))));
  }
  return results_.at(key);
}

// Each call has the limits of a rule to itself.
Value Memo::compute(Key key) {
  const Scoped steps(context_.steps, std::uint64_t{1}),
      arithmetic(context_.arithmetic_steps, std::uint64_t{0}),
      elements(context_.tensor_elements, std::uint64_t{0});
  const Scoped range(context_.range, context_.range);
  const TemporaryScope scope(context_);
  const Value argument = Value::of(static_cast<ValueId>(key));
  const Scoped down(context_.reads_users, false);
  const Value result = run_function(context_, key >> 32, {&argument, 1}, 1);
  if (context_.reads_users && !is_downward(key >> 32)) downward_functions_.push_back(key >> 32);
  if (is_unwinding()) return Value::unknown();
  context_.range = context_.program.functions[key >> 32].range;
  const Value kept = keep(result);
  return results_[key] = kept;
}

Value Memo::keep(Value value) {
  using Kind = Value::Kind;
  if (arena_.reserved() > limits::scratch_bytes)
    context_.fail("cached results may take at most {} MiB", limits::scratch_bytes >> 20);
  if (const Tensor* tensor = context_.known_tensor(value))
    return Value::of(&tensors_.emplace_back(*tensor));
  switch (value.kind()) {
    case Kind::list:
    case Kind::attributes: {
      const Nested nested(context_);
      const std::span<Value> items = arena_.copy(value.items());
      for (Value& item : items) item = keep(item);
      return Value::list(items, value.kind());
    }
    case Kind::text: {
      const std::span<char> characters = arena_.copy(std::span(value.as_text()));
      return Value::text({characters.data(), characters.size()});
    }
    case Kind::type:
      return Value::of(arena_.copy(std::span(&value.as_type(), 1)).data());
    case Kind::graph:
    case Kind::zipped:
    case Kind::node:
    case Kind::region:
      context_.fail(
          "a cached function cannot return a part of the graph, which a rewrite may remove");
    default:
      return value;
  }
}

void Memo::inherit(ValueId from, ValueId to) {
  for (const std::uint32_t function : functions_) {
    const auto found = results_.find(key_of(function, from));
    if (found != results_.end()) results_.try_emplace(key_of(function, to), Value(found->second));
  }
}

void Memo::clear() {
  results_.clear();
  functions_.clear();
  arena_.reset();
  tensors_.clear();
}

}  // namespace graft
