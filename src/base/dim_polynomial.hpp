// Polynomials with whole coefficients over numbered atoms.
#pragma once

#include <array>
#include <boost/container/small_vector.hpp>
#include <cstdint>
#include <optional>
#include <span>

namespace graft {

/// Counts from 1.
using AtomId = std::uint32_t;

/// A product of atoms in descending order, padded with zeros.
using Monomial = std::array<AtomId, 6>;

struct Term {
  std::int64_t coefficient = 0;
  Monomial atoms{};

  bool is_constant() const { return atoms[0] == 0; }
  bool is_linear() const { return atoms[0] != 0 && atoms[1] == 0; }
  friend bool operator==(const Term&, const Term&) = default;
};

/// `atoms` with one occurrence of `atom` taken out, if there is one.
std::optional<Monomial> without(Monomial atoms, AtomId atom);

/// Its terms are in descending order of their monomials, so a constant comes last. After an
/// overflow, or with too many terms or factors, it and all that is made from it are invalid.
class Polynomial {
 public:
  Polynomial() = default;
  Polynomial(std::int64_t number) { add(Term{number, {}}); }
  Polynomial(const Term& term) { add(term); }
  explicit Polynomial(std::span<const Term> terms) : terms_(terms.begin(), terms.end()) {}
  // The terms are mostly stored inline, where a move is a copy that must not fail.
  Polynomial(const Polynomial&) = default;
  Polynomial& operator=(const Polynomial&) = default;
  static Polynomial invalid();

  bool is_valid() const { return is_valid_; }
  std::span<const Term> terms() const { return {terms_.data(), terms_.size()}; }
  std::int64_t constant() const {
    return !terms_.empty() && terms_.back().is_constant() ? terms_.back().coefficient : 0;
  }
  bool is_constant() const { return terms_.empty() || terms_.front().is_constant(); }

  void add(const Term& term);
  /// Adds `other * factor`.
  void add_product(const Polynomial& other, const Term& factor);
  /// The quotient, if nothing remains.
  std::optional<Polynomial> divided_by(const Polynomial& divisor) const;

  friend Polynomial operator+(Polynomial a, const Polynomial& b);
  friend Polynomial operator-(Polynomial a, const Polynomial& b);
  friend Polynomial operator*(const Polynomial& a, const Polynomial& b);

 private:
  static constexpr std::size_t max_terms = 16;

  boost::container::small_vector<Term, 4> terms_;
  bool is_valid_ = true;
};

}  // namespace graft
