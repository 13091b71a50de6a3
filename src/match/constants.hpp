// What the instructions on constants and types do. `user` is the node whose input or attribute the
// subject is, or none. An unset value means that the instruction fails.
#pragma once

#include "interp/context.hpp"

namespace graft {

bool is_constant(Context& context, Value subject);
Value scalar_of(Context& context, Value subject, NodeId user);
Value splat_of(Context& context, Value subject, NodeId user);
Value as_list(Context& context, Value subject);

bool matches_number(Value number, const Literal& literal);
bool matches_literal(Context& context, Value subject, const Literal& literal, NodeId user,
                     bool is_axis);
/// For a name that stands a second time, or a `param`.
bool matches_bound(Context& context, Value subject, Value bound, NodeId user, bool is_axis);

}  // namespace graft
