#include "support.hpp"

namespace graft::onnx::testing {
namespace {

Matches found(Model& model, std::string_view pattern, const FindOptions& options = {}) {
  return find(Query(dialect(), pattern), model, options);
}

TEST_CASE("a node counts once, whether or not it could be removed") {
  Model model = model_of(step("Neg(x) -> a") + step("Abs(a) -> b") + step("Add(a, b) -> y"));
  const Bytes before = model.serialize();
  CHECK(found(model, "p + q").count == 1);
  CHECK(found(model, "Abs(Neg(_))").count == 1);
  CHECK(found(model, "$op(_)").count == 2);
  CHECK(found(model, "$op(v) where op == Abs and rank(v) == 2").count == 1);
  CHECK(found(model, "Relu(_)").count == 0);
  CHECK(render(found(model, "$op(v)", {.limit = 1}), model) ==
        "Neg `na`\n  op = Neg\n  v = x: f32[2, 3]\n… and 1 more\n2 matches\n");
  CHECK(model.serialize() == before);
}

TEST_CASE("matches in subgraphs are found") {
  const Bytes body = step("Neg(x) -> b") + output("b");
  Model model = model_of(input("c", DType::boolean, {}) + step("If(c) -> y", branches(body, body)));
  CHECK(found(model, "Neg(_)").count == 2);
  CHECK(summarize(dialect(), model).find("3 nodes, 2 of them in subgraphs\n  Neg  2\n  If   1\n") !=
        std::string::npos);
}

TEST_CASE("bindings are written as JSON") {
  Model model = model_of(scalar("c", 0.5F) + step("Mul(x, c) -> a") +
                         step("Softmax(a) -> y", int_attribute("axis", 0)));
  CHECK(to_json(found(model, "Softmax(v: _[*s] * w: const, **k) let (i, n) = (inf, none)"),
                model) == R"([
{"node": "ny", "target": "Softmax", "nodes": ["ny", "na"], "bindings": {"v": {"name": "x", "type": "f32[2, 3]"}, "s": [2, 3], "w": {"name": "c", "type": "f32[]", "value": 0.5}, "k": {"axis": 0}, "i": "inf", "n": null}}
]
)");
}

TEST_CASE("names cannot break out of text, JSON or DOT") {
  Model model = model_of(node("Neg(x) -> y", named("a\"];\\\n\x1b&lt;")));
  const Matches matches = found(model, "Neg(v)");
  CHECK(render(matches, model).starts_with(R"(Neg `a"];\\n\x1b&lt;`)"));
  CHECK(to_json(matches, model).find(R"("a\"];\\\n\u001b&lt;")") != std::string::npos);
  CHECK(to_dot(matches, model).find(R"(label="Neg\na\"];\\\\n\\x1b&amp;lt;")") !=
        std::string::npos);
}

TEST_CASE("a search can be cancelled") {
  Model model = model_of(step("Neg(x) -> y"));
  const std::atomic<bool> cancel = true;
  CHECK(error_of([&] { found(model, "Neg(_)", {.cancel = &cancel}); }) == "interrupted");
}

}  // namespace
}  // namespace graft::onnx::testing
