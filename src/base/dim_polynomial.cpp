#include "base/dim_polynomial.hpp"

#include <algorithm>
#include <functional>
#include <limits>

namespace graft {
namespace {

/// Left out of the coefficients, so that each can be negated.
constexpr std::int64_t lowest = std::numeric_limits<std::int64_t>::min();

std::optional<Term> product(const Term& a, const Term& b) {
  Term result;
  if (__builtin_mul_overflow(a.coefficient, b.coefficient, &result.coefficient)) return {};
  std::array<AtomId, 2 * Monomial().size()> merged{};
  std::merge(a.atoms.begin(), a.atoms.end(), b.atoms.begin(), b.atoms.end(), merged.begin(),
             std::greater<>());
  if (merged[result.atoms.size()] != 0) return {};
  std::copy_n(merged.begin(), result.atoms.size(), result.atoms.begin());
  return result;
}

std::optional<Term> quotient(Term dividend, const Term& divisor) {
  if (dividend.coefficient % divisor.coefficient != 0) return {};
  dividend.coefficient /= divisor.coefficient;
  for (const AtomId atom : divisor.atoms) {
    if (atom == 0) break;
    const std::optional<Monomial> rest = without(dividend.atoms, atom);
    if (!rest) return {};
    dividend.atoms = *rest;
  }
  return dividend;
}

}  // namespace

std::optional<Monomial> without(Monomial atoms, AtomId atom) {
  auto* const found = std::find(atoms.begin(), atoms.end(), atom);
  if (found == atoms.end()) return {};
  std::copy(found + 1, atoms.end(), found);
  atoms.back() = 0;
  return atoms;
}

Polynomial Polynomial::invalid() {
  Polynomial result;
  result.is_valid_ = false;
  return result;
}

void Polynomial::add(const Term& term) {
  if (term.coefficient == 0 || !is_valid_) return;
  const auto place = std::find_if(terms_.begin(), terms_.end(),
                                  [&](const Term& other) { return other.atoms <= term.atoms; });
  if (place == terms_.end() || place->atoms != term.atoms) {
    is_valid_ = terms_.size() < max_terms && term.coefficient != lowest;
    terms_.insert(place, term);
    return;
  }
  is_valid_ = !__builtin_add_overflow(place->coefficient, term.coefficient, &place->coefficient) &&
              place->coefficient != lowest;
  if (place->coefficient == 0) terms_.erase(place);
}

void Polynomial::add_product(const Polynomial& other, const Term& factor) {
  is_valid_ = is_valid_ && other.is_valid_;
  for (const Term& term : other.terms_) {
    if (const std::optional<Term> scaled = product(term, factor)) {
      add(*scaled);
    } else {
      is_valid_ = false;
    }
  }
}

std::optional<Polynomial> Polynomial::divided_by(const Polynomial& divisor) const {
  if (!divisor.is_valid_ || divisor.terms_.empty()) return {};
  Polynomial rest = *this;
  Polynomial result;
  while (rest.is_valid_ && result.is_valid_) {
    if (rest.terms_.empty()) return result;
    const std::optional<Term> next = quotient(rest.terms_.front(), divisor.terms_.front());
    if (!next) break;
    result.add(*next);
    rest.add_product(divisor, {-next->coefficient, next->atoms});
  }
  return {};
}

Polynomial operator+(Polynomial a, const Polynomial& b) {
  a.add_product(b, {1, {}});
  return a;
}

Polynomial operator-(Polynomial a, const Polynomial& b) {
  a.add_product(b, {-1, {}});
  return a;
}

Polynomial operator*(const Polynomial& a, const Polynomial& b) {
  Polynomial result;
  result.is_valid_ = a.is_valid_ && b.is_valid_;
  for (const Term& term : b.terms_) result.add_product(a, term);
  return result;
}

}  // namespace graft
