#include <limits>
#include <map>

#include "explain/lookup.hpp"
#include "explain/pattern_text.hpp"
#include "support.hpp"

namespace graft::onnx::testing {
namespace {

// Also checks that it compiles, and matches there.
std::string pattern_at(Model& model, NodeId node, int depth = 2) {
  std::string pattern = pattern_for(dialect(), model, node, depth);
  INFO(pattern);
  REQUIRE(find(Query(dialect(), pattern), model, {.limit = 0, .root = node}).count == 1);
  return pattern;
}

std::string pattern_of(const Bytes& graph, int opset = 18) {
  Model model = model_of(graph, opset);
  for (std::uint32_t id = 0; id < model.graph().node_count(); ++id) {
    if (model.graph().is_operation(NodeId{id})) pattern_at(model, NodeId{id}, 9);
  }
  return pattern_at(model, node_named(model, "y"));
}

Bytes float_attribute(std::string_view name, float value) {
  return field(5, field(1, name) + number(20, 1) + "\x15" + floats({value}));
}
Bytes text_attribute(std::string_view name, std::string_view value) {
  return field(5, field(1, name) + number(20, 3) + field(4, value));
}
Bytes ints_attribute(std::string_view name, std::int64_t only) {
  return field(5, field(1, name) + number(20, 7) + number(8, only));
}

TEST_CASE("a pattern spells out constants, repeats and sharing") {
  CHECK(pattern_of(scalar("c", 0.1F) + step("Mul(x, c) -> a") + step("Sub(a, a) -> y")) ==
        "Sub(t @ Mul(x, 0.1), t)");
  CHECK(pattern_of(initializer("w", {1, 2, 3}) + step("Neg(x) -> a") + step("Abs(a) -> b") +
                   step("Add(a, w) -> y")) == "Add(shared Neg(x), w: const)");
  CHECK(pattern_of(scalar("c", -0.0F) + step("Clip(x, _, c) -> y")) == "Clip(x, none, -0.0)");
  CHECK(pattern_of(step("Cast(x) -> y", int_attribute("to", 10))) == "Cast(x, to=f16)");
}

TEST_CASE("a pattern is in the newest form, where that means the same") {
  CHECK(pattern_of(step("Unsqueeze(x) -> y", ints_attribute("axes", 1)), 11) ==
        "Unsqueeze(x, [1])");
  CHECK(pattern_of(step("Softmax(x) -> y"), 11) == "Softmax(x, axis=1)");
  CHECK(pattern_of(step("Softmax(x) -> y", int_attribute("axis", 0)), 11) ==
        "\"Softmax*\"(x, **_)");
  CHECK(pattern_of(step("Gelu(x) -> y")) == "\"Gelu*\"(x, **_)");
}

TEST_CASE("a pattern takes several outputs and subgraphs") {
  const Bytes two = int_attribute("num_outputs", 2);
  CHECK(pattern_of(step("Split(x) -> y, b", two)) == "(out, out2) @ Split(x, num_outputs=2)");
  CHECK(pattern_of(step("Split(x) -> a, b", two) + step("Neg(b) -> y")) ==
        "Neg((_, t, *_) @ Split(x, num_outputs=2))");
  const Bytes body = step("Neg(a) -> b") + output("b");
  CHECK(pattern_of(input("c", DType::boolean, {}) + step("Abs(x) -> a") +
                   step("If(c) -> y", branches(body, body))) ==
        "If(x, then_branch=_, else_branch=_)");
}

TEST_CASE("a pattern copes with odd operators and attributes") {
  using Limits = std::numeric_limits<float>;
  CHECK(pattern_of(
            step("odd.Thing(x) -> y", text_attribute("mode", "a\"b") + int_attribute("if", 1))) ==
        R"("odd"."Thing"(x, mode="a\"b", if=1))");
  CHECK(pattern_of(
            step("odd.Thing(x) -> y", text_attribute("mode", "\xff") + int_attribute("a b", 1))) ==
        R"("odd"."Thing"(x, mode=_, **_))");
  CHECK(pattern_of(step("Th\xffing(x) -> y")) == R"("Th*"(x))");
  CHECK(pattern_of(step("Elu(x) -> y", float_attribute("alpha", -Limits::infinity()))) ==
        "Elu(x, alpha=-inf)");
  CHECK(pattern_of(step("Elu(x) -> y", float_attribute("alpha", Limits::quiet_NaN()))) ==
        "Elu(x, alpha=nan)");
  CHECK(pattern_of(step("Elu(x) -> y", float_attribute("alpha", Limits::denorm_min()))) ==
        "Elu(x, alpha=1e-45)");
  CHECK(pattern_of(step("Relu(x) -> y", int_attribute("extra", 1))) == "Relu(x, **_)");
  CHECK(pattern_of(step("Elu(x) -> y", text_attribute("alpha", "one"))) == "\"Elu*\"(x, **_)");
  CHECK(pattern_of(step("Relu(x, x) -> y")) == "\"Relu*\"(x, x, **_)");
  CHECK(pattern_of(step("Sum(x, x, x, x, x, x, x, x, x, x, x, x, x, x, x, x, x, x) -> y"))
            .ends_with("x, *rest)"));
}

TEST_CASE("every node of a real model has an exact pattern") {
  for (const std::filesystem::path& path : real_models()) {
    INFO(path.string());
    Model model = Model::load(path);
    for (std::uint32_t id = 0; id < model.graph().node_count(); ++id) {
      if (!model.graph().is_operation(NodeId{id})) continue;
      const std::string pattern = pattern_at(model, NodeId{id}, 1 + static_cast<int>(id % 4));
      CHECK_MESSAGE(pattern.find("**_") == std::string::npos, pattern);
    }
  }
}

}  // namespace
}  // namespace graft::onnx::testing
