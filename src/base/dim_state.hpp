// What a DimTable holds.
#pragma once

#include <boost/unordered/unordered_flat_map.hpp>
#include <limits>
#include <string_view>
#include <tuple>
#include <vector>

#include <graft/dim.hpp>

#include "base/arena.hpp"
#include "base/dim_polynomial.hpp"

namespace graft {

/// The lowest and the highest int64 stand for no bound.
struct Interval {
  std::int64_t low = std::numeric_limits<std::int64_t>::min();
  std::int64_t high = std::numeric_limits<std::int64_t>::max();
};

/// What a polynomial cannot express: a symbol, or an operation other than add and mul.
struct Atom {
  DimParts parts;
  std::string_view name;
  std::uint32_t weight = 1;  ///< How many symbols and operations it has, written out.
  /// A symbol's number, or a hash of the operation that does not depend on when it was first met.
  std::uint64_t signature = 0;
  bool is_named = false;
  bool is_positive = false;        ///< By DimTable::assume_positive.
  std::uint32_t bounds_epoch = 0;  ///< When `bounds` was computed.
  Interval bounds;
};

struct DimTable::State {
  using Kind = DimParts::Kind;
  struct TermsHash {
    std::size_t operator()(std::span<const Term> terms) const;
  };
  struct TermsEqual {
    bool operator()(std::span<const Term> a, std::span<const Term> b) const;
  };
  /// A kind, or a question, with its operands.
  using Key = std::tuple<std::uint64_t, std::int64_t, std::int64_t>;

  // dim.cpp
  Polynomial expand(Dim dim) const;
  Dim intern(const Polynomial& polynomial);
  std::uint64_t signature(AtomId id) const { return atom(id).signature; }
  std::uint64_t signature(const Term& term) const;
  std::uint64_t signature(Dim dim) const;
  Dim add_atom(Atom atom);
  Dim operation(Kind kind, Dim left, Dim right);
  /// The operation that `dim` is, if it is an atom of that kind.
  std::optional<DimParts> as(Kind kind, Dim dim) const;
  std::uint32_t weight(std::span<const Term> terms) const;
  bool is_named(Dim dim) const;
  Dim divide_by_number(const Polynomial& dividend, std::int64_t divisor);
  Dim divide(Dim a, Dim b);
  Dim extreme(Kind kind, Dim a, Dim b);
  Dim broadcast(Dim a, Dim b);
  /// Whether `part` is `whole` or among its operands, through operations of `kind`.
  bool contains(Kind kind, Dim whole, Dim part) const;

  /// Repeated layers ask the same questions, so each answer is kept until more is assumed.
  template <class Compute>
  Dim remember(std::uint8_t question, Dim a, Dim b, Compute compute) {
    if (a.is_unknown() || b.is_unknown()) return {};
    const Key key{std::uint64_t{epoch} << 8 | question, a.fixed(), b.fixed()};
    if (const auto found = answers.find(key); found != answers.end()) return found->second;
    const Dim answer = compute();
    answers.emplace(key, answer);
    return answer;
  }
  template <class Compute>
  Dim remember(Kind kind, Dim a, Dim b, Compute compute) {
    return remember(static_cast<std::uint8_t>(kind), a, b, compute);
  }

  // dim_order.cpp
  Interval bounds(AtomId id);
  Interval bounds(const Term& term);
  Interval bounds(const Polynomial& polynomial);
  /// Whether `a + gap <= b` is proven.
  bool is_below(Dim a, Dim b, int gap = 0);
  bool is_never_negative(const Polynomial& polynomial, int& budget);
  bool holds_for_each_choice(const Polynomial& polynomial, int& budget);
  bool holds_for_a_bound(const Polynomial& polynomial, int& budget);
  Polynomial substitute(const Polynomial& polynomial, AtomId id, Dim value) const;

  // dim_text.cpp
  std::string text(Dim dim) const;
  std::string text(const Term& term, bool stands_alone) const;
  std::string text(const Atom& atom) const;

  const Atom& atom(AtomId id) const { return atoms[id - 1]; }

  Arena arena;
  std::vector<Atom> atoms;
  std::vector<std::span<const Term>> expressions;
  boost::unordered_flat_map<std::span<const Term>, std::uint32_t, TermsHash, TermsEqual> ids;
  boost::unordered_flat_map<std::string_view, Dim> symbols;
  boost::unordered_flat_map<Key, Dim> operations;
  boost::unordered_flat_map<Key, Dim> answers;
  std::uint32_t epoch = 1;
};

/// Python's `//`. The divisor is not 0, and the quotient fits.
constexpr std::int64_t floor_quotient(std::int64_t a, std::int64_t b) {
  return a / b - (a % b != 0 && (a < 0) != (b < 0) ? 1 : 0);
}

}  // namespace graft
