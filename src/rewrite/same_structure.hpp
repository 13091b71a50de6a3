// Whether a replacement would only build again what is there.
#pragma once

#include <span>

#include "rewrite/plan.hpp"

namespace graft {

enum class Likeness : std::uint8_t { same, commuted, different };

Likeness compare_structure(Context& context, const Plan& plan);

/// Whether two nodes of one operator have the same attributes, counting defaults as given.
bool same_attributes(Context& context, NodeId a, NodeId b, bool ignore_bodies = false);
/// Whether `node` lacks its operand at `position`, and `value` is the default for that.
bool spells_default(Context& context, NodeId node, std::size_t position, ValueId value);

}  // namespace graft
