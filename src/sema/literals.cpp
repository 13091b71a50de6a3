#include "sema/literals.hpp"

#include <charconv>
#include <limits>

#include <fmt/format.h>

namespace graft::sema {
namespace {

Literal read_number(Compilation& compilation, Ref token, bool negated) {
  // A sign may have space or comments after it.
  std::string_view written = token.text();
  if (written.front() == '-') {
    negated = !negated;
    written.remove_prefix(written.find_last_of(" \t\n\r\v\f") + 1);
    if (written.front() == '-') written.remove_prefix(1);
  }
  const bool is_hex = written.starts_with("0x");
  std::string digits = negated ? "-" : "";
  for (const char c : written.substr(is_hex ? 2 : 0)) {
    if (c != '_') digits += c;
  }
  const char* end = digits.data() + digits.size();
  Literal literal;
  if (is_hex || digits.find_first_of(".eE") == std::string::npos) {
    literal.kind = Literal::Kind::integer;
    literal.is_hex = is_hex;
    const int base = is_hex ? 16 : 10;
    if (std::from_chars(digits.data(), end, literal.integer, base).ec == std::errc())
      return literal;
    std::uint64_t large = 0;
    if (std::from_chars(digits.data(), end, large, base).ec != std::errc()) {
      compilation.error(token.range(), no_index, "this integer does not fit in 64 bits");
    }
    literal.is_large = true;
    literal.integer = static_cast<std::int64_t>(large);
  } else {
    literal.kind = Literal::Kind::real;
    if (std::from_chars(digits.data(), end, literal.real).ec != std::errc()) {
      compilation.error(token.range(), no_index, "this number is outside the range of f64");
    }
  }
  return literal;
}

}  // namespace

Literal read_literal(Compilation& compilation, Ref token, bool negated) {
  if (token.is(Kind::number)) return read_number(compilation, token, negated);
  Literal literal;
  if (token.is(Kind::string)) {
    literal.kind = Literal::Kind::text;
    literal.text = text_of(compilation, token);
  } else if (token.text() != "none") {
    literal.kind = Literal::Kind::boolean;
    literal.integer = token.text() == "true" ? 1 : 0;
  }
  return literal;
}

std::int64_t read_integer(Compilation& compilation, Ref token, std::int64_t least,
                          std::int64_t most) {
  const Literal literal = read_literal(compilation, token);
  const bool fits = !literal.is_large && literal.integer >= least && literal.integer <= most;
  if (literal.kind == Literal::Kind::integer && fits) return literal.integer;
  compilation.error(token.range(), no_index,
                    fmt::format("expected an integer from {} to {}", least, most));
  return least;
}

bool negate(Literal& literal) {
  if (literal.kind == Literal::Kind::real) {
    literal.real = -literal.real;
    return true;
  }
  if (literal.kind != Literal::Kind::integer || literal.is_large) return false;
  if (literal.integer == std::numeric_limits<std::int64_t>::min()) return false;
  literal.integer = -literal.integer;
  return true;
}

Text text_of(Compilation& compilation, Ref token) {
  return token.is(Kind::name) ? token.run() : compilation.draft.add_text(spelled(token));
}

void add_dtype_names(Names& names) {
  for (int code = 1; code < dtype_count; ++code) names.push_back(name(static_cast<DType>(code)));
}

}  // namespace graft::sema
