#include "sema/locals.hpp"

#include <algorithm>

#include <fmt/format.h>

namespace graft::sema {

void Locals::Flow::join(const Flow& other) {
  if (!other.is_reachable) return;
  if (!is_reachable) {
    *this = other;
    return;
  }
  slots.resize(std::max(slots.size(), other.slots.size()));
  for (std::size_t i = 0; i < slots.size(); ++i) {
    const Assigned theirs = i < other.slots.size() ? other.slots[i] : Assigned::never;
    if (slots[i] != theirs) slots[i] = Assigned::sometimes;
  }
}

void Locals::mark_assigned(Slot slot) {
  if (flow.slots.size() <= slot) flow.slots.resize(slot + 1);
  flow.slots[slot] = Assigned::always;
}

Slot Locals::assign(Ref name) {
  const auto found = slots_.find(name.text());
  if (found == slots_.end()) return declare(name.text(), name.run());
  mark_assigned(found->second);
  return found->second;
}

Slot Locals::declare(std::string_view name, Text text) {
  const Slot slot = add(names_, text);
  slots_[name] = slot;
  mark_assigned(slot);
  return slot;
}

void Locals::give_name(Slot slot, Ref name) {
  names_[slot] = name.run();
  slots_[name.text()] = slot;
  mark_assigned(slot);
}

ExprId Locals::read(Ref name) {
  const Slot slot = slots_.at(name.text());
  if (flow.is_reachable && (slot >= flow.slots.size() || flow.slots[slot] != Assigned::always)) {
    compilation_.error(name.range(), frame_,
                       fmt::format("'{}' is not assigned on every path to here", name.text()),
                       "give it a value before the branch or loop");
    mark_assigned(slot);
  }
  return add_slot_read(compilation_.draft, slot, name.range());
}

void Locals::add_names(Names& names) const {
  for (const Text name : names_) {
    if (name.count > 0) names.push_back(compilation_.text(name));
  }
}

std::string Locals::how_to_declare(std::string_view name) const {
  return owner_ == Owner::test ? fmt::format("declare an input as in 'given {}: f32[2, 3]'", name)
                               : "";
}

}  // namespace graft::sema
