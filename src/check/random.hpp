// Seeded random numbers. The standard's distributions differ between libraries, and a failure must
// be repeatable everywhere.
#pragma once

#include <cstdint>
#include <iterator>

namespace graft::check {

/// A hash of two numbers, in which each bit depends on all of theirs.
constexpr std::uint64_t mix(std::uint64_t a, std::uint64_t b) {
  std::uint64_t bits = a * 0xD1342543DE82EF95 + b + 0x9E3779B97F4A7C15;
  bits = (bits ^ (bits >> 30)) * 0xBF58476D1CE4E5B9;
  bits = (bits ^ (bits >> 27)) * 0x94D049BB133111EB;
  return bits ^ (bits >> 31);
}

class Random {
 public:
  explicit Random(std::uint64_t seed) : seed_(seed) {}

  std::uint64_t bits() { return mix(seed_, count_++); }
  std::size_t below(std::size_t count) { return bits() % count; }
  std::int64_t between(std::int64_t lowest, std::int64_t highest) {
    return lowest + static_cast<std::int64_t>(below(highest - lowest + 1));
  }
  bool one_in(std::size_t count) { return below(count) == 0; }
  double uniform() { return static_cast<double>(bits() >> 11) * 0x1p-53; }
  /// Close to a standard normal number, and between -3 and 3.
  double bell() { return 2 * (uniform() + uniform() + uniform() - 1.5); }
  auto pick(const auto& items) { return items[below(std::size(items))]; }

 private:
  std::uint64_t seed_, count_ = 0;
};

}  // namespace graft::check
