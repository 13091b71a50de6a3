// Each limit on a running rule, from just below and just above.
#include "base/limits.hpp"

#include <doctest/doctest.h>

#include <graft/check.hpp>
#include "chain.hpp"

namespace {

using namespace graft;
using std::to_string;

// `definitions` are on line 1, and the expression starts at 2:34.
std::string evaluate(const std::string& definitions, const std::string& expression) {
  return Chain({"Relu"}).error(definitions + "\nrule r { match Relu(x) let kept = " + expression +
                               " rewrite Abs(x) }");
}

bool says(const std::string& report, const std::string& place, const std::string& words) {
  INFO(report);
  CHECK(report.starts_with(place));
  return report.find(words) != std::string::npos;
}

// Whether `expression` is computed, and not built.
bool is_computed(const std::string& definitions, const std::string& expression) {
  return Chain({"Relu"})
             .apply(definitions + " rule r { match Relu(x) where is_const(" + expression +
                    ") rewrite Abs(x) }")
             .rewrites == 1;
}

// `doubled(t, n)` is 2^n times as long as `t`, and computes twice that on the way.
constexpr const char* doubled =
    "fn doubled(t, n) { for _ in range(n) { t = Concat(t, t, axis=0) } return t }";

// The first report of a test, or why it was not run on values.
std::string outcome_of(const std::string& given) {
  const Pack pack = Pack::compile(
      onnx::dialect(),
      {"test.rule", "rule r { match Identity(x) rewrite x }\ntest \"t\" { given " + given +
                        ", y: f32[0] input Neg(Identity(y)), Size(x) expect Neg(y), Size(x) }"});
  const TestOutcome outcome =
      run_test(pack, 0, [](int) { return std::make_unique<onnx::Model>(onnx::Model::empty()); });
  if (outcome.passed || !outcome.not_run.empty()) return outcome.not_run;
  const Diagnostic& first = outcome.diagnostics.at(0);
  return to_string(first.location.line) + ":" + to_string(first.location.column) + ": " +
         first.message;
}

std::string ones(std::size_t count) {
  std::string text;
  for (std::size_t i = 0; i < count; ++i) text += "1,";
  return "[" + text + "]";
}

}  // namespace

TEST_CASE("the depth of calls") {
  const std::string down = "fn down(n) = if n == 1 { 0 } else { down(n - 1) }";
  CHECK(evaluate(down, "down(" + to_string(limits::call_depth) + ")").empty());
  CHECK(says(evaluate(down, "down(" + to_string(limits::call_depth + 1) + ")"),
             "1:37:", "at most 256 deep"));
}

TEST_CASE("the depth of lists") {
  const std::string nest = "fn nest(n) { xs = [] for _ in range(n) { xs = [xs] } return xs }";
  const auto compare = [&](int depth) {
    return evaluate(nest, "nest(" + to_string(depth) + ") == nest(" + to_string(depth) + ")");
  };
  CHECK(compare(limits::evaluation_depth - 10).empty());
  CHECK(says(compare(limits::evaluation_depth), "2:35:", "at most 3000 deep"));
}

TEST_CASE("evaluation steps") {
  // An iteration takes three: the loop's, the comparison and the sum.
  const std::string count = "fn count(n) { i = 0 while i < n { i += 1 } return i }";
  CHECK(evaluate(count, "count(" + to_string(limits::evaluation_steps / 3 - 100) + ")").empty());
  CHECK(says(evaluate(count, "count(" + to_string(limits::evaluation_steps / 3 + 10) + ")"),
             "1:21:", "20000000 evaluation steps"));
}

TEST_CASE("the length of a list") {
  CHECK(evaluate("", "range(" + to_string(limits::list_length) + ")").empty());
  CHECK(says(evaluate("", "range(" + to_string(limits::list_length + 1) + ")"),
             "2:35:", "at most 4000000 items"));
  CHECK(says(evaluate("", "[0, 0] * 9223372036854775807"), "2:35:", "at most 4000000 items"));
}

