#include <set>
#include <unordered_set>

#include "support.hpp"

namespace graft::onnx::testing {
namespace {

using Record = Provenance::Record;
using Names = std::set<std::string>;

Provenance record(Model& model, const Pack& pack, int opset = 0) {
  ProvenanceRecorder recorder(model);
  const RunOptions options{.observers = {&recorder}};
  if (opset != 0) model.raise_opset(opset, options.observers);
  apply(pack, model, options);
  return recorder.provenance();
}

Provenance record(const Bytes& graph, std::string_view rules) {
  Model model = model_of(graph);
  return record(model, pack_of(rules));
}

Record only(const Provenance& provenance, std::string_view name) {
  const std::vector<Record> found = provenance.find(name);
  REQUIRE(found.size() == 1);
  return found.front();
}

// Fails if a history ends anywhere but in the input.
Names origins(const Record& last) {
  Names names;
  std::unordered_set<Record> seen{last};
  for (std::vector<Record> pending{last}; !pending.empty();) {
    const Record next = pending.back();
    pending.pop_back();
    REQUIRE(next.from_node().empty() == (next.action() == Record::none));
    if (next.action() == Record::none) names.emplace(next.name());
    for (const Record& source : next.from_node()) {
      if (seen.insert(source).second) pending.push_back(source);
    }
  }
  return names;
}

Bytes traced(std::string_view trace) { return entry(9, "pkg.torch.onnx.stack_trace", trace); }

Bytes fusable() {
  return step("Identity(x) -> i") + step("Neg(i) -> a", traced("File \"m.py\", line 3\n  -x")) +
         step("Exp(a) -> b", traced("File \"m.py\", line 3\n  -x")) + step("Relu(b) -> y");
}
constexpr std::string_view fusing = R"(rule drop { match Identity(x) rewrite x }
rule first { match Exp(Neg(x)) rewrite Reciprocal(Exp(x)) }
rule second { match Relu(Reciprocal(x)) rewrite Softplus(x) })";

TEST_CASE("a record names its rule, its action and its sources") {
  const Provenance provenance = record(fusable(), fusing);
  const Record last = only(provenance, "y");
  CHECK(last.name().starts_with("ny__second_"));
  CHECK(last.target() == "Softplus");
  CHECK(last.graph_id() == 0);
  CHECK(last.pass_name() == "my.second (my.rule:3)");
  CHECK(last.action() == Record::create_and_replace);
  CHECK(origins(last) == Names{"na", "nb", "ny"});
  CHECK(only(provenance, "x").action() == Record::replace);
  CHECK(origins(only(provenance, "x")) == Names{"ni", "x"});
  const Record gone = only(provenance, "na");
  CHECK(gone.removed_by() == "my.first (my.rule:2)");
  CHECK(gone.became().at(0).target() == "Reciprocal");
  CHECK(only(provenance, "a") == gone);
}

TEST_CASE("why tells the fate and the history") {
  const Provenance provenance = record(fusable(), fusing);
  CHECK(provenance.why("y") ==
        R"(Softplus `ny__second_7` is in the result, and gives `y`.

Softplus `ny__second_7`, made by second (my.rule:3) from
├─ Relu `ny`, in the input
└─ Reciprocal `nb__first_6`, made by first (my.rule:2) from
   ├─ Exp `nb`, in the input
   │     File "m.py", line 3
   │       -x
   └─ Neg `na`, in the input
         same stack trace as `nb`
)");
  CHECK(provenance.why("nb").starts_with(
      "Exp `nb` was removed by first (my.rule:2), and became Reciprocal `nb__first_6`.\n"
      "Reciprocal `nb__first_6` was removed by second (my.rule:3), and became Softplus"));
  CHECK_THROWS_WITH_AS(provenance.why("ny__second_8"),
                       doctest::Contains("did you mean `ny__second_7`?"), Error);
}

TEST_CASE("folded constants, merged duplicates and unused nodes are traced") {
  const Provenance provenance =
      record(scalar("one", 1) + scalar("two", 2) + scalar("twin", 2) + scalar("idle", 7) +
                 step("Add(one, two) -> s") + step("Mul(s, twin) -> p") + step("Mul(x, p) -> a") +
                 step("Mul(x, p) -> b") + step("Tanh(x) -> unused") + step("Sub(a, b) -> y"),
             "enable dead_nodes, duplicates "
             "rule fold { match $op(*xs: const) rewrite $op(*xs) }");
  CHECK(only(provenance, "p").target() == "constant");
  CHECK(origins(only(provenance, "p")) == Names{"np", "ns", "one", "two"});
  CHECK(origins(only(provenance, "na")) == Names{"na", "nb"});
  CHECK(only(provenance, "twin").became().at(0).name() == "two");
  CHECK(provenance.why("idle").starts_with(
      "constant `idle` was removed by dead_nodes (my), since nothing used it any more."));
  CHECK(only(provenance, "unused").became().empty());
}

TEST_CASE("a shared node that is left unused is among the sources") {
  const Provenance provenance = record(step("Neg(x) -> a") + step("Abs(a) -> y"),
                                       "rule r { match Abs(shared Neg(x)) rewrite Abs(x) }");
  CHECK(origins(only(provenance, "y")) == Names{"na", "ny"});
}

TEST_CASE("an inlined node traces to the node that it copies, and to the call") {
  const Bytes body = field(7, node_proto("Neg(x) -> t", named("inner"))) +
                     field(7, node_proto("Exp(t) -> y", named("last")));
  Model model = parse(testing::model(input("x") + step("local.F(x) -> y") + output("y")) +
                      import("local", 1) + function("F", body));
  const Provenance provenance = record(model, pack_of("enable inlining"));
  const Record copy = only(provenance, "ny").became().at(0);
  CHECK(copy.graph_id() == 0);
  CHECK(origins(copy) == Names{"last", "ny"});
}

TEST_CASE("a converted node traces to the input") {
  Model model = model_of(step("Softmax(x) -> y", int_attribute("axis", 0)), 11);
  const Provenance provenance = record(model, pack_of(""), 13);
  CHECK(only(provenance, "y").pass_name().starts_with("std.convert.raise_softmax"));
  CHECK(only(provenance, "ny").action() != Record::none);
  for (const Record& each : provenance.records()) {
    if (each.name() != "x") CHECK(origins(each) == Names{"ny"});
  }
}

TEST_CASE("a value is found by the name that it had, and by the one that it has") {
  const Provenance provenance = record(step("Neg(x) -> a") + step("Identity(a) -> y"), fusing);
  CHECK(only(provenance, "a").outputs() == std::vector<std::string_view>{"y"});
  CHECK(provenance.find("y").front().name() == "na");
}

TEST_CASE("records are equal across JSON, whatever bytes their names hold") {
  const std::string odd(
      "q\"\\\n\x1b[1m\xff\0"
      "41é😀",
      18);
  const Provenance provenance =
      record(node("Neg(x) -> a", named(odd)) + step("Exp(a) -> y"), fusing);
  const std::string json = provenance.to_json();
  const Provenance again = Provenance::from_json(json);
  CHECK(again.to_json() == json);
  CHECK(only(again, odd) == only(provenance, odd));
  CHECK(only(again, "y") == only(provenance, "y"));
  CHECK(only(again, "y").hash() == only(provenance, "y").hash());
  CHECK(only(again, "y") != only(again, "ny"));
  CHECK(again.why("y").find('\x1b') == std::string::npos);
  const Provenance other = record(step("Neg(x) -> a") + step("Exp(a) -> y"), fusing);
  CHECK(only(other, "y") != only(provenance, "y"));
}

TEST_CASE("a file of version 1 opens") {
  const Provenance provenance = Provenance::load("tests/inspect/provenance-v1.json");
  CHECK(origins(only(provenance, "y")) == Names{"call", "copy", "double", "scale"});
  CHECK(origins(only(provenance, "four")) == Names{"sum"});
  CHECK(origins(only(provenance, "scale__fuse_12")) ==
        Names{"call", "copy", "double", "scale", "sum", "two"});
  CHECK(only(provenance, "call").stack_trace() == "File \"m.py\", line 3");
  CHECK(only(provenance, "t").name() == "negate");
}

TEST_CASE("a deep history that shares its parts stays linear") {
  // Each level has two nodes, both made from both of the level before.
  constexpr int levels = 20'000;
  std::string nodes, rewrites;
  for (int i = 0; i < 2 * levels; ++i) {
    nodes += (i > 0 ? "," : "") + (R"({"name":"n)" + std::to_string(i)) +
             R"(","target":"T","graph_id":0})";
    if (i < 2 || i % 2 != 0) continue;
    const auto pair = [](int n) {
      return '[' + std::to_string(n) + ',' + std::to_string(n + 1) + ']';
    };
    rewrites += (i > 2 ? "," : "") + (R"({"pass":0,"from":)" + pair(i - 2)) + R"(,"create":)" +
                pair(i) + R"(,"replace":)" + pair(i) + R"(,"remove":)" + pair(i - 2) + '}';
  }
  const std::string json =
      R"({"format":"graft-provenance","version":1,"stack_traces":[],"former_names":[],)"
      R"("passes":[{"pack":"p","rule":"r","file":"","line":0}],"nodes":[)" +
      nodes + R"(],"rewrites":[)" + rewrites + "]}";
  const Provenance one = Provenance::from_json(json), two = Provenance::from_json(json);
  CHECK(only(one, "n39999") == only(two, "n39999"));
  const std::string tree = only(one, "n39999").tree();
  CHECK(tree.size() < 1000 * levels);
  CHECK(tree.find("T `n0`, in the input") != std::string::npos);
  CHECK(one.why("n0").find("T `n39999` is in the result") != std::string::npos);
}

