#include <random>

#include "base/limits.hpp"
#include "protos.hpp"

namespace graft::onnx::testing {
namespace {

constexpr RegionId main_region{0};

Bytes relu() { return input("x") + node("Relu(x) -> y") + output("y"); }
Bytes with_tensor(const Bytes& proto) { return model(field(5, proto) + relu()); }

std::string refusal(const Bytes& bytes) {
  const std::string message = error_of([&] { parse(bytes); });
  const std::string_view prefix = "cannot load m.onnx: ";
  return message.starts_with(prefix) ? message.substr(prefix.size()) : "? " + message;
}

Bytes elements_of(const Bytes& proto) {
  const Model loaded = parse(with_tensor(proto));
  const Tensor& tensor = *loaded.graph().constant(loaded.graph()[main_region].constants.at(0));
  return {reinterpret_cast<const char*>(tensor.data()), tensor.byte_size()};
}

Bytes nested(int depth) {
  Bytes graph = node("Relu(x) -> y") + output("y");
  for (int i = 0; i < depth; ++i) {
    graph = node("my.Wrap() -> y", graph_attribute("body", graph)) + output("y");
  }
  return model(input("x") + graph);
}

TEST_CASE("what is not a model is refused with its cause") {
  const Bytes good = model(relu());
  CHECK(refusal("") == "it is empty");
  CHECK(refusal(good.substr(0, 20)) == "it is truncated: it ends in the middle of a field");
  CHECK(refusal(good.substr(0, 2)) == "it has no graph, so it is truncated or not an ONNX model");
  CHECK(refusal(number(1, 8) + field(7, relu())) == "it imports no opset, so it may be truncated");
  CHECK(refusal("version https://git-lfs.github.com/spec/v1\n").starts_with("it is a Git LFS"));
  CHECK(refusal("PK\x03\x04....") == "it is a zip archive, not an ONNX model");
  CHECK(refusal("{\"model\": 1}\n") == "it is text, not a binary ONNX model");
  CHECK(refusal(Bytes(100, '\0')) == "it is not an ONNX model");
  CHECK(refusal(model(relu(), 1, 2)) == "its IR version is 2, and graft reads 3 and later");
  CHECK(refusal(model(field(1, "\x0a\x7f"))).starts_with("it is damaged"));
  for (std::size_t size = 0; size < good.size(); ++size) {
    CHECK(refusal(good.substr(0, size)).starts_with("it "));
  }
}

TEST_CASE("a graph that cannot run is refused") {
  CHECK(refusal(model(node("Relu(z) -> y", named("r")) + output("y"))) ==
        "the 'Relu' node 'r' uses the undefined value 'z'");
  CHECK(refusal(model(relu() + output("z"))) == "the output 'z' is undefined");
  CHECK(refusal(model(relu() + node("Abs(x) -> y"))) == "the value 'y' is defined twice");
  CHECK(refusal(model(relu() + initializer("x", {1, 2}) + initializer("x", {1, 2}))) ==
        "the value 'x' is defined twice");
  CHECK(refusal(model(node("Abs(b) -> a") + node("Neg(a) -> b"))) ==
        "the graph has a cycle through the 'Abs' node that computes 'a'");
  const Bytes body = node("Abs(y) -> t") + output("t");
  CHECK(refusal(model(input("c") + node("If(c) -> y", named("if") + branches(body, body)))) ==
        "the graph has a cycle through the 'If' node 'if'");
  CHECK(refusal(model(relu()) + function("F", field(7, node_proto("Abs(z) -> y")))) ==
        "function 'F': the 'Abs' node that computes 'y' uses the undefined value 'z'");
  CHECK(refusal(model(node("Relu(\x1b[2J) -> y"))).find('\x1b') == Bytes::npos);
}

TEST_CASE("a tensor must fit its shape") {
  CHECK(refusal(with_tensor(tensor("w", DType::f32, {3}, field(9, floats({1, 2}))))) ==
        "tensor 'w' (f32[3]): it holds 8 bytes, but its shape needs 12");
  CHECK(refusal(with_tensor(tensor("w", DType::i64, {1}, field(7, "\x01\x02")))) ==
        "tensor 'w' (i64[1]): it holds 2 numbers, but its shape needs 1");
  CHECK(refusal(with_tensor(tensor("w", DType::string, {2}, field(6, "a")))) ==
        "tensor 'w' (string[2]): it holds 1 strings, but its shape needs 2");
  CHECK(refusal(with_tensor(tensor("w", DType::f32, {1LL << 40, 1LL << 40}, "")))
            .ends_with("is negative or overflows"));
  CHECK(refusal(with_tensor(tensor("w", DType::f32, {-1}, ""))).ends_with("negative or overflows"));
}

TEST_CASE("limits on nesting and imports") {
  CHECK_NOTHROW(parse(nested(limits::subgraph_nesting)));
  CHECK(refusal(nested(limits::subgraph_nesting + 1)) ==
        "subgraphs are nested deeper than the limit of 100");
  Bytes bytes = model(relu());
  for (std::size_t i = 1; i < limits::opset_imports; ++i) bytes += import(std::to_string(i), 1);
  CHECK_NOTHROW(parse(bytes));
  CHECK(refusal(bytes + import("last", 1)) == "it imports more than 1000 opsets");
}

TEST_CASE("typed fields are decoded, packed or not") {
  CHECK(elements_of(tensor("w", DType::f32, {3},
                           field(4, floats({1})) + "\x25" + floats({2}) + field(4, floats({3})))) ==
        floats({1, 2, 3}));
  CHECK(elements_of(tensor("w", DType::i8, {2}, number(5, -1) + field(5, "\x05"))) == "\xff\x05");
  CHECK(elements_of(tensor("w", DType::f16, {1}, number(5, 0x3c01))) == "\x01\x3c");
  CHECK(elements_of(tensor("w", DType::u4, {3}, field(5, "\x21\x03"))) == "\x21\x03");
  CHECK(elements_of(tensor("w", DType::u32, {1}, number(11, 0x81828384))) == "\x84\x83\x82\x81");
  CHECK(elements_of(tensor("w", DType::boolean, {1}, number(5, 256))) == "\x01");
  CHECK(elements_of(tensor("w", DType::c64, {1}, field(4, floats({1, 2})))) == floats({1, 2}));
}

TEST_CASE("an initializer is a constant unless a caller or training can change it") {
  const Bytes graph = initializer("w", {1, 2}) + input("w") + node("Relu(w) -> y") + output("y");
  const auto constants = [](const Bytes& bytes) {
    return parse(bytes).graph()[main_region].constants.size();
  };
  CHECK(constants(model(graph, 8, 3)) == 1);
  CHECK(constants(model(graph, 9, 4)) == 0);
  const Bytes plain = model(initializer("w", {1, 2}) + relu());
  CHECK(constants(plain) == 1);
  CHECK(constants(plain + field(20, entry(4, "w", "next_w"))) == 0);
  CHECK(constants(with_tensor(tensor("w", DType{99}, {1}, field(9, "?")))) == 0);
}

TEST_CASE("only the shapes of the model's inputs are trusted") {
  const Bytes dims = field(1, field(2, "n")) + field(1, field(2, "?")) + field(1, number(1, -1)) +
                     field(1, number(1, 3));
  const Model loaded =
      parse(model(field(11, field(1, "x") + field(2, field(1, number(1, 1) + field(2, dims)))) +
                  node("my.Op(x, _) -> t, _") + value_info("t") + output("t")));
  const Graph& graph = loaded.graph();
  const ValueType& x = graph.type(graph[main_region].inputs[0]);
  CHECK(text(x, graph.dims()) == "f32[n, ?, ?, 3]");
  CHECK(graph.dims().equal(x.shape[1], x.shape[2]) == Truth::unknown);
  CHECK(graph.type(graph.result(NodeId{0})).dtype == DType::f32);
  CHECK_FALSE(graph.type(graph.result(NodeId{0})).shape);
  CHECK(graph.operands(NodeId{0})[1] == ValueId::none);
  CHECK(graph[graph.result(NodeId{0}, 1)].omitted);
}

TEST_CASE("oddities come back byte for byte") {
  const Bytes bytes =
      model(node("ai.onnx.Relu(t) -> y", named("same") + field(99, "?")) + field(77, "unknown") +
                input("x") + node("Future(x) -> t", named("same")) + output("y"),
            99, 99) +
      number(1000, 5);
  const Model loaded = parse(bytes);
  CHECK(loaded.graph().op_name(loaded.graph()[NodeId{0}].op).domain.empty());
  CHECK(loaded.serialize() == bytes);
}

TEST_CASE("damage gives an error or a model that can be saved") {
  const Bytes body = node("Identity(x) -> a") + node("Abs(a) -> b") + output("b");
  const Bytes good =
      model(input("x") + input("c", DType::boolean, {}) + initializer("w", {1, 2}) +
            node("If(c) -> t", branches(body, body) + entry(9, "key", "value")) +
            node("local.F(t) -> u") + node("Add(u, w) -> y") + value_info("t") + output("y")) +
      function("F", field(7, node_proto("Neg(x) -> y")));
  const Pack pack = Pack::compile(
      dialect(),
      {"test.rule", "enable inlining, dead_nodes rule r { match Identity(x) rewrite x }"});
  std::mt19937 random(1);
  int loaded_count = 0;
  for (int trial = 0; trial < 3000; ++trial) {
    Bytes bytes = good;
    bytes[random() % bytes.size()] = static_cast<char>(random() % (trial % 2 == 0 ? 256 : 24));
    std::optional<Model> loaded;
    if (error_of([&] { apply(pack, loaded.emplace(parse(bytes))); }) != "no error") continue;
    ++loaded_count;
    CHECK(error_of([&] { parse(loaded->serialize()); }) == "no error");
  }
  CHECK(loaded_count > 100);
}

}  // namespace
}  // namespace graft::onnx::testing
