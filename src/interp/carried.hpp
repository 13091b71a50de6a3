// How a variable passes through the outputs of a branch or from one iteration to the next.
#pragma once

#include <vector>

#include "interp/staging.hpp"

namespace graft {

/// The tensors and sequences that stand for a variable, whichever of several values it has.
struct Layout {
  enum class Kind : std::uint8_t { unset, fixed, tensor, sequence, tuple };
  Kind kind = Kind::unset;
  Value value;  // of a fixed one, which needs no output
  DType dtype = DType::unknown;
  bool weak = false;
  bool resizes = false;  // a tuple that append or pop made, and that may become a sequence
  std::vector<Layout> items;
};

/// Widens `layout` until it can hold `value` too, and says whether it had to. Fails if it cannot.
bool widen(Context& context, Layout& layout, Value value, const StagedVariable& variable);
/// Makes outputs of the numbers and tensors that `layout` holds fixed.
void unfix(Context& context, Layout& layout, const StagedVariable& variable);

/// Adds the outputs for `value`; an unset one gets placeholders. False if something is unknown.
bool flatten(Context& context, const Layout& layout, Value value, Values& outputs);
/// The variable again, from the front of `outputs`.
Value rebuild(Context& context, const Layout& layout, std::span<const Value>& outputs);

/// The state's values now, with those that are of no use on this path unset.
Values live_values(StagedState state);
/// A draft body within the current region.
RegionId open_region(Context& context);
/// Ends the draft region that nodes are being added to.
void close_region(Context& context, std::span<const Value> outputs);
/// The `count` results of the dialect's branch or loop. False if something is unknown.
bool build_control_flow(Context& context, Primitive primitive,
                        std::initializer_list<Value> arguments, std::size_t count, Values& results);

}  // namespace graft