TEST_CASE("a damaged file is refused, with the place") {
  const auto refusal = [](const std::string& json) {
    return error_of([&] { Provenance::from_json(json, "f"); }).substr(sizeof "cannot read f:");
  };
  const auto with = [&](const std::string& node, const std::string& rewrites) {
    return refusal(
        R"({"format":"graft-provenance","version":1,"stack_traces":[],"former_names":[],)"
        R"("passes":[{"pack":"p","rule":"r","file":"","line":0}],"nodes":[)"
        R"({"name":"a","target":"T","graph_id":0},{"name":"b","target":"T","graph_id":0)" +
        node + R"(}],"rewrites":[)" + rewrites + "]}");
  };
  CHECK(refusal(" ") == "it is empty");
  CHECK(refusal("{}") == "it is not a file that `graft apply --provenance` wrote");
  CHECK(refusal(R"({"format":)") == "it is cut short");
  CHECK(refusal("{x}") == "it is not valid JSON at byte 2");
  CHECK(refusal("{\"a\":" + std::string(100'000, '[')) == "it is nested more than 16 deep");
  CHECK(refusal(R"({"format":"graft-provenance","version":2})") ==
        "it has version 2, and this graft reads versions up to 1");
  CHECK(refusal(R"({"format":"graft-provenance","version":1})") == "\"passes\" is missing");
  CHECK(with(R"(,"stack_trace":0)", "") == "nodes[1].stack_trace is 0, and must be below 0");
  CHECK(with(R"(,"outputs":[1])", "") == "nodes[1].outputs must be a string");
  CHECK(with("", "7") == "rewrites[0] must be an object");
  CHECK(with("", R"({"pass":-1})") == "rewrites[0].pass must be a whole number from 0 up");
  CHECK(with("", R"({"pass":0,"from":[2]})") == "rewrites[0].from is 2, and must be below 2");
  CHECK(with("", R"({"pass":0,"from":[1],"create":[0]},{"pass":0,"from":[0],"create":[1]})") ==
        "rewrites[0] names node 1, which is not created yet");
  CHECK(with(R"(,"copy_of":1)", R"({"pass":0,"create":[1]})") ==
        "rewrites[0] names node 1, which is not created yet");
  CHECK(with("", R"({"pass":0,"create":[1,1]})") ==
        "rewrites[0] names node 1, which is created twice");
  CHECK(with("", R"({"pass":0,"remove":[0]},{"pass":0,"replace":[0]})") ==
        "rewrites[1] names node 0, which is already removed");
}

TEST_CASE("a veto leaves no trace") {
  struct Veto final : Observer {
    bool allow(const Rewrite& /*rewrite*/) override { return false; }
  } veto;
  Model model = model_of(fusable());
  ProvenanceRecorder recorder(model);
  const std::string before = recorder.provenance().to_json();
  apply(pack_of(fusing), model, {.observers = {&recorder, &veto}});
  CHECK(recorder.provenance().to_json() == before);
}

TEST_CASE("a scope stamps the nodes that are made inside it") {
  Model model = model_of(step("Neg(x) -> a") + step("Abs(a) -> b") + step("Relu(b) -> y"));
  RunOptions options;
  const auto turn = [&](const std::string& from, const std::string& to) {
    apply(pack_of("rule r { match " + from + "(x) rewrite " + to + "(x) }"), model, options);
    const NodeId made{model.graph().node_count() - 1};
    return model.metadata(made).empty() ? "" : model.metadata(made).front().value;
  };
  {
    const MetadataScope outer(model, options, "pass", "outer");
    {
      const MetadataScope inner(model, options, "pass", "inner");
      CHECK(turn("Neg", "Sin") == "inner");
    }
    CHECK(turn("Abs", "Cos") == "outer");
  }
  CHECK(turn("Relu", "Tan") == "");
}

TEST_CASE("after std.ort, every saved node and constant traces back to the input") {
  const Pack pack = Pack::load(dialect(), "std.ort");
  for (const std::filesystem::path& path : real_models()) {
    INFO(path.string());
    Model model = Model::load(path);
    const std::string json = record(model, pack).to_json();
    CHECK(json.size() < 20'000'000);
    Names known;
    for (const Record& each : Provenance::from_json(json).records()) {
      known.emplace(each.name());
      known.insert(each.outputs().empty() ? "" : std::string(each.outputs().front()));
      CHECK(!origins(each).empty());
    }
    const Bytes saved = model.serialize();
    for (const auto& field : {std::vector<std::uint32_t>{7, 1, 3}, {7, 5, 8}}) {
      for (const Bytes& name : find_all(saved, field)) CHECK_MESSAGE(known.contains(name), name);
    }
  }
}

}  // namespace
}  // namespace graft::onnx::testing
