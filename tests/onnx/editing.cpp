#include <set>

#include "protos.hpp"

namespace graft::onnx::testing {
namespace {

using List = std::vector<Bytes>;

constexpr std::string_view drop_identity = "rule drop { match Identity(x) rewrite x }";
constexpr std::string_view relu_to_max = "rule to_max { match Relu(x) rewrite Max(x, 0) }";
constexpr std::string_view inlining = "enable inlining";

std::string without_identities(const Bytes& graph) {
  return outline(rewritten(model(input("x") + graph), drop_identity));
}

Bytes reference(std::string_view name, std::string_view to) {
  return field(5, field(1, name) + number(20, 2) + field(21, to));
}

TEST_CASE("inputs and outputs keep their names") {
  CHECK(without_identities(node("Abs(x) -> t") + node("Neg(t) -> z") + node("Identity(t) -> y") +
                           output("y") + output("z")) == "(x) y = Abs(x); z = Neg(y); -> y, z");
  CHECK(without_identities(node("Identity(x) -> y") + output("y")) == "(x) y = Identity(x); -> y");
  CHECK(without_identities(node("Abs(x) -> y") + node("Identity(y) -> z") + output("y") +
                           output("z")) == "(x) y = Abs(x); z = Identity(y); -> y, z");
  CHECK(without_identities(initializer("w", {1, 2}) + node("Identity(w) -> y") + output("y")) ==
        "(x) [y] -> y");
}

TEST_CASE("a subgraph follows what it captures, and still makes its own outputs") {
  const Bytes body = node("Identity(t) -> b") + output("b");
  CHECK(without_identities(input("c", DType::boolean, {}) + node("Identity(x) -> t") +
                           node("If(c) -> y", branches(body, body)) + output("y")) ==
        "(x, c) y = If(c) {b = Identity(x); -> b} {b = Identity(x); -> b}; -> y");
}

TEST_CASE("an inner name does not hide an outer value") {
  const Bytes body = input("x") + node("Add(x, t) -> b") + output("b");
  CHECK(without_identities(node("Identity(x) -> t") +
                           node("my.Map(x) -> y", graph_attribute("body", body)) + output("y")) ==
        "(x) y = Map(x) {(*) b = Add(*, x); -> b}; -> y");
  const Bytes early = node("Neg(t) -> y") + output("y");
  CHECK(without_identities(node("Abs(x) -> t") + node("my.Do() -> z", graph_attribute("b", early)) +
                           node("Identity(t) -> y") + output("y") + output("z")) ==
        "(x) y = Abs(x); z = Do() {* = Neg(y); -> *}; -> y, z");
}

TEST_CASE("values that are named elsewhere stay") {
  const Bytes graph = input("x") + initializer("scale", {1}) + node("Identity(x) -> t") +
                      node("Abs(t) -> y") + output("y");
  const std::string rules = "enable dead_nodes " + std::string(drop_identity);
  const std::string kept = "(x) [scale] t = Identity(x); y = Abs(t); -> y";
  CHECK(outline(rewritten(model(graph), rules)) == "(x) y = Abs(x); -> y");
  const Bytes annotation = field(14, field(1, "t") + entry(2, "SCALE_TENSOR", "scale"));
  CHECK(outline(rewritten(model(graph + annotation), rules)) == kept);
  const Bytes user = node("Mul(t, scale) -> loss") + output("loss");
  CHECK(outline(rewritten(model(graph) + field(20, field(2, user)), rules)) == kept);
  const Bytes graphs = field(5, field(1, "cases") + field(11, user) + number(20, 10));
  CHECK(outline(rewritten(model(graph + node("my.Case() -> z", graphs) + output("z")), rules)) ==
        "(x) [scale] t = Identity(x); y = Abs(t); z = Case(); -> y, z");
}

TEST_CASE("value_info goes with its value, and unknown fields stay") {
  const Bytes result =
      rewritten(model(input("x") + node("Identity(x) -> a") + node("Relu(a) -> b") +
                      node("Add(a, b) -> y", field(99, "mine")) + value_info("a") +
                      value_info("b") + value_info("stale") + field(98, "ours") + output("y")),
                std::string(drop_identity) + std::string(relu_to_max));
  CHECK(outline(result) == "(x) [*] b = Max(x, *); y = Add(x, b); -> y");
  CHECK(find_all(result, {7, 13, 1}) == List{"b"});
  CHECK(find_all(result, {7, 1, 99}) == List{"mine"});
  CHECK(find_all(result, {7, 98}) == List{"ours"});
}

TEST_CASE("IR 3 lists constants as inputs, and subgraphs and functions hold them as nodes") {
  CHECK(outline(rewritten(model(input("x") + input("w") + initializer("w", {1, 2}) +
                                    node("Sub(x, w) -> y") + output("y"),
                                8, 3),
                          "rule r { match x - (w: const) rewrite x + Neg(w) }")) ==
        "(x, *) [*] y = Add(x, *); -> y");
  const Bytes body = graph_attribute("body", input("i") + node("Relu(i) -> b") + output("b"));
  CHECK(outline(rewritten(model(node("my.Do() -> y", body) + output("y"), 8, 3), relu_to_max)) ==
        "y = Do() {(i) * = Constant(); b = Max(i, *); -> b}; -> y");
  const Bytes typed = field(12, field(1, "x") + field(2, type_proto(DType::f32, {})));
  const Bytes library = model("") + function("F", field(7, node_proto("Relu(x) -> y")) + typed);
  CHECK(find_all(rewritten(library, relu_to_max), {25, 7, 4}) == List{"Constant", "Max"});
}

TEST_CASE("a Constant node becomes an initializer with the same bytes") {
  const Bytes strings = field(1, "value_strings") + field(9, "a") + field(9, "b") + number(20, 8);
  Model edited =
      parse(model(node("Constant() -> y", field(5, strings)) + field(12, field(1, "y"))));
  Graph& graph = edited.graph();
  const ValueId from = graph.result(NodeId{0});
  const ValueId to = graph.add_constant(RegionId{0}, *graph.constant(from));
  edited.create_constant(to, {});
  edited.replace(from, to);
  graph.replace_uses(from, to);
  edited.erase_node(NodeId{0});
  graph.erase(NodeId{0});
  const Bytes result = edited.serialize();
  CHECK(outline(result) == "[y] -> y");
  CHECK(find_all(result, {7, 5, 6}) == List{"a", "b"});
}

TEST_CASE("new nodes show their origin and keep its metadata") {
  const Bytes graph =
      input("x") + node("Neg(x) -> t", entry(9, "trace", "inner") + entry(9, "scope", "block")) +
      node("Relu(t) -> y", named("act") + entry(9, "trace", "outer") + field(6, "doc")) +
      output("y");
  const Bytes result = rewritten(model(graph), R"(
      rule first { match Relu(Neg(x)) rewrite Sin(x) }
      rule second { match Sin(x) rewrite Cos(x) })");
  CHECK(find_all(result, {7, 1, 3}) == List{"act__second_4"});
  CHECK(find_all(result, {7, 1, 6}) == List{"doc"});
  CHECK(find_all(result, {7, 1, 9, 2}) == List{"outer", "block"});
}

TEST_CASE("a generated name avoids those of the file") {
  const auto graph = [](const std::string& other) {
    return model(input("x") + node("Relu(x) -> y", named("a")) +
                 node("Abs(x) -> " + other, named(other)) + output("y"));
  };
  const Bytes first = rewritten(graph("z"), relu_to_max);
  for (const Bytes& taken : {find_all(first, {7, 1, 3}).at(0), find_all(first, {7, 5, 8}).at(0)}) {
    const List names = find_all(rewritten(graph(taken), relu_to_max), {7, 1, 3});
    CHECK(std::set(names.begin(), names.end()).size() == 2);
  }
}

TEST_CASE("a copy is independent") {
  const Bytes bytes = model(input("x") + node("Relu(x) -> y", entry(9, "a", "1")) + output("y"));
  const Model original = parse(bytes);
  Model copy(original);
  copy.set_metadata(NodeId{0}, {"a", "2"});
  copy.set_metadata(NodeId{0}, {"b", "3"});
  CHECK(find_all(copy.serialize(), {7, 1, 9, 2}) == List{"2", "3"});
  run(copy, relu_to_max);
  CHECK(find_all(copy.serialize(), {7, 1, 9, 2}) == List{"2", "3"});
  CHECK(original.serialize() == bytes);
}

TEST_CASE("a new domain is imported by the function and the model") {
  const Bytes result = rewritten(model("") + function("F", field(7, node_proto("Relu(x) -> y"))),
                                 "op my.Act(x) -> y rule r { match Relu(x) rewrite my.Act(x) }");
  CHECK(find_all(result, {8, 1}) == List{"", "my"});
  CHECK(find_all(result, {25, 9, 1}) == List{"", "my"});
}

TEST_CASE("a model built in memory gets names and types") {
  Model built = Model::empty(17);
  Graph& graph = built.graph();
  const Dim dims[] = {graph.dims().symbol("n")};
  const ValueId x =
      graph.add_input(RegionId{0}, {ValueType::Kind::tensor, DType::f32, graph.dims().list(dims)});
  const ValueId y =
      graph.result(graph.add_node(RegionId{0}, graph.intern_op("", "Abs"), {&x, 1}, 1));
  graph.set_outputs(RegionId{0}, std::vector{y, y});
  const Bytes bytes = built.serialize();
  CHECK(outline(bytes) ==
        "(input_0) output_0 = Abs(input_0); output_1 = Identity(output_0); -> output_0, output_1");
  CHECK(find_all(bytes, {1}) == List{"8"});
  CHECK(find_all(bytes, {8, 2}) == List{"17"});
  CHECK(find_all(bytes, {7, 12, 2, 1, 2, 1, 2}) == List{"n", "n"});
}

TEST_CASE("calls are inlined with their attributes, and the function goes") {
  const Bytes fallback = field(11, field(1, "a") + number(3, -1) + number(20, 2));
  const Bytes softmax = node_proto("Softmax(x) -> y", reference("axis", "a") + entry(9, "k", "v"));
  const Bytes result = rewritten(
      model(input("x") + node("local.Outer(x) -> t") + node("local.F(t) -> y") + output("y")) +
          function("F", field(7, softmax) + fallback) +
          function("Outer", field(7, node_proto("local.F(x) -> y", int_attribute("a", 0)))) +
          function("Spare", field(7, node_proto("Abs(x) -> y"))),
      inlining);
  CHECK(outline(result) == "(x) t = Softmax(x); y = Softmax(t); -> y");
  CHECK(find_all(result, {7, 1, 5, 3}) == List{"0", "-1"});
  CHECK(find_all(result, {7, 1, 9, 2}) == List{"v", "v"});
  CHECK(find_all(result, {25, 1}) == List{"Spare"});
}

TEST_CASE("inlining tells overloads apart, and brings imports along") {
  const Bytes result =
      rewritten(model(input("x") + node("local.F(x) -> y", field(8, "two")) + output("y")) +
                    function("F", field(7, node_proto("Abs(x) -> y"))) +
                    function("F", field(7, node_proto("my.Op(x) -> y")) + import("my", 3, 9) +
                                      field(13, "two")),
                inlining);
  CHECK(outline(result) == "(x) y = Op(x); -> y");
  CHECK(find_all(result, {8, 2}) == List{"18", "3"});
}

TEST_CASE("a call stays if it recurses, or its operators would change meaning") {
  const Bytes caller = model(input("x") + node("local.F(x) -> y") + output("y"), 13);
  const auto calling = [](std::string_view name, std::string_view text, int opset) {
    return function(name, field(7, node_proto(text)), opset);
  };
  const Bytes recursive =
      caller + calling("F", "local.G(x) -> y", 13) + calling("G", "local.F(x) -> y", 13);
  CHECK(rewritten(recursive, inlining) == recursive);
  const Bytes older = caller + calling("F", "Softmax(x) -> y", 12);
  CHECK(rewritten(older, inlining) == older);
  CHECK(outline(rewritten(caller + calling("F", "Sin(x) -> y", 12), inlining)) ==
        "(x) y = Sin(x); -> y");
}

TEST_CASE("a decided If gives way to its branch, unless an observer objects") {
  const Bytes inner = node("Add(t, w) -> i") + output("i");
  const Bytes taken = initializer("w", {1, 2}) + node("Abs(x) -> t") +
                      node("If(c) -> b", branches(inner, inner)) + output("b");
  const Bytes bytes =
      model(input("x") + input("c", DType::boolean, {}) +
            field(5, tensor("no", DType::boolean, {}, number(5, 0))) +
            node("If(no) -> y", branches(node("Neg(x) -> b") + output("b"), taken)) + output("y"));
  CHECK(outline(rewritten(bytes, inlining)) ==
        "(x, c) [*] * = Abs(x); y = If(c) {* = Add(*, *); -> *} {* = Add(*, *); -> *}; -> y");
  struct Veto : Observer {
    bool allow(const Rewrite& /*rewrite*/) override { return false; }
  } veto;
  Model vetoed = parse(bytes);
  run(vetoed, inlining, {.observers = {&veto}});
  CHECK(vetoed.serialize() == bytes);
}

TEST_CASE("a model that cannot be raised stays as it was") {
  const Bytes bytes = model(
      input("x") + node("Softmax(x) -> t") + node("Mystery(t) -> y", named("m")) + output("y"), 11,
      6);
  Model stuck = parse(bytes);
  CHECK(error_of([&] { stuck.raise_opset(13); }) ==
        "cannot convert m.onnx to opset 13: the 'Mystery' node 'm' cannot be converted: graft does "
        "not know it");
  CHECK(error_of([&] { stuck.raise_opset(10); }).ends_with("converts only upward"));
  CHECK(error_of([&] { stuck.raise_opset(99); }).ends_with("that graft knows is 27"));
  CHECK(error_of([] { parse(model("", 6)).raise_opset(13); }).ends_with("converts from 7 on"));
  CHECK(stuck.serialize() == bytes);
}

}  // namespace
}  // namespace graft::onnx::testing
