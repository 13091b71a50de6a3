// The public functions, over a host with no IR and with a runtime of the caller's. The command's
// tests cover the rest.
#include <doctest/doctest.h>

#include <graft/check.hpp>
#include <graft/onnx.hpp>

namespace {

using namespace graft;

Pack integer_pack(const std::string& text) {
  static const Dialect dialect({"ir.rule", R"(
    commutative op add(a in T, b in T) -> y in T = a for T in [i8, i32]
    op half(a in T) -> y in T = a for T in [i8, i32]
    define add(a, b) = onnx.Add(a, b)
    define half(a) = onnx.Div(a, 2)
  )"},
                               onnx::dialect());
  return Pack::compile(dialect, {"pack.rule", text});
}

// Relu(Neg(x)), for an f32[4].
onnx::Model small_model() {
  onnx::Model model = onnx::Model::empty();
  Graph& graph = model.graph();
  const Dim shape[] = {4};
  ValueId value =
      graph.add_input(RegionId{0}, {ValueType::Kind::tensor, DType::f32, graph.dims().list(shape)});
  for (const char* op : {"Neg", "Relu"})
    value = graph.result(graph.add_node(RegionId{0}, graph.intern_op("", op), {&value, 1}, 1));
  graph.set_outputs(RegionId{0}, {&value, 1});
  return model;
}

}  // namespace

TEST_CASE("a dialect without a host is tested and verified on values") {
  const Pack pack = integer_pack(R"(
    rule double_then_halve { match half(add(x, x)) rewrite x }
    rule regroup { match add(add(a, b: const), c: const) rewrite add(a, add(b, c)) }
    test "overflows" { given x: i8[] input half(add(x, x)) }
  )");
  const TestOutcome outcome = run_test(pack, 0, memory_host);
  CHECK_FALSE(outcome.passed);
  CHECK(outcome.diagnostics.at(0).message.ends_with("gives other values"));
  CHECK(untested_rules(pack, {&outcome, 1}) == std::vector<std::string>{"regroup"});
  CHECK(verify(pack, "double_then_halve", memory_host).kind == Verdict::Kind::wrong);
  CHECK(verify(pack, "regroup", memory_host, {.effort = 0.1}).kind == Verdict::Kind::holds);
  CHECK_THROWS_WITH(verify(pack, "absent", memory_host), doctest::Contains("no rule 'absent'"));
}

TEST_CASE("a verification can be cancelled") {
  const std::atomic<bool> cancel = true;
  const Pack pack = integer_pack("rule r { match add(x, 0) rewrite x }");
  CHECK_THROWS_WITH(verify(pack, "r", memory_host, {.cancel = &cancel}),
                    doctest::Contains("interrupted"));
}

TEST_CASE("the caller's runtime decides whether a rewrite is at fault") {
  const Pack pack = Pack::compile(onnx::dialect(),
                                  {"pack.rule", "rule as_max { match Relu(x) rewrite Max(x, 0) }"});
  const Replay replay = [&](std::uint64_t count, Observer* observer) {
    auto model = std::make_unique<onnx::Model>(small_model());
    RunOptions options{.max_rewrites = count};
    if (observer != nullptr) options.observers = {observer};
    apply(pack, *model, options);
    return model;
  };
  onnx::Model before = small_model(), after = small_model();
  const RunResult run = apply(pack, after);
  CHECK(render(check_rewrites({&pack, 1}, before, after, run, replay)).find("are the same") !=
        std::string::npos);

  const Runtime miscounting = [](Host& model, const Feed& /*inputs*/) {
    const std::int64_t constants[] = {std::ssize(model.graph()[RegionId{0}].constants)};
    return std::vector{Tensor::integers(constants)};
  };
  CHECK_THROWS_WITH(
      check_rewrites({&pack, 1}, before, after, run, replay, {.runtime = miscounting}),
      doctest::Contains("'as_max' at"));
}
