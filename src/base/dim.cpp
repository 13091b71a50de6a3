// Arithmetic on dimensions, in normal form.
#include <algorithm>
#include <boost/container_hash/hash.hpp>
#include <numeric>

#include "base/dim_state.hpp"
#include "base/limits.hpp"

namespace graft {
namespace {

using Kind = DimParts::Kind;

/// Bounds the depth of every recursion over an expression, and the length of its text.
constexpr std::uint32_t max_weight = 200;

std::uint64_t mixed(std::size_t hash, std::uint64_t more) {
  boost::hash_combine(hash, more);
  return hash;
}

}  // namespace

std::size_t DimTable::State::TermsHash::operator()(std::span<const Term> terms) const {
  std::size_t hash = 0;
  for (const Term& term : terms) {
    boost::hash_combine(hash, term.coefficient);
    for (const AtomId id : term.atoms) {
      if (id != 0) boost::hash_combine(hash, id);
    }
  }
  return hash;
}

bool DimTable::State::TermsEqual::operator()(std::span<const Term> a,
                                             std::span<const Term> b) const {
  return std::equal(a.begin(), a.end(), b.begin(), b.end());
}

Polynomial DimTable::State::expand(Dim dim) const {
  if (dim.is_fixed()) return dim.fixed();
  return dim.is_unknown() ? Polynomial::invalid() : Polynomial(expressions[dim.expression()]);
}

std::uint32_t DimTable::State::weight(std::span<const Term> terms) const {
  std::uint32_t total = 0;
  for (const Term& term : terms) {
    for (const AtomId id : term.atoms) total += id != 0 ? atom(id).weight : 0;
  }
  return total;
}

Dim DimTable::State::intern(const Polynomial& polynomial) {
  if (!polynomial.is_valid()) return {};
  if (polynomial.is_constant()) return polynomial.constant();
  if (const auto found = ids.find(polynomial.terms()); found != ids.end()) {
    return Dim::from_expression(found->second);
  }
  if (weight(polynomial.terms()) > max_weight) return {};
  const auto id = static_cast<std::uint32_t>(expressions.size());
  expressions.emplace_back(arena.copy(polynomial.terms()));
  ids.emplace(expressions.back(), id);
  return Dim::from_expression(id);
}

std::uint64_t DimTable::State::signature(const Term& term) const {
  if (term.is_constant()) return 0;
  if (term.is_linear() && term.coefficient == 1) return signature(term.atoms[0]);
  std::uint64_t factors = 0;
  for (const AtomId id : term.atoms) factors += id != 0 ? mixed(signature(id), 0) : 0;
  return mixed(factors, term.coefficient);
}

std::uint64_t DimTable::State::signature(Dim dim) const {
  const Polynomial whole = expand(dim);
  if (whole.terms().size() == 1 && !whole.is_constant()) return signature(whole.terms().front());
  std::uint64_t sum = 0;
  for (const Term& term : whole.terms()) sum += signature(term);
  return mixed(sum, whole.constant());
}

Dim DimTable::State::add_atom(Atom atom) {
  if (atom.parts.kind == Kind::symbol) atom.signature = atoms.size() + 1;
  atoms.push_back(atom);
  return intern(Term{1, {static_cast<AtomId>(atoms.size())}});
}

Dim DimTable::State::operation(Kind kind, Dim left, Dim right) {
  if (left.is_unknown() || right.is_unknown()) return {};
  const bool commutes = kind != Kind::floor_div && kind != Kind::mod;
  const auto place = [this](Dim dim) {
    return std::tuple(dim.is_fixed(), signature(dim), dim.fixed());
  };
  if (commutes && place(right) < place(left)) std::swap(left, right);
  const Key key{static_cast<std::uint64_t>(kind), left.fixed(), right.fixed()};
  if (const auto found = operations.find(key); found != operations.end()) return found->second;
  Atom made{.parts = {kind, left, right}};
  made.weight += weight(expand(left).terms()) + weight(expand(right).terms());
  made.signature = mixed(mixed(signature(left), signature(right)), static_cast<int>(kind));
  made.is_named = is_named(left) && is_named(right);
  return operations[key] = add_atom(made);
}

std::optional<DimParts> DimTable::State::as(Kind kind, Dim dim) const {
  if (!dim.is_symbolic()) return {};
  const std::span<const Term> terms = expressions[dim.expression()];
  if (terms.size() != 1 || terms[0].coefficient != 1 || !terms[0].is_linear()) return {};
  const DimParts& parts = atom(terms[0].atoms[0]).parts;
  return parts.kind == kind ? std::optional(parts) : std::nullopt;
}

bool DimTable::State::is_named(Dim dim) const {
  if (!dim.is_symbolic()) return dim.is_fixed();
  for (const Term& term : expressions[dim.expression()]) {
    for (const AtomId id : term.atoms) {
      if (id != 0 && !atom(id).is_named) return false;
    }
  }
  return true;
}

bool DimTable::State::contains(Kind kind, Dim whole, Dim part) const {
  if (whole == part) return true;
  const std::optional<DimParts> parts = as(kind, whole);
  return parts && (contains(kind, parts->left, part) || contains(kind, parts->right, part));
}

Dim DimTable::State::divide_by_number(const Polynomial& dividend, std::int64_t divisor) {
  if (!dividend.is_valid()) return {};
  Polynomial whole;
  Polynomial rest;
  std::int64_t common = divisor;
  for (const Term& term : dividend.terms()) {
    if (term.is_constant()) continue;
    if (term.coefficient % divisor == 0) {
      whole.add({term.coefficient / divisor, term.atoms});
    } else {
      rest.add(term);
      common = std::gcd(common, term.coefficient);
    }
  }
  const std::int64_t constant = dividend.constant();
  whole = whole + floor_quotient(constant, divisor);
  if (rest.is_constant()) return intern(whole);
  const std::int64_t remainder = constant % divisor + (constant % divisor < 0 ? divisor : 0);
  rest = rest.divided_by(common).value_or(Polynomial::invalid()) + remainder / common;
  divisor /= common;
  if (!rest.is_valid()) return {};

  const Term leading = rest.terms().front();
  if (leading.coefficient < 0) {  // -x // k is -((x + k - 1) // k)
    return intern(whole - expand(divide_by_number(Polynomial(divisor - 1) - rest, divisor)));
  }
  if (const Interval range = bounds(rest); range.low >= 0 && range.high < divisor) {
    return intern(whole);
  }
  if (leading.coefficient == 1 && leading.is_linear()) {
    // (x // m + y) // k is (x + m * y) // (m * k).
    const DimParts inner = atom(leading.atoms[0]).parts;
    std::int64_t both = 0;
    if (inner.kind == Kind::floor_div && inner.right.is_fixed() &&
        !__builtin_mul_overflow(inner.right.fixed(), divisor, &both)) {
      const Polynomial merged = expand(inner.left) + (rest - leading) * inner.right.fixed();
      return intern(whole + expand(divide_by_number(merged, both)));
    }
  }
  return intern(whole + expand(operation(Kind::floor_div, intern(rest), divisor)));
}

Dim DimTable::State::divide(Dim a, Dim b) {
  if (b.is_fixed()) {
    if (b.fixed() == 0 || b.fixed() == Interval().low) return {};
    return b.fixed() > 0 ? divide_by_number(expand(a), b.fixed())
                         : divide_by_number(expand(a) * -1, -b.fixed());
  }
  const Polynomial dividend = expand(a);
  const Polynomial divisor = expand(b);
  // Cancels the divisor's symbols even where its common factor does not divide evenly.
  std::int64_t common = 0;
  for (const Term& term : divisor.terms()) common = std::gcd(common, term.coefficient);
  if (const std::optional<Polynomial> reduced = divisor.divided_by(common)) {
    if (const std::optional<Polynomial> exact = dividend.divided_by(*reduced)) {
      return divide_by_number(*exact, common);
    }
  }
  if (is_below(0, a) && is_below(a, b, 1)) return 0;
  return operation(Kind::floor_div, a, b);
}

Dim DimTable::State::extreme(Kind kind, Dim a, Dim b) {
  const auto prevails = [&](Dim x, Dim y) {
    return kind == Kind::min ? is_below(x, y) : is_below(y, x);
  };
  for (int side = 0; side < 2; ++side, std::swap(a, b)) {
    if (contains(kind, a, b) || prevails(a, b)) return a;
  }
  for (int side = 0; side < 2; ++side, std::swap(a, b)) {
    const std::optional<DimParts> inner = as(kind, a);
    if (inner && prevails(b, inner->left)) return extreme(kind, inner->right, b);
    if (inner && prevails(b, inner->right)) return extreme(kind, inner->left, b);
  }
  return operation(kind, a, b);
}

Dim DimTable::State::broadcast(Dim a, Dim b) {
  if (is_named(b) && !is_named(a)) std::swap(a, b);  // where either would do
  // The result is `a` unless `a` is 1 while `b` is not.
  for (int side = 0; side < 2; ++side, std::swap(a, b)) {
    if (contains(Kind::broadcast, a, b) || is_below(2, a)) return a;
  }
  for (int side = 0; side < 2; ++side, std::swap(a, b)) {
    if (is_below(b, a) && is_below(extreme(Kind::min, a, 1), b)) return a;
  }
  return operation(Kind::broadcast, a, b);
}

DimTable::DimTable() : state_(std::make_unique<State>()) {}
DimTable::DimTable(const DimTable& other) : state_(std::make_unique<State>(*other.state_)) {}
DimTable::~DimTable() = default;

Dim DimTable::symbol(std::string_view name) {
  if (name.empty()) return fresh();
  const auto found = state_->symbols.find(name);
  if (found != state_->symbols.end()) return found->second;
  const std::string_view kept(state_->arena.copy<char>(name).data(), name.size());
  return state_->symbols[kept] = state_->add_atom({.name = kept, .is_named = true});
}

Dim DimTable::fresh() { return state_->add_atom({}); }

Dim DimTable::add(Dim a, Dim b) {
  if (std::int64_t sum = 0; a.is_fixed() && b.is_fixed()) {
    return __builtin_add_overflow(a.fixed(), b.fixed(), &sum) ? Dim() : sum;
  }
  if (a == 0 || b == 0) return a == 0 ? b : a;
  return state_->intern(state_->expand(a) + state_->expand(b));
}

Dim DimTable::sub(Dim a, Dim b) {
  if (std::int64_t difference = 0; a.is_fixed() && b.is_fixed()) {
    return __builtin_sub_overflow(a.fixed(), b.fixed(), &difference) ? Dim() : difference;
  }
  if (b == 0) return a;
  return state_->intern(state_->expand(a) - state_->expand(b));
}

Dim DimTable::mul(Dim a, Dim b) {
  if (std::int64_t product = 0; a.is_fixed() && b.is_fixed()) {
    return __builtin_mul_overflow(a.fixed(), b.fixed(), &product) ? Dim() : product;
  }
  if (a == 1 || b == 1) return a == 1 ? b : a;
  return state_->remember(Kind::mul, a, b,
                          [&] { return state_->intern(state_->expand(a) * state_->expand(b)); });
}

Dim DimTable::floor_div(Dim a, Dim b) {
  if (b == 1 || b == -1) return mul(a, b);
  if (a.is_fixed() && b.is_fixed()) return b == 0 ? Dim() : floor_quotient(a.fixed(), b.fixed());
  return state_->remember(Kind::floor_div, a, b, [&] { return state_->divide(a, b); });
}

Dim DimTable::mod(Dim a, Dim b) {
  const Dim quotient = floor_div(a, b);
  if (b.is_symbolic() && state_->as(Kind::floor_div, quotient)) {
    return state_->operation(Kind::mod, a, b);
  }
  // In this form, padding `h` by `-h % 7` shows as a multiple of 7.
  return sub(a, mul(quotient, b));
}

Dim DimTable::min(Dim a, Dim b) {
  if (a.is_fixed() && b.is_fixed()) return std::min(a.fixed(), b.fixed());
  return state_->remember(Kind::min, a, b, [&] { return state_->extreme(Kind::min, a, b); });
}

Dim DimTable::max(Dim a, Dim b) {
  if (a.is_fixed() && b.is_fixed()) return std::max(a.fixed(), b.fixed());
  return state_->remember(Kind::max, a, b, [&] { return state_->extreme(Kind::max, a, b); });
}

Dim DimTable::broadcast(Dim a, Dim b) {
  if (a == b || b == 1) return a;
  if (a == 1) return b;
  if (a.is_fixed() && b.is_fixed()) return {};
  if (a.is_fixed() || b.is_fixed()) return a.is_fixed() ? a : b;
  return state_->remember(Kind::broadcast, a, b, [&] { return state_->broadcast(a, b); });
}

bool DimTable::is_named(Dim dim) const { return state_->is_named(dim); }

// Operands come in the order of their signatures, so that every run spells a size alike.
DimParts DimTable::parts(Dim dim) {
  const auto is_earlier = [this](const auto& a, const auto& b) {
    return state_->signature(a) < state_->signature(b);
  };
  const Polynomial whole = state_->expand(dim);
  const std::span<const Term> terms = whole.terms();
  if (terms.size() > 1) {
    const Term last = *std::min_element(terms.begin(), terms.end(), is_earlier);
    return {Kind::add, state_->intern(whole - last), state_->intern(last)};
  }
  const Term term = terms.front();
  if (term.coefficient != 1) {
    return {Kind::mul, state_->intern(Term{1, term.atoms}), term.coefficient};
  }
  const auto* const end = std::find(term.atoms.begin(), term.atoms.end(), 0);
  const AtomId last = *std::max_element(term.atoms.begin(), end, is_earlier);
  if (term.is_linear()) return state_->atom(last).parts;
  return {Kind::mul, state_->intern(Term{1, without(term.atoms, last).value_or(Monomial())}),
          state_->intern(Term{1, {last}})};
}

DimList DimTable::list(std::span<const Dim> dims) {
  if (dims.size() > limits::rank) return {};
  Dim* block = state_->arena.array<Dim>(dims.size() + 1).data();
  std::construct_at(block, static_cast<std::int64_t>(dims.size()));
  std::uninitialized_copy(dims.begin(), dims.end(), block + 1);
  return DimList(block);
}

}  // namespace graft