TEST_CASE("the length of a string") {
  const std::string text = "fn text(n) { s = 'a' for _ in range(n) { s = s + s } return s }";
  CHECK(evaluate(text, "text(25)").empty());
  CHECK(says(evaluate(text, "text(25) + 'a'"), "2:35:", "a string may have at most 32 MiB"));
}

TEST_CASE("memory for lists") {
  const auto lists = [](int count) {
    return evaluate("", "[len(range(1000000)) for _ in range(" + to_string(count) + ")]");
  };
  CHECK(lists(16).empty());
  CHECK(says(lists(18), "2:40:", "at most 256 MiB for lists"));
}

TEST_CASE("memory for tensors, which grows with the weights") {
  // Each Reshape counts as a copy, of 1 MiB.
  const auto copies = [](const std::string& tensor, int count) {
    Chain chain({"Relu"});
    Graph& graph = chain.model.graph();
    const ValueId weight =
        graph.add_constant(Chain::region, Tensor::integers(std::vector<std::int64_t>(1 << 17)));
    const NodeId shape =
        graph.add_node(Chain::region, graph.intern_op("", "Shape"), {&weight, 1}, 1);
    const ValueId result = graph.result(shape);
    graph.add_node(Chain::region, graph.intern_op("", "Abs"), {&result, 1}, 1);
    return chain.error("rule r { match Abs(Shape(w)) let t = " + tensor +
                       " let kept = [\nReshape(t, [-1]) for _ in range(" + to_string(count) +
                       ")] where false rewrite w }");
  };
  const std::string made = "tensor([0] * size(w), i64)";
  CHECK(copies(made, 255).empty());
  CHECK(says(copies(made, 257), "2:1:", "at most 256 MiB of tensors"));
  CHECK(copies("w", 288).empty());
  CHECK(says(copies("w", 289), "2:1:", "at most 256 MiB of tensors, and 32 times the weights"));
}

TEST_CASE("a result past the memory for tensors is built, and never allocated") {
  CHECK_FALSE(is_computed(doubled, "Concat(*[doubled(tensor([1], i64), 17)] * 257, axis=0)"));
}

TEST_CASE("past the limit on elements a call is built") {
  // Squeeze is quick, but counts as reading and writing all of its million.
  const std::string squeeze =
      "fn last(n) { t = tensor([1] * 1000000, u8) return [Squeeze(t) for _ in range(n)][-1] }";
  CHECK(is_computed(squeeze, "last(50)"));
  CHECK_FALSE(is_computed(squeeze, "last(51)"));
  CHECK(is_computed("fn last(t) = [t[i] for i in range(200)][-1]",
                    "last(tensor([1] * 1000000, u8))"));
}

TEST_CASE("past the limit on arithmetic a call is built") {
  const auto product = [](int rows) {
    return is_computed(
        doubled + std::string(
                      "fn block(n) = Reshape(doubled(tensor([1], f32), 20)[:n * 1000], [n, 1000])"),
        "MatMul(block(" + to_string(rows) + "), block(1000))");
  };
  CHECK(product(999));
  CHECK_FALSE(product(1001));
}

TEST_CASE("axes") {
  const std::string nest = "fn nest(n) { xs = 1 for _ in range(n) { xs = [xs] } return xs }";
  CHECK(evaluate(nest, "tensor(nest(256), f32)").empty());
  CHECK(says(evaluate(nest, "tensor(nest(257), f32)"),
             "2:35:", "a tensor may have at most 256 axes"));
  CHECK(evaluate("", "f32[[1] * 256]").empty());
  CHECK(says(evaluate("", "f32[[1] * 257]"), "2:35:", "a type may have at most 256 sizes"));
  CHECK(is_computed("", "Reshape(tensor(1, f32), [1] * 256)"));
  CHECK_FALSE(is_computed("", "Reshape(tensor(1, f32), [1] * 257)"));
  CHECK(outcome_of("x: f32" + ones(limits::rank)).empty());
  CHECK(outcome_of("x: f32" + ones(limits::rank + 1)) ==
        "2:18: a tensor may have at most 256 axes");
}

