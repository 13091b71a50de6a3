// Dimensions and types as users read them.
#include <fmt/ranges.h>

#include <algorithm>

#include "base/dim_state.hpp"

namespace graft {

std::string DimTable::State::text(const Atom& atom) const {
  const auto [kind, left, right] = atom.parts;
  const auto operand = [&](Dim dim) {
    const bool is_simple = dim.is_fixed() || as(Kind::symbol, dim);
    return is_simple ? text(dim) : fmt::format("({})", text(dim));
  };
  switch (kind) {
    case Kind::floor_div:
      return fmt::format("{} // {}", operand(left), operand(right));
    case Kind::mod:
      return fmt::format("{} % {}", operand(left), operand(right));
    case Kind::min:
      return fmt::format("min({}, {})", text(left), text(right));
    case Kind::max:
      return fmt::format("max({}, {})", text(left), text(right));
    case Kind::broadcast:
      return fmt::format("broadcast({}, {})", text(left), text(right));
    default:
      return std::string(atom.name);
  }
}

// Without its sign.
std::string DimTable::State::text(const Term& term, bool stands_alone) const {
  std::vector<std::string> factors;
  const std::int64_t magnitude = std::abs(term.coefficient);
  for (auto id = term.atoms.rbegin(); id != term.atoms.rend(); ++id) {
    if (*id == 0) continue;
    const Kind kind = atom(*id).parts.kind;
    const bool is_infix = kind == Kind::floor_div || kind == Kind::mod;
    const bool is_bare = !is_infix || (stands_alone && term.is_linear() && magnitude == 1);
    factors.push_back(is_bare ? text(atom(*id)) : fmt::format("({})", text(atom(*id))));
  }
  if (magnitude != 1 || factors.empty()) factors.push_back(fmt::to_string(magnitude));
  return fmt::to_string(fmt::join(factors, " * "));
}

std::string DimTable::State::text(Dim dim) const {
  if (dim.is_fixed()) return fmt::to_string(dim.fixed());
  if (!is_named(dim)) return "?";
  const std::span<const Term> stored = expressions[dim.expression()];
  std::vector<Term> terms(stored.begin(), stored.end());
  // Symbols in the order of their first mention, then the constant.
  std::reverse(terms.begin(), terms.end() - (terms.back().is_constant() ? 1 : 0));
  std::string result;
  for (const Term& term : terms) {
    const bool is_first = result.empty();
    const bool is_negative = term.coefficient < 0;
    if (is_negative) result += is_first ? "-" : " - ";
    if (!is_negative && !is_first) result += " + ";
    result += text(term, !is_first || !is_negative);
  }
  return result;
}

std::string DimTable::text(Dim dim) const { return state_->text(dim); }

std::string text(const ValueType& type, const DimTable& dims) {
  if (type.host_type != nullptr) return type.host_type;
  if (type.kind == ValueType::Kind::other) return "other";
  std::string result(type.dtype == DType::unknown ? "?" : name(type.dtype));
  if (type.shape) {
    std::vector<std::string> sizes;
    for (const Dim size : type.shape) sizes.push_back(dims.text(size));
    result += fmt::format("[{}]", fmt::join(sizes, ", "));
  }
  return type.kind == ValueType::Kind::sequence ? fmt::format("seq({})", result) : result;
}

}  // namespace graft
