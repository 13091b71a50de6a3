// One expression, two times: a call is computed now if it can be, and otherwise becomes a draft.
#pragma once

#include <initializer_list>
#include <utility>

#include "interp/node_view.hpp"

namespace graft {

/// The number of results nearest to `wanted` that the operator can have.
std::uint32_t possible_results(Context& context, Operator& op, std::uint32_t wanted);
/// The call's results, or its node if it has none. Empty if something that it needs is unknown.
Values invoke(Context& context, Invocation& call);

/// What the dialect makes of a primitive. An unknown argument gives an unknown result.
Value emit(Context& context, Primitive primitive, std::initializer_list<Value> arguments);

// The halves of `invoke`, for a call whose inputs are tensors or none.

/// False if it cannot be computed.
bool compute(Context& context, const Invocation& call, Values& results);
/// What the operator's `define` returns for the call. It may be unknown.
Value run_definition(Context& context, const Invocation& call, const Form& form);
/// Refuses what the model's opset cannot say.
NodeId build(Context& context, const Invocation& call);

/// An attribute as hosts hold it, pointing into the attempt's scratch. Nothing if it is not known.
std::optional<Attribute::Payload> to_payload(Context& context, const Invocation& call,
                                             const NamedValue& attribute, AttributeType type);

}  // namespace graft
