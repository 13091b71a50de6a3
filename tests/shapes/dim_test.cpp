#include <doctest/doctest.h>

#include <array>
#include <limits>
#include <random>
#include <vector>

#include <graft/dim.hpp>

namespace graft {
namespace {

constexpr std::int64_t highest = std::numeric_limits<std::int64_t>::max();
using Kind = DimParts::Kind;

struct Symbols {
  DimTable dims;
  Dim batch = dims.symbol("batch");
  Dim seq = dims.symbol("seq");
};

TEST_CASE_FIXTURE(Symbols, "equal polynomials are one dimension") {
  CHECK(dims.symbol("seq") == seq);
  CHECK(dims.mul(dims.add(seq, 1), dims.sub(seq, 1)) == dims.sub(dims.mul(seq, seq), 1));
  CHECK(dims.sub(dims.add(batch, seq), batch) == seq);
  CHECK(dims.mul(seq, 0) == 0);
}

TEST_CASE_FIXTURE(Symbols, "division cancels what it can") {
  const Dim rows = dims.mul(batch, seq);
  CHECK(dims.floor_div(dims.mul(rows, 32), dims.mul(seq, 32)) == batch);
  CHECK(dims.floor_div(dims.add(rows, batch), dims.add(seq, 1)) == batch);
  CHECK(dims.floor_div(dims.floor_div(seq, 2), 2) == dims.floor_div(seq, 4));
  CHECK(dims.mul(dims.floor_div(seq, 2), 2) != seq);
  CHECK(dims.mod(dims.add(seq, dims.mod(dims.sub(0, seq), 7)), 7) == 0);
  CHECK(dims.floor_div(-7, 2) == -4);
  CHECK(dims.mod(7, -2) == -1);
}

TEST_CASE_FIXTURE(Symbols, "bounds decide comparisons") {
  CHECK(dims.min(dims.add(seq, batch), highest) == dims.add(seq, batch));
  CHECK(dims.broadcast(dims.min(seq, 64), seq) == seq);
  CHECK(dims.broadcast(dims.broadcast(batch, seq), batch) == dims.broadcast(seq, batch));
  CHECK(dims.equal(seq, -1) == Truth::no);
  CHECK(dims.less(dims.mod(seq, 7), 7) == Truth::yes);
  CHECK(dims.less(seq, dims.floor_div(seq, 2)) == Truth::no);
}

TEST_CASE_FIXTURE(Symbols, "a size may be 0 or 1 until that is ruled out") {
  CHECK(dims.less(0, seq) == Truth::unknown);
  CHECK(dims.broadcast(batch, seq) != dims.max(batch, seq));
  CHECK(dims.equal(dims.fresh(), dims.fresh()) == Truth::unknown);
  CHECK(dims.equal(Dim(), Dim()) == Truth::unknown);
  dims.assume_positive(dims.mul(batch, seq));
  CHECK(dims.less(0, seq) == Truth::yes);
  CHECK(dims.less(1, seq) == Truth::unknown);
}

TEST_CASE_FIXTURE(Symbols, "of two sizes that must be equal, the one with a name is kept") {
  const Dim named = dims.add(seq, 2), unnamed = dims.add(dims.fresh(), 2);
  CHECK(dims.broadcast(unnamed, named) == named);
  CHECK(dims.broadcast(named, unnamed) == named);
}

TEST_CASE_FIXTURE(Symbols, "what overflows or overgrows is unknown") {
  CHECK(dims.add(highest, 1).is_unknown());
  CHECK(dims.floor_div(-highest - 1, -1).is_unknown());
  CHECK(dims.floor_div(seq, 0).is_unknown());
  CHECK(dims.mul(dims.mul(seq, highest), 2).is_unknown());
  Dim grown = seq;
  for (int i = 0; i < 1000; ++i) grown = dims.min(dims.mul(grown, 2), dims.fresh());
  CHECK(grown.is_unknown());
}

TEST_CASE_FIXTURE(Symbols, "dimensions read as Python") {
  CHECK(dims.text(dims.mul(12, batch)) == "batch * 12");
  CHECK(dims.text(dims.sub(dims.add(seq, batch), 1)) == "batch + seq - 1");
  CHECK(dims.text(dims.sub(0, dims.floor_div(dims.add(seq, 1), 2))) == "-((seq + 1) // 2)");
  CHECK(dims.text(dims.add(seq, dims.fresh())) == "?");
  const Dim shape[] = {batch, 3};
  CHECK(text({ValueType::Kind::tensor, DType::f32, dims.list(shape)}, dims) == "f32[batch, 3]");
}

Dim apply(DimTable& dims, Kind kind, Dim a, Dim b) {
  constexpr std::array operations = {&DimTable::add,      &DimTable::mul, &DimTable::floor_div,
                                     &DimTable::mod,      &DimTable::min, &DimTable::max,
                                     &DimTable::broadcast};
  return (dims.*operations.at(static_cast<std::size_t>(kind) - 1))(a, b);
}

/// Unknown where a step is not defined.
Dim evaluate(Symbols& symbols, Dim dim, Dim batch, Dim seq) {
  if (!dim.is_symbolic()) return dim;
  const auto [kind, left, right] = symbols.dims.parts(dim);
  if (kind == Kind::symbol) return dim == symbols.batch ? batch : seq;
  return apply(symbols.dims, kind, evaluate(symbols, left, batch, seq),
               evaluate(symbols, right, batch, seq));
}

TEST_CASE("simplifying and comparing agree with arithmetic on numbers") {
  std::mt19937 random(7);
  int decided = 0;
  for (int round = 0; round < 4000; ++round) {
    Symbols symbols;
    DimTable& dims = symbols.dims;
    const Dim batch = static_cast<std::int64_t>(random() % 4);
    const Dim seq = static_cast<std::int64_t>(random() % 9);
    if (batch != 0 && round % 2 == 0) dims.assume_positive(symbols.batch);
    struct Sample {
      Dim dim, value;
    };
    std::vector<Sample> pool = {{symbols.batch, batch},
                                {symbols.seq, seq},
                                {symbols.seq, seq},
                                {-1, -1},
                                {1, 1},
                                {2, 2},
                                {3, 3},
                                {-4, -4}};
    for (int step = 0; step < 20; ++step) {
      const Sample a = pool[random() % pool.size()];
      const Sample b = pool[random() % pool.size()];
      const Truth less = dims.less(a.dim, b.dim);
      const Truth equal = dims.equal(a.dim, b.dim);
      if (less != Truth::unknown) REQUIRE(less == dims.less(a.value, b.value));
      if (equal != Truth::unknown) REQUIRE(equal == dims.equal(a.value, b.value));
      decided += less != Truth::unknown && a.dim.is_symbolic() ? 1 : 0;

      const auto kind = static_cast<Kind>(1 + random() % 7);
      if (kind == Kind::broadcast && (a.value.fixed() < 0 || b.value.fixed() < 0)) continue;
      const Sample made{apply(dims, kind, a.dim, b.dim), apply(dims, kind, a.value, b.value)};
      if (made.dim.is_unknown() || made.value.is_unknown()) continue;
      INFO(dims.text(a.dim), " and ", dims.text(b.dim), " gave ", dims.text(made.dim));
      REQUIRE(evaluate(symbols, made.dim, batch, seq).fixed() == made.value.fixed());
      pool.push_back(made);
    }
  }
  CHECK(decided > 5000);
}

}  // namespace
}  // namespace graft