TEST_CASE("the other sizes of an empty tensor") {
  const auto is_made = [](std::int64_t size) {
    return is_computed("", "ConstantOfShape([0, " + to_string(size) + "])");
  };
  CHECK(is_made(limits::empty_tensor_extent));
  CHECK_FALSE(is_made(limits::empty_tensor_extent + 1));
}

TEST_CASE("the random elements of a test") {
  // The other input counts as one.
  CHECK(outcome_of("x: bool[3999999]").empty());
  CHECK(outcome_of("x: bool[4000001]") ==
        "cannot make a random bool[4000001]: a test may have at most 4000000 such elements");
  CHECK(outcome_of("x: const bool[4000000]").empty());
  CHECK(says(outcome_of("x: const bool[4000001]"), "2:18:", "at most 4000000 such elements"));
}

TEST_CASE("the nesting of subgraphs built") {
  const std::string nest =
      "fn nest(x, c, n) = if n == 0 { -x } else { if c { nest(x, c, n - 1) } else { x } }";
  const auto build = [&](int depth) {
    Chain chain({"Relu"});
    const std::string error = chain.error(
        nest + "\nrule r { match Relu(x) rewrite nest(x, x[0] > 0, " + to_string(depth) + ") }");
    return error.empty() ? chain.operators() : error;
  };
  CHECK(build(limits::subgraph_nesting).ends_with("If"));
  CHECK(says(build(limits::subgraph_nesting + 1), "1:44:", "subgraphs may nest at most 100 deep"));
}

TEST_CASE("a param is computed once in an attempt, whichever others it needs") {
  Chain chain({"Relu", "Relu"});
  std::string printed;
  chain.apply(
      "param a = [print('a')] param unused = print('no') param b = a + [print('b')] "
      "rule r { match Relu(x) where len(b + a + b) == 5 rewrite Abs(x) }",
      {.print = [&](std::string_view text) { printed += text; }});
  CHECK(chain.operators() == "Abs Abs");
  CHECK(printed == "abab");
}

TEST_CASE("a result far larger than its operands is built") {
  const auto operators = [](std::size_t count) {
    Chain chain({"Relu"});
    chain.apply("rule r { match Relu(x) rewrite x + Cast(ReduceMax(Expand(tensor(1, u8), [" +
                to_string(count) + "])), to=f32) }");
    return chain.operators();
  };
  CHECK(operators(limits::small_result_bytes) == "Add");
  CHECK(operators(limits::small_result_bytes + 1) == "Expand ReduceMax Cast Add");
  // The operands have 100,008 bytes.
  const std::string pad = "fn pad(n) = Pad(tensor([1] * 99992, u8), [0, n - 99992])";
  CHECK(is_computed(pad, "pad(400032)"));
  CHECK_FALSE(is_computed(pad, "pad(400033)"));
}

TEST_CASE("nodes built by one rewrite") {
  const std::string tower = "fn tower(x, n) { for _ in range(n) { x = Neg(x) } return x }";
  CHECK(evaluate(tower, "tower(x, " + to_string(limits::built_nodes - 1) + ")").empty());
  CHECK(says(evaluate(tower, "tower(x, " + to_string(limits::built_nodes + 1) + ")"),
             "1:42:", "at most 200000 nodes"));
}

TEST_CASE("backtracking steps") {
  // Each Or doubles the ways to match.
  const auto search = [](int count) {
    std::string rule = "rule r { match Relu(x)";
    for (int i = 0; i < count; ++i) rule += " where x is (_: f32) | (_: float)";
    return Chain({"Relu"}).error(rule + " where x is _: i8 rewrite Abs(x) }");
  };
  CHECK(search(21).empty());
  CHECK(says(search(23), "1:6:", "at most 20000000 backtracking steps"));
}
