#include <doctest/doctest.h>

#include <graft/target.hpp>

#include "chain.hpp"

namespace {

using namespace graft;

Pack pack_of(const std::string& text) {
  return Pack::compile(onnx::dialect(), {"chip.rule", text});
}

const std::string chip = R"(target "chip" {
  opsets [11, 12, 13]
  allow  Add, Mul, Relu, Sigmoid, Neg
  allow  Softmax(_, axis=-1), Hardmax(_: f16, **_)
  deny   Neg(x) where x is Relu(_) else "the sign unit cannot follow Relu"
})";

}  // namespace

TEST_CASE("a target says which nodes it does not allow, and why") {
  const Pack target = pack_of(chip);
  CHECK(has_target(target));
  CHECK(!has_target(pack_of("")));
  CHECK(target_opsets(target) == std::vector{11, 12, 13});

  Chain chain({"Neg", "Softmax", "Relu", "Neg", "Tanh", "Hardmax"});
  const std::vector<Denial> denials = denied_nodes(target, chain.model);
  REQUIRE(denials.size() == 3);
  CHECK(denials[0].reason == "the sign unit cannot follow Relu");
  CHECK(denials[0].location.line == 5);
  CHECK(denials[1].reason.find("Tanh") != std::string::npos);
  CHECK(denials[2].reason.find("f16") != std::string::npos);
  CHECK(denials[2].location.line == 4);
}

TEST_CASE("no rule turns nodes that the target allows into one that it does not") {
  const Pack target = pack_of(chip);
  const std::string rules = R"(
    rule leaves { match Sigmoid(x) rewrite HardSigmoid(x) }
    rule stays_outside { match Tanh(x) rewrite Softsign(x) }
    rule asks { match Relu(x) where target() == "chip" rewrite x * Sigmoid(x + x) })";
  Chain chain({"Sigmoid", "Tanh"});
  chain.apply(rules, {.target = &target});
  CHECK(chain.operators() == "Sigmoid Softsign");

  Chain asked({"Relu"});
  CHECK(asked.apply(rules).rewrites == 0);
  asked.apply(rules, {.target = &target});
  CHECK(asked.operators() == "Add Sigmoid Mul");
}

TEST_CASE("a mistake in a target is an error at its place") {
  CHECK(Chain({}).error("target { allow Rellu }") == "1:16: there is no operator named 'Rellu'");
  CHECK(Chain({}).error("target { deny Relu where true }") == "1:15: a condition needs a pattern");
}
