// Proofs that one dimension is below another.
#include <algorithm>

#include "base/dim_state.hpp"

namespace graft {
namespace {

using Kind = DimParts::Kind;

constexpr std::int64_t no_low = Interval().low;
constexpr std::int64_t no_high = Interval().high;

/// How many polynomials one proof may look at.
constexpr int proof_steps = 48;
/// For State::remember, after the kinds. The gap is added to it.
constexpr std::uint8_t order_question = 16;

bool is_open(std::int64_t bound) { return bound == no_low || bound == no_high; }

std::int64_t saturated_product(std::int64_t a, std::int64_t b) {
  if (a == 0 || b == 0) return 0;
  std::int64_t product = 0;
  if (!is_open(a) && !is_open(b) && !__builtin_mul_overflow(a, b, &product)) return product;
  return (a < 0) != (b < 0) ? no_low : no_high;
}

/// `open` is the result where either bound is missing or the sum overflows.
std::int64_t saturated_sum(std::int64_t a, std::int64_t b, std::int64_t open) {
  std::int64_t sum = 0;
  return a == open || b == open || __builtin_add_overflow(a, b, &sum) ? open : sum;
}

Interval operator*(Interval a, Interval b) {
  const auto [low, high] =
      std::minmax({saturated_product(a.low, b.low), saturated_product(a.low, b.high),
                   saturated_product(a.high, b.low), saturated_product(a.high, b.high)});
  return {low, high};
}

Interval bounds_of(Kind kind, Interval a, Interval b) {
  switch (kind) {
    case Kind::min:
      return {std::min(a.low, b.low), std::min(a.high, b.high)};
    case Kind::max:
      return {std::max(a.low, b.low), std::max(a.high, b.high)};
    case Kind::broadcast:
      return {std::min(a.low, b.low), std::max(a.high, b.high)};
    case Kind::mod:
      return b.low >= 0 ? Interval{0, b.high == no_high ? no_high : b.high - 1} : Interval();
    case Kind::floor_div:
      if (b.low == b.high && b.low > 0) {
        return {a.low == no_low ? no_low : floor_quotient(a.low, b.low),
                a.high == no_high ? no_high : floor_quotient(a.high, b.low)};
      }
      return a.low >= 0 && b.low >= 0 ? Interval{0, a.high} : Interval();
    default:
      return {0, no_high};
  }
}

bool is_choice(Kind kind) {
  return kind == Kind::min || kind == Kind::max || kind == Kind::broadcast;
}

/// Whether putting either operand in the place of the term's atom can only lower the term.
bool is_bounded_by_operands(const Term& term, Kind kind) {
  return term.is_linear() && kind == (term.coefficient < 0 ? Kind::min : Kind::max);
}

}  // namespace

Interval DimTable::State::bounds(AtomId id) {
  Atom& entry = atoms[id - 1];
  if (entry.bounds_epoch != epoch) {
    const DimParts parts = entry.parts;
    entry.bounds = bounds_of(parts.kind, bounds(expand(parts.left)), bounds(expand(parts.right)));
    if (entry.is_positive) entry.bounds.low = std::max<std::int64_t>(entry.bounds.low, 1);
    entry.bounds_epoch = epoch;
  }
  return entry.bounds;
}

Interval DimTable::State::bounds(const Term& term) {
  Interval range{term.coefficient, term.coefficient};
  for (const AtomId id : term.atoms) {
    if (id != 0) range = range * bounds(id);
  }
  return range;
}

Interval DimTable::State::bounds(const Polynomial& polynomial) {
  if (!polynomial.is_valid()) return {};
  Interval range{0, 0};
  for (const Term& term : polynomial.terms()) {
    const Interval part = bounds(term);
    range = {saturated_sum(range.low, part.low, no_low),
             saturated_sum(range.high, part.high, no_high)};
  }
  return range;
}

Polynomial DimTable::State::substitute(const Polynomial& polynomial, AtomId id, Dim value) const {
  const Polynomial replacement = expand(value);
  Polynomial result;
  for (const Term& term : polynomial.terms()) {
    if (const std::optional<Monomial> rest = without(term.atoms, id)) {
      result.add_product(replacement, {term.coefficient, *rest});
    } else {
      result.add(term);
    }
  }
  return result;
}

// A min, max or broadcast is one of its operands, so a claim holds if it does for both.
bool DimTable::State::holds_for_each_choice(const Polynomial& polynomial, int& budget) {
  for (const Term& term : polynomial.terms()) {
    for (const AtomId id : term.atoms) {
      if (id == 0) break;
      const DimParts parts = atom(id).parts;
      if (!is_choice(parts.kind) || is_bounded_by_operands(term, parts.kind)) continue;
      return is_never_negative(substitute(polynomial, id, parts.left), budget) &&
             is_never_negative(substitute(polynomial, id, parts.right), budget);
    }
  }
  return false;
}

// Replaces one term by something that is no larger.
bool DimTable::State::holds_for_a_bound(const Polynomial& polynomial, int& budget) {
  for (const Term& term : polynomial.terms()) {
    if (!term.is_linear()) continue;
    const DimParts parts = atom(term.atoms[0]).parts;
    const Polynomial rest = polynomial - term;
    if (is_bounded_by_operands(term, parts.kind)) {
      for (const Dim operand : {parts.left, parts.right}) {
        if (is_never_negative(rest + expand(operand) * term.coefficient, budget)) return true;
      }
    } else if (parts.kind == Kind::floor_div && parts.right.is_fixed()) {
      // k * (x // k) lies from x - k + 1 to x, and a whole number above -1 is not negative.
      const std::int64_t k = parts.right.fixed();
      const Polynomial multiple = expand(parts.left) - (term.coefficient > 0 ? k - 1 : 0);
      if (is_never_negative(rest * k + multiple * term.coefficient + (k - 1), budget)) return true;
    }
  }
  return false;
}

bool DimTable::State::is_never_negative(const Polynomial& polynomial, int& budget) {
  if (!polynomial.is_valid() || --budget < 0) return false;
  const Interval range = bounds(polynomial);
  if (range.low >= 0 || range.high < 0) return range.low >= 0;
  return holds_for_each_choice(polynomial, budget) || holds_for_a_bound(polynomial, budget);
}

bool DimTable::State::is_below(Dim a, Dim b, int gap) {
  if (a.is_fixed() && b.is_fixed())
    return gap == 0 ? a.fixed() <= b.fixed() : a.fixed() < b.fixed();
  const auto prove = [&]() -> Dim {
    if (gap == 0 && (a == no_low || b == no_high)) return 1;  // a dimension is an int64
    int budget = proof_steps;
    return is_never_negative(expand(b) - expand(a) - gap, budget) ? 1 : 0;
  };
  return remember(static_cast<std::uint8_t>(order_question + gap), a, b, prove) == 1;
}

Truth DimTable::equal(Dim a, Dim b) {
  if (a.is_unknown() || b.is_unknown()) return Truth::unknown;
  if (a == b) return Truth::yes;
  if (state_->is_below(a, b, 1) || state_->is_below(b, a, 1)) return Truth::no;
  return state_->is_below(a, b) && state_->is_below(b, a) ? Truth::yes : Truth::unknown;
}

Truth DimTable::less(Dim a, Dim b) {
  if (state_->is_below(b, a)) return Truth::no;
  return state_->is_below(a, b, 1) ? Truth::yes : Truth::unknown;
}

void DimTable::assume_positive(Dim size) {
  if (!size.is_symbolic()) return;
  const std::span<const Term> terms = state_->expressions[size.expression()];
  if (terms.size() != 1) return;
  for (const AtomId id : terms[0].atoms) {
    if (id == 0 || state_->bounds(id).low != 0) continue;
    state_->atoms[id - 1].is_positive = true;
    ++state_->epoch;
  }
}

}  // namespace graft
