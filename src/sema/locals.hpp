// The frame of a function, test, param or operator declaration.
#pragma once

#include <cstdint>
#include <vector>

#include "sema/expressions.hpp"

namespace graft::sema {

class Locals final : public Variables {
 public:
  enum class Assigned : std::uint8_t { never, sometimes, always };
  /// What is known at one point of the code.
  struct Flow {
    std::vector<Assigned> slots;
    bool is_reachable = true;
    void join(const Flow& other);
  };

  enum class Owner : std::uint8_t { function, test, other };

  Locals(Compilation& compilation, const Site& site, Owner owner = Owner::other)
      : compilation_(compilation), frame_(site.frame), owner_(owner) {}

  /// The slot of `name`, which is assigned from here on.
  Slot assign(Ref name);
  /// The same, always in a new slot.
  Slot declare(std::string_view name, Text text);
  /// Gives a slot that has no name this one.
  void give_name(Slot slot, Ref name);
  std::uint32_t slot_count() const { return next_index(names_); }
  /// The name of each slot; empty for those of comprehensions.
  std::span<const Text> names() const { return names_; }

  bool has(std::string_view name) const override { return slots_.contains(name); }
  ExprId read(Ref name) override;
  Slot add_slot() override { return add(names_, {}); }
  void add_names(Names& names) const override;
  bool can_change() const override { return owner_ == Owner::function; }
  std::string how_to_declare(std::string_view name) const override;

  Flow flow;

 private:
  void mark_assigned(Slot slot);

  Compilation& compilation_;
  std::uint32_t frame_;
  Owner owner_;
  NameMap<Slot> slots_;
  std::vector<Text> names_;
};

}  // namespace graft::sema
