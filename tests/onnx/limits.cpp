// The limits on a model's size, from just below and just above.
#include "base/limits.hpp"

#include "protos.hpp"

namespace graft::onnx::testing {
namespace {

constexpr RegionId main_region{0};

Bytes varint(std::uint64_t value) { return number(1, static_cast<std::int64_t>(value)).substr(1); }

// F0 is a Sin, and each further function calls the one before twice.
Model inlined(int levels) {
  Bytes bytes =
      model(input("x") + node("local.F" + std::to_string(levels) + "(x) -> y") + output("y")) +
      function("F0", field(7, node_proto("Sin(x) -> y")));
  for (int level = 1; level <= levels; ++level) {
    const std::string callee = "local.F" + std::to_string(level - 1);
    bytes += function("F" + std::to_string(level), field(7, node_proto(callee + "(x) -> t")) +
                                                       field(7, node_proto(callee + "(t) -> y")));
  }
  Model loaded = parse(bytes);
  run(loaded, "enable inlining");
  return loaded;
}

std::size_t calls_in(const Graph& graph) {
  std::size_t count = 0;
  for (const NodeId node : graph.sorted_nodes(main_region))
    count += graph.op_name(graph[node].op).domain == "local" ? 1 : 0;
  return count;
}

TEST_CASE("the size of a model file") {
  const Folder folder;
  // The rest of the file is one unknown field, and a hole on the disk.
  const auto load = [&](std::size_t size) {
    Bytes start = model(input("x") + output("x")) + varint(999 << 3 | 2);
    start += varint(size - start.size() - varint(size).size());
    std::filesystem::resize_file(folder.write("m.onnx", start), size);
    return error_of([&] { Model::load(folder / "m.onnx"); });
  };
  CHECK(load(limits::model_bytes) == "no error");
  CHECK(load(limits::model_bytes + 1)
            .ends_with("m.onnx: it is larger than protobuf's limit of 2 GB, so its weights must be "
                       "external data"));
}

TEST_CASE("with too many axes a shape is unknown") {
  const auto has_shape = [](std::size_t rank) {
    const Bytes bytes =
        model(input("x", DType::f32, std::vector<std::int64_t>(rank, 1)) + output("x"));
    const Model loaded = parse(bytes);
    CHECK(loaded.serialize() == bytes);
    return static_cast<bool>(loaded.graph().type(loaded.graph()[main_region].inputs[0]).shape);
  };
  CHECK(has_shape(limits::rank));
  CHECK_FALSE(has_shape(limits::rank + 1));
}

TEST_CASE("the attributes of a node") {
  Bytes attributes;
  for (std::size_t i = 0; i < limits::node_attributes; ++i)
    attributes += int_attribute(std::to_string(i), 1);
  const auto load = [](const Bytes& fields) {
    return parse(model(node("my.Op() -> y", fields) + output("y")));
  };
  CHECK(load(attributes).graph()[NodeId{0}].attribute_count == limits::node_attributes);
  CHECK(error_of([&] { load(attributes + int_attribute("last", 1)); }) ==
        "cannot load m.onnx: the 'Op' node that computes 'y' has more than 65535 attributes");
}

TEST_CASE("functions that double at each level are inlined only so far") {
  // Level n adds 3 * 2^n - 2 nodes on the way: 196,606 for 16.
  CHECK(calls_in(inlined(16).graph()) == 0);
  for (const int levels : {17, 40}) {
    const Model partly = inlined(levels);
    CHECK(calls_in(partly.graph()) > 0);
    CHECK(partly.graph().node_count() < limits::inlined_nodes + 5000);
  }
}

}  // namespace
}  // namespace graft::onnx::testing
