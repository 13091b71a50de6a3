#include "support.hpp"

namespace graft::onnx::testing {
namespace {

Explanation explained(const Model& model, std::string_view rules,
                      const ExplainOptions& options = {}) {
  const Pack pack = pack_of(rules);
  return explain({&pack, 1}, "r", model, options);
}

// "[underlined text] message".
std::string shown(const Reason& reason) {
  const Location& place = reason.location;
  return '[' + place.excerpt.substr(place.excerpt_begin, place.excerpt_end - place.excerpt_begin) +
         "] " + reason.message;
}

std::string nearest(const Model& model, const std::string& clauses, const std::string& more = "") {
  const std::string rewrite = clauses.find("rewrite") == clauses.npos ? " rewrite Sin(x)" : "";
  const Explanation found = explained(model, "rule r { match " + clauses + rewrite + " }" + more);
  REQUIRE(found.fired.empty());
  return shown(found.misses.at(0).obstacles.at(0).at(0));
}

Model scaled(float factor) { return model_of(scalar("c", factor) + step("Mul(x, c) -> y")); }

TEST_CASE("a wrong node is named") {
  const Model model =
      model_of(step("Neg(x) -> a") + step("Identity(a) -> b") + step("Relu(b) -> y"));
  CHECK(nearest(model, "Relu(Exp(x))") == "[Exp(x)] expected Exp, found Identity `nb`");
  CHECK(nearest(model, "Relu(Neg(x))") ==
        "[Neg(x)] expected Neg, found Identity `nb`, with Neg `na` just behind it");
  CHECK(nearest(model, "Neg(Exp(x) | Abs(x))") ==
        "[Exp(x) | Abs(x)] expected Exp or Abs, found the input `x`");
  CHECK(nearest(model, "Relu(x: const)").ends_with("] expected a constant, found Identity `nb`"));
  const Model split =
      model_of(step("Split(x) -> a, b", int_attribute("num_outputs", 2)) + step("Relu(b) -> y"));
  CHECK(nearest(split, "Relu(Split(x, **_))") ==
        "[Split(x, **_)] expected output 0 of Split `na`, found its output 1");
}

TEST_CASE("runs, negative clauses and patterns that use themselves") {
  const Model model = model_of(step("Exp(x) -> a") + step("Neg(a) -> b") + step("Neg(b) -> c") +
                               step("Abs(x) -> d") + step("Sum(c, d) -> y"));
  CHECK(nearest(model, "Sum(*Neg(xs)) let x = xs[0]") == "[Neg(xs)] expected Neg, found Abs `nd`");
  CHECK(nearest(model, "exact Sum(x, _) where x is not -_ else 'no signs'") ==
        "[x is not -_] no signs (`x is not -_` is false, since Neg `nc` matches)");
  CHECK(nearest(model, "exact Sum(x, _) where x is Relu(_) else 'only Relu'") ==
        "[Relu(_)] only Relu (expected Relu, found Neg `nc`)");
  CHECK(nearest(model, "exact Sum(signs(x), _)", "pattern signs(x) = -signs(x) | Relu(x)")
            .ends_with("found Exp `na`"));
  CHECK(nearest(model, "Abs(x), *(ys @ Relu(x)) where len(ys) > 0 rewrite x, ys") ==
        "[len(ys) > 0] `len(ys) > 0` is false: `len(ys)` is 0");
}

TEST_CASE("a refused match is nearer than a longer alternative that misses") {
  const Model model = model_of(step("Abs(x) -> a") + step("Neg(a) -> b") + step("Relu(b) -> y"));
  CHECK(nearest(model, "Relu(Neg(Exp(x)) | x) rewrite Gelu(x)") ==
        "[Gelu(x)] Gelu does not exist at opset 18");
  CHECK(nearest(model, "Relu(Neg(Exp(x)) | x) rewrite Concat(x, x, axis=0)")
            .find("the replacement has another shape") != std::string::npos);
}

TEST_CASE("attributes and inputs that the pattern does not allow") {
  const Model soft = model_of(step("Softmax(x) -> y", int_attribute("axis", 0)));
  CHECK(nearest(soft, "Softmax(x)") ==
        "[Softmax(x)] `axis` is 0 on `ny`, and the pattern leaves it at its default -1");
  CHECK(nearest(soft, "Softmax(x, axis=1)") == "[1] expected 1 for `axis` of `ny`, found 0");
  CHECK(
      nearest(model_of(step("Softmax(x) -> y", int_attribute("axis", 0)), 11), "Softmax(x, axis=_)")
          .find("in opset 11 `ny` provably has that meaning only where") != std::string::npos);
  const Model gemm = model_of(step("Gemm(x, x, x) -> y"));
  CHECK(nearest(gemm, "Gemm(x, x)") ==
        "[Gemm(x, x)] `C` is the input `x` on `ny`, and the pattern leaves it out: `C=_?` would "
        "allow it");
  CHECK(explained(gemm, "rule r { match Gemm(x, x, C=_?) rewrite x }").fired.size() == 1);
  CHECK(nearest(model_of(step("Gemm(x, x) -> y")), "Gemm(x, x, c)") ==
        "[c] `ny` has no `C`: with `?` it may be absent");
  CHECK(nearest(model_of(step("Transpose(x) -> y")), "Transpose(x, perm=[0, 1])") ==
        "[0] expected 0 for item 0 of `perm` of `ny`, found 1");
}

TEST_CASE("constants that are near") {
  CHECK(nearest(scaled(1.414214F), "x * 1.4142135") ==
        "[1.4142135] expected 1.4142135, found 1.414214: `~` would match");
  CHECK(nearest(scaled(1.4140625F), "x * ~1.4142135") ==
        "[~1.4142135] expected ~1.4142135, found 1.4140625: `approx(1.4142135, rel=1e-3)` would "
        "match");
  CHECK(nearest(scaled(3), "2 * x") == "[2] expected 2, found 3.0");
  CHECK(nearest(model_of(initializer("c", {2, 2, 2}) + step("Mul(x, c) -> y")), "x * 2")
            .ends_with("which has several equal elements: `splat(…)` matches such a constant"));
  CHECK(
      nearest(model_of(scalar("c", 4) + step("Sqrt(c) -> s") + step("Mul(x, s) -> y")), "x * 2") ==
      "[2] expected the constant 2, found Sqrt `ns`, whose inputs are constants: fold constants "
      "first");
}

TEST_CASE("types, shapes and names that stand twice") {
  const Model model = model_of(step("Neg(x) -> a") + step("Neg(x) -> b") + step("Sub(a, b) -> y"));
  CHECK(nearest(model, "Neg(x: f16)") == "[f16] expected `f16`, and `x` is f32");
  CHECK(nearest(model, "Neg(x: _[n])") == "[[n]] expected rank 1, found rank 2 in `x` (f32[2, 3])");
  CHECK(nearest(model, "Neg(x: _[n, n])") ==
        "[n] expected `n`, which is 2, for item 1 of the shape of `x` (f32[2, 3]), found 3");
  CHECK(nearest(model, "x - x") ==
        "[x] `x` stands for `a`, and here is another value, `b`, from a node with the same "
        "operator and inputs: merge duplicates first");
}

TEST_CASE("a check shows its deciding part, with the values") {
  const Model model = model_of(step("Neg(x) -> y"));
  CHECK(nearest(model, "Neg(x) where rank(x) == 2 and shape(x)[0] > shape(x)[1]") ==
        "[shape(x)[0] > shape(x)[1]] `shape(x)[0] > shape(x)[1]` is false: `shape(x)[0]` is 2 and "
        "`shape(x)[1]` is 3");
  CHECK(nearest(model, "Neg(x) where rank(x) == 3 else \"needs a batch\"") ==
        "[rank(x) == 3] needs a batch (`rank(x) == 3` is false: `rank(x)` is 2)");
  CHECK(nearest(model, "Neg(x) where all(d == 2 for d in shape(x))")
            .ends_with("`shape(x)` is [2, 3] and `d` is 3"));
  CHECK(nearest(model, "Neg(x) where flat(x)", "fn flat(v) = is_float(v) and rank(v) == 1") ==
        "[flat(x)] `flat(x)` is false: flat needs `rank(v) == 1` and `rank(v)` is 2");
  CHECK(nearest(model, "Neg(x) where ReduceMax(x) > 0").find("is known only when the model runs") !=
        std::string::npos);
}

TEST_CASE("unknown facts are named") {
  const Model model = model_of(step("odd.Thing(x) -> a") + step("Neg(a) -> y"));
  CHECK(nearest(model, "Neg(x) where rank(x) == 2")
            .starts_with(
                "[rank(x) == 2] `rank(x) == 2` is unknown: `rank(x)` is unknown and `x` is `a`"));
  CHECK(nearest(model, "Neg(x) let n = rank(x) + 1")
            .starts_with("[rank(x)] `rank(x)` is unknown: `x` is `a`"));
  CHECK(nearest(model, "Neg(x: _[_])") == "[[_]] the shape of `a` is unknown");
  CHECK(nearest(model, "Neg(x) rewrite x * rank(x)")
            .starts_with("[rank(x)] the replacement cannot be built"));
}

TEST_CASE("each of the engine's guards is named") {
  const Model model = model_of(step("Neg(x) -> s") + step("Abs(s) -> a") + step("Mul(a, s) -> y"));
  CHECK(nearest(model, "Abs(Neg(x))").starts_with("[Neg(x)] `s` is also used by `ny`"));
  CHECK(nearest(model, "Abs(x) rewrite Gelu(x)") == "[Gelu(x)] Gelu does not exist at opset 18");
  CHECK(nearest(model, "Abs(x) rewrite Transpose(x)").find("has another shape") !=
        std::string::npos);
  CHECK(nearest(model, "Abs(x) rewrite Abs(x)").ends_with("would leave the same structure"));
  CHECK(nearest(model, "Neg(x), Relu(x) rewrite x, x") ==
        "[Relu(x)] no other node that follows from `x` can be this root");
  CHECK(nearest(model, "s @ Neg(x), a @ Abs(s) rewrite Sin(a), Cos(s)").ends_with("is a cycle"));
}

TEST_CASE("every alternative has a reason, and named patterns their uses") {
  const Explanation found = explained(scaled(3), R"(pattern twice(x) = x * 2 | x + x | Neg(x) * _
rule r { match twice(x) rewrite x })");
  const std::vector<Reason>& reasons = found.misses.at(0).obstacles.at(0);
  REQUIRE(reasons.size() == 3);
  CHECK(shown(reasons[0]) == "[2] expected 2, found 3.0");
  CHECK(reasons[0].uses.at(0).message == "twice");
  CHECK(reasons[0].uses.at(0).location.line == 2);
  CHECK(reasons[1].alternative == "Neg(x) * _");
  CHECK(reasons[2].alternative == "x + x");
  CHECK(reasons[2].message == "expected Add, found Mul `ny`");
}

Bytes three_softmaxes() {
  const Bytes axis = int_attribute("axis", 0);
  return step("Softmax(x) -> a") + step("Neg(a) -> b") + step("Softmax(b) -> c", axis) +
         step("Neg(c) -> d") + step("Softmax(d) -> e", axis) + step("Neg(e) -> f") +
         step("Softmax(f) -> y");
}
constexpr std::string_view soft_rule = "rule r { match Softmax(Neg(x)) rewrite Softmax(x) * 2 }";

TEST_CASE("like misses are grouped, the nearest first") {
  CHECK(render(explained(model_of(three_softmaxes()), soft_rule, {.limit = 1})) ==
        R"(r (my.rule:1) fires at 1 node: `ny`.
It misses at 4 other nodes that could be its root.

miss: at Softmax `nc`, and 1 more like it
because: `axis` is 0 on `nc`, and the pattern leaves it at its default -1
 --> my.rule:1:16
  |
1 | rule r { match Softmax(Neg(x)) rewrite Softmax(x) * 2 }
  |                ^^^^^^^^^^^^^^^
  = Everything else matches.

Not shown: 2 more kinds of miss, at 2 nodes.
)");
}

TEST_CASE("all the obstacles are told at once") {
  const Miss miss =
      explained(scaled(3), "rule r { match x * 2 where rank(x) == 1 rewrite Gelu(x) }")
          .misses.at(0);
  REQUIRE(miss.obstacles.size() == 3);
  CHECK(miss.obstacles[1][0].message.starts_with("`rank(x) == 1` is false"));
  CHECK(miss.obstacles[2][0].message == "Gelu does not exist at opset 18");
  CHECK(miss.is_complete);
  // What a check guards may fail once it is overlooked.
  CHECK(!explained(scaled(3),
                   "rule r { match x * _ where rank(x) == 9 let n = shape(x)[8] rewrite x }")
             .misses.at(0)
             .is_complete);
}

TEST_CASE("`at` takes a root, a value or an inner node") {
  const Model model = model_of(three_softmaxes());
  const auto at = [&](const char* name) { return explained(model, soft_rule, {.at = name}); };
  CHECK(at("ne").misses.at(0).nodes == std::vector<std::string>{"ne"});
  CHECK(at("ne").missed == 1);
  CHECK(at("ne").fired.empty());
  CHECK(at("e").misses.at(0).nodes.at(0) == "ne");
  CHECK(at("nb").misses.at(0).nodes.at(0) == "nc");
  CHECK(at("nf").fired == std::vector<std::string>{"ny"});
  CHECK(error_of([&] { at("nowhere"); }) == "no node has the name or the output `nowhere`");
}

TEST_CASE("a rule is explained on the graph that it would see") {
  const Model model =
      model_of(step("Neg(x) -> a") + step("Identity(a) -> b") + step("Abs(b) -> y"));
  const std::string drop = "rule drop { match Identity(x) rewrite x }";
  const std::string own = "rule r { match Abs(Neg(x)) let _ = print(x) rewrite Abs(x) }";
  const Bytes before = model.serialize();
  CHECK(explained(model, "stage a {" + drop + "} stage b {" + own + "}").fired.size() == 1);
  CHECK(explained(model, own + drop).fired.size() == 1);
  CHECK(explained(model, "stage a {" + own + "} stage b {" + drop + "}").fired.empty());
  CHECK(explained(model, own + drop, {.disabled = {"drop"}}).fired.empty());
  const Pack packs[] = {pack_of(drop),
                        pack_of("stage late { rule r { match Identity(x) rewrite x } }")};
  CHECK(explain(packs, "r", model).notes ==
        std::vector<std::string>{
            "It runs in the stage 'late' of my, which starts after 1 rewrite.",
            "Its root is Identity. Other rules removed 1 node of that kind, and left none."});
  CHECK(explain(packs, "r", model, {.at = "nb"}).notes.at(1) ==
        "Identity `nb` was removed by drop, and Neg `na` took its place.");
  CHECK(model.serialize() == before);
  CHECK(error_of([&] { explain(packs, "dorp", model); }) == "the packs have no rule `dorp`");
}

TEST_CASE("a rule that takes the node first is named") {
  const Model model = model_of(step("Neg(x) -> a") + step("Abs(a) -> y"));
  const auto beaten_by = [&](const std::string& other) {
    const Explanation found =
        explained(model, other + " rule r { match Abs(Neg(x)) rewrite Sin(x) }");
    return shown(found.misses.at(0).obstacles.at(0).at(0));
  };
  CHECK(beaten_by("rule q { match Abs(x) rewrite Cos(x) }") ==
        "[q] it matches, but q takes Abs `ny` first, since it stands earlier: a higher `priority` "
        "would win");
  CHECK(beaten_by("rule q priority 2 { match Abs(x) rewrite Cos(x) }")
            .ends_with("priority is 2 against 0"));
  CHECK(beaten_by("rule q { match Neg(x) rewrite Cos(x) }")
            .starts_with("[q] it matches, but q takes Neg `na` first, from another root"));
}

TEST_CASE("every standard rule is explained on a real model, and fires as often as it does") {
  const Model model = Model::load("examples/whisper.onnx");
  const Pack pack = Pack::load(dialect(), "std.ort");
  Model copy(model);
  const RunResult result = apply(pack, copy);
  for (const std::string& rule : pack.rule_names()) {
    INFO(rule);
    const Explanation found = explain({&pack, 1}, rule, model, {.limit = 100});
    std::size_t count = 0;
    for (const auto& fired : result.firings) count += fired.rule == rule ? fired.count : 0;
    CHECK(found.fired.size() == count);
    for (const Miss& miss : found.misses) {
      CHECK(miss.obstacles.at(0).at(0).message != "it matches only once its stage is over");
    }
  }
}

}  // namespace
}  // namespace graft::onnx::testing
