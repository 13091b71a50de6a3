// The decisions from which the generator makes a graph. Each is filed under its place in the
// pattern, so changing one leaves the others as they were. A lower number is a simpler choice.
#pragma once

#include <algorithm>
#include <cstdint>
#include <utility>
#include <vector>

#include "check/random.hpp"

namespace graft::check {

struct Choice {
  std::uint64_t key;
  std::uint32_t number;

  // NOLINTNEXTLINE(modernize-use-nullptr): clang-tidy 14 takes the 0 of a comparison for a pointer.
  friend auto operator<=>(const Choice&, const Choice&) = default;
};
/// Sorted by key.
using Tape = std::vector<Choice>;

class Choices {
 public:
  /// What `given` lacks is drawn from `random`.
  Choices(const Tape& given, Random& random) : given_(given), random_(random) {}

  std::size_t below(std::size_t count) {
    if (count <= 1) return 0;
    const std::uint64_t key = mix(place_.path, place_.count++);
    const auto found = std::lower_bound(given_.begin(), given_.end(), Choice{key, 0});
    const bool is_given = !place_.is_fresh && found != given_.end() && found->key == key;
    const std::size_t number = is_given ? found->number % count : random_.below(count);
    made_.push_back({key, static_cast<std::uint32_t>(number)});
    return number;
  }
  /// False is the simpler outcome.
  bool one_in(std::size_t count) { return below(count) == count - 1; }
  auto pick(const auto& items) { return items[below(std::size(items))]; }

  /// For decisions that no later run should repeat, such as where to try again.
  Random& random() { return random_; }
  std::size_t mark() const { return made_.size(); }
  void undo(std::size_t mark) { made_.resize(mark); }
  Tape tape() const {
    Tape sorted = made_;
    std::sort(sorted.begin(), sorted.end());
    return sorted;
  }

 private:
  struct Place {
    std::uint64_t path = 0, count = 0;
    bool is_fresh = false;
  };

 public:
  /// Files the choices that are made while it lives under `part`. With `is_fresh`, they are new.
  class Scope {
   public:
    Scope(Choices& choices, std::uint64_t part, bool is_fresh = false)
        : choices_(choices), outer_(choices.place_) {
      choices.place_ = {mix(~outer_.path, part), 0, outer_.is_fresh || is_fresh};
    }
    Scope(const Scope&) = delete;
    Scope& operator=(const Scope&) = delete;
    ~Scope() { choices_.place_ = outer_; }

   private:
    Choices& choices_;
    Place outer_;
  };

 private:
  const Tape& given_;
  Random& random_;
  Place place_;
  Tape made_;
};

}  // namespace graft::check
