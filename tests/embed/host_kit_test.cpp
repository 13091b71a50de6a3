#include <doctest/doctest.h>

#include <ostream>

#include <graft/graft.hpp>
#include <graft/host_kit.hpp>

#include "examples/calc/adapter.hpp"

namespace graft {
namespace {

using Faults = std::vector<std::string>;

struct Source {
  calc::Function function;
};

// The function comes first, so that it is made before the adapter and outlives it.
struct Sound : Source, calc::Adapter {
  explicit Sound(std::string_view text) : Source{calc::parse(text)}, calc::Adapter(function) {}
};

struct NeverErases : Sound {
  using Sound::Sound;
  void erase_node(NodeId /*node*/) override {}
  void erase_constant(ValueId /*value*/) override {}
};

struct SwapsOperands : Sound {
  using Sound::Sound;
  void create_node(NodeId node, const Origin& origin) override {
    Sound::create_node(node, origin);
    std::vector<calc::Expr*>& operands = function.expressions.back().operands;
    std::swap(operands.front(), operands.back());
  }
};

struct HasCycle : Sound {
  explicit HasCycle(std::string_view text) : Sound(text) {
    graph().set_operand(NodeId{0}, 0, graph().result(NodeId{0}));
  }
};

template <class Adapter>
Faults check(const char* text) {
  const HostSample sample{
      .open = [text] { return std::make_unique<Adapter>(text); },
      .reopen =
          [](Host& edited) {
            return std::make_unique<calc::Adapter>(static_cast<Adapter&>(edited).function);
          }};
  return check_host(sample, Pack::load(calc::dialect(), "examples/calc/simplify.rule"));
}

bool says(const Faults& faults, std::string_view start, std::string_view end) {
  return !faults.empty() && faults[0].starts_with(start) && faults[0].ends_with(end);
}

TEST_CASE("the example's adapter passes the host kit") {
  CHECK(check<Sound>("(a * x + a * y) ^ 2 * (3 - 2) + --b + (x - y) * (x - y)") == Faults{});
}

TEST_CASE("the ONNX host passes the host kit") {
  const HostSample sample{
      .open =
          [] { return std::make_unique<onnx::Model>(onnx::Model::load("examples/whisper.onnx")); },
      .reopen =
          [](Host& edited) {
            const auto bytes =
                std::make_shared<std::string>(static_cast<onnx::Model&>(edited).serialize());
            return std::make_unique<onnx::Model>(onnx::Model::parse(*bytes, bytes));
          },
      .copy =
          [](const Host& host) {
            return std::make_unique<onnx::Model>(static_cast<const onnx::Model&>(host));
          }};
  CHECK(check_host(sample, Pack::load(onnx::dialect(), "examples/gelu.rule")) == Faults{});
}

TEST_CASE("the host kit names the rewrite that an adapter gets wrong") {
  CHECK(says(check<NeverErases>("x ^ 2"), "after rewrite 1 (square): Pow",
             "is in the IR, but not in the engine's index"));
  CHECK(says(check<SwapsOperands>("a * b + c"), "after rewrite 1 (multiply_add): Fma",
             "is missing from the IR, or differs there"));
  CHECK(says(check<HasCycle>("x ^ 2"), "before any rewrite: ", "lies on a cycle"));
}

TEST_CASE("explaining a rule leaves the example's IR as it is") {
  calc::Function function = calc::parse("a * x + a * y + b ^ 2");
  calc::Adapter adapter(function);
  const Pack pack = Pack::load(calc::dialect(), "examples/calc/simplify.rule");
  const std::string before = calc::emit(function);
  CHECK(explain({&pack, 1}, "multiply_add", adapter).fired.size() == 1);
  CHECK(calc::emit(function) == before);
  apply(pack, adapter);
  CHECK(calc::emit(function) == "t0 = Add x y\nt1 = Mul b b\nt2 = Fma a t0 t1\nreturn t2\n");
}

TEST_CASE("the host kit does not pass a sample that it could not edit") {
  CHECK(check<Sound>("x - y") == Faults{"no rule fires on the sample, so no edit was checked"});
}

}  // namespace
}  // namespace graft
