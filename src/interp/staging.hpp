// Control flow on graph values: runs each branch or body once, to build If and Loop nodes.
#pragma once

#include <functional>

#include "interp/context.hpp"

namespace graft {

/// A variable that the branches or the body may change, and that is read afterwards.
struct StagedVariable {
  /// A function's state starts with `returned` and `result`. On a path that has returned, named
  /// variables hold nothing of use; on one that has not, the result does not.
  enum class Role : std::uint8_t { expression, named, returned, result };
  Value* value = nullptr;
  std::string_view name;
  Role role = Role::expression;
};
using StagedState = std::span<const StagedVariable>;

/// Actions, and the functions below, give false if they met something unknown.
using Action = const std::function<bool()>&;

bool stage_if(Context& context, Value condition, StagedState state, Action then, Action otherwise);
bool stage_while(Context& context, Value first_condition, StagedState state, Action body,
                 const std::function<Value()>& condition);
bool stage_for(Context& context, Value source, StagedState state,
               const std::function<bool(Value item)>& step);

}  // namespace graft
