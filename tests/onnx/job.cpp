#include <graft/query.hpp>

#include "protos.hpp"

namespace graft::onnx::testing {
namespace {

Bytes chain() {
  return model(input("x") + node("Identity(x) -> a") + node("Relu(a) -> b", named("act")) +
               node("Abs(b) -> y") + output("y"));
}

TEST_CASE("a job in C++ has the command's options, as fields and by name") {
  const Folder folder;
  Job job;
  job.packs = {Pack::load(dialect(), default_pack)};
  job.interface.outputs = {"b"};
  job.output = folder / "out.onnx";
  for (const Option& option : job.option_table(Job::Purpose::apply)) {
    if (option.names == std::string_view("--rename")) option.set("b=hidden");
  }
  Model loaded = parse(chain());
  CHECK(job.run(loaded).rewrites == 1);
  job.save(loaded);
  CHECK(outline(folder.read("out.onnx")) == "(x) hidden = Relu(x); -> hidden");
}

// An IR that is nothing but the engine's index of it.
struct BareHost final : Host {
  void create_constant(ValueId /*value*/, const Origin& /*origin*/) override {}
  void create_node(NodeId /*node*/, const Origin& /*origin*/) override {}
  void replace(ValueId /*from*/, ValueId /*to*/) override {}
  void erase_node(NodeId /*node*/) override {}
};

TEST_CASE("a job serves a host that is not ONNX") {
  BareHost host;
  Graph& graph = host.graph();
  const RegionId region = graph.add_region();
  ValueId value = graph.add_input(region, {});
  for (int i = 0; i < 3; ++i) {
    value = graph.result(graph.add_node(region, graph.intern_op("", "flip"), {&value, 1}, 1));
  }
  graph.set_outputs(region, {&value, 1});

  graft::Job job;
  job.packs = {Pack::compile(Dialect({"ops", "op flip(x) -> y"}),
                             {"rules", "rule twice { match flip(flip(x)) rewrite x }"})};
  job.required = {"twice"};
  job.wants_statistics = true;
  job.run(host);
  CHECK(to_json(job.statistics()).find(R"({"name": "flip", "before": 3, "after": 1})") !=
        Bytes::npos);
  CHECK(error_of([&] { job.run(host); }) == "the required rule 'twice' never fired");
}

TEST_CASE("an edit of the interface that fails changes nothing") {
  Model loaded = parse(chain());
  CHECK(error_of([&] {
          loaded.edit_interface({.outputs = {"b"}, .names = {{"b", "x"}}});
        }) == "--rename: `b` and `x` would both be called `x`");
  CHECK(loaded.serialize() == chain());
}

TEST_CASE("the interface can be edited again, and after rules") {
  Model loaded = parse(chain());
  run(loaded, "rule r { match Relu(x) rewrite Sin(Cos(x)) }");
  const Bytes made = find_all(loaded.serialize(), {7, 1, 2}).at(1);
  loaded.edit_interface({.inputs = {made}, .names = {{made, "start"}}});
  loaded.edit_interface({.shapes = {{"start", {3, "n"}}}, .names = {{"start", "in"}}});
  const Bytes bytes = loaded.serialize();
  CHECK(outline(bytes) == "(in) b = Sin(in); y = Abs(b); -> y");
  CHECK(find_all(bytes, {7, 12, 2, 1, 2, 1, 2}) == std::vector<Bytes>{"n"});
}

TEST_CASE("a model built in memory keeps its names through a cut") {
  Model built = Model::empty(17);
  Graph& graph = built.graph();
  std::vector<ValueId> outputs;
  for (const char* op : {"Sin", "Cos"}) {
    const ValueId x = graph.add_input(RegionId{0}, {ValueType::Kind::tensor, DType::f32});
    outputs.push_back(
        graph.result(graph.add_node(RegionId{0}, graph.intern_op("", op), {&x, 1}, 1)));
  }
  graph.set_outputs(RegionId{0}, outputs);
  built.edit_interface({.outputs = {"output_1"}, .names = {{"input_1", "x"}}});
  CHECK(outline(built.serialize()) == "(x) output_1 = Cos(x); -> output_1");
}

TEST_CASE("a name that an annotation has cannot change") {
  const Bytes annotation = field(14, field(1, "y"));
  Model loaded = parse(model(input("x") + node("Abs(x) -> y") + output("y") + annotation));
  CHECK(error_of([&] {
          loaded.edit_interface({.names = {{"y", "z"}}});
        }).starts_with("the name `y` must stay"));
}

}  // namespace
}  // namespace graft::onnx::testing
