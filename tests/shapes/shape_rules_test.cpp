// Symbolic and invalid operands. tests/runtime/test_shapes.py checks each operator on real ones.
#include <doctest/doctest.h>

#include <algorithm>
#include <deque>
#include <limits>
#include <random>
#include <vector>

#include "onnx/ops/family.hpp"
#include "onnx/ops/ops.hpp"

namespace graft::onnx::ops {
namespace {

constexpr std::int64_t highest = std::numeric_limits<std::int64_t>::max();
using List = std::vector<Dim>;

struct Shapes {
  Graph graph;
  DimTable& dims = graph.dims();
  Dim batch = dims.symbol("batch");
  Dim seq = dims.symbol("seq");
  bool always_runs = true;
  std::string fault;

  ValueType floats(const List& shape) { return tensor_type(DType::f32, dims.list(shape)); }
  ValueType ints(const List& elements) {
    return {ValueType::Kind::tensor, DType::i64, dims.list(List{std::ssize(elements)}),
            dims.list(elements)};
  }
  ValueType infer(OpName op, const std::vector<ValueType>& types,
                  const std::vector<Attribute>& attributes = {}, std::uint32_t count = 1) {
    std::vector<Operand> operands;
    operands.reserve(types.size());
    for (const ValueType& type : types) operands.push_back({true, type});
    const Implementation* rule = find(op);
    REQUIRE(rule != nullptr);
    std::vector<ValueType> results(count);
    const Call call{
        graph.intern_op(op.domain, op.name), 20, operands, attributes, count, always_runs, &fault};
    fault.clear();
    ops::infer(*rule, graph, call, results);
    return results.back();
  }
  std::string type(std::string_view op, const std::vector<ValueType>& types,
                   const std::vector<Attribute>& attributes = {}) {
    return text(infer({"", op}, types, attributes), dims);
  }
  Dim element(std::string_view op, const std::vector<ValueType>& types,
              const std::vector<Attribute>& attributes = {}) {
    return size_at(infer({"", op}, types, attributes).elements, 0);
  }
};

TEST_CASE_FIXTURE(Shapes, "Reshape does not trust an entry that may be 0") {
  const ValueType rows = floats({dims.mul(batch, seq), 96});
  CHECK(type("Reshape", {rows, ints({batch, seq, 96})}) == "f32[batch, ?, 96]");
  CHECK(type("Reshape", {rows, ints({batch, seq, 96})}, {{"allowzero", std::int64_t{1}}}) ==
        "f32[batch, seq, 96]");
  CHECK(type("Reshape", {floats({batch, seq, 8}), ints({dims.mul(batch, seq), 8})}) ==
        "f32[batch * seq, 8]");
  CHECK(type("Reshape", {floats({batch, 4}), ints({seq, -1})}) == "f32[?, ?]");
}

TEST_CASE_FIXTURE(Shapes, "a -1 that always runs proves the other sizes positive") {
  always_runs = false;
  CHECK(type("Reshape", {floats({batch, seq, 32}), ints({0, seq, -1, 8})}) ==
        "f32[batch, seq, 4, 8]");
  CHECK(dims.less(0, seq) == Truth::unknown);
  always_runs = true;
  type("Reshape", {floats({batch, seq, 32}), ints({0, seq, -1, 8})});
  CHECK(type("Reshape", {floats({dims.mul(batch, seq), 96}), ints({batch, seq, 96})}) ==
        "f32[batch, seq, 96]");
}

TEST_CASE_FIXTURE(Shapes, "Slice clamps") {
  const auto slice = [&](Dim size, Dim start, Dim end, Dim step = 1) {
    return type("Slice", {floats({size}), ints({start}), ints({end}), ints({0}), ints({step})});
  };
  CHECK(slice(seq, 0, highest) == "f32[seq]");
  CHECK(slice(64, 0, seq) == "f32[min(seq, 64)]");
  CHECK(slice(seq, -1, -highest, -1) == "f32[seq]");
  CHECK(slice(seq, 0, highest, 2) == "f32[(seq + 1) // 2]");
  CHECK(slice(dims.add(seq, 1), 1, highest) == "f32[seq]");
  CHECK(slice(seq, -1, highest) != "f32[1]");
}

TEST_CASE_FIXTURE(Shapes, "a size that may be 1 may broadcast or be squeezed") {
  CHECK(type("Add", {floats({batch, 1}), floats({seq, 3})}) == "f32[broadcast(batch, seq), 3]");
  CHECK(type("Squeeze", {floats({batch, 1, 3})}) == "f32");
  CHECK(type("Squeeze", {floats({2, 1, 3})}) == "f32[2, 3]");
}

TEST_CASE_FIXTURE(Shapes, "elements follow integer arithmetic") {
  CHECK(element("Div", {ints({-7}), ints({2})}) == -3);
  CHECK(element("Div", {ints({seq}), ints({0})}).is_unknown());
  CHECK(element("Div", {ints({dims.sub(seq, 3)}), ints({2})}) !=
        dims.floor_div(dims.sub(seq, 3), 2));
  CHECK(element("Mod", {ints({-7}), ints({2})}, {{"fmod", std::int64_t{1}}}) == -1);
  CHECK(element("Add", {ints({seq}), ints({highest})}).is_unknown());
  CHECK(element("Equal", {ints({seq}), ints({-1})}) == 0);
  CHECK(element("Equal", {ints({seq}), ints({1})}).is_unknown());
  CHECK(element("ReduceProd", {ints({batch, seq})}) == dims.mul(batch, seq));
  const Attribute to_i32{"to", static_cast<std::int64_t>(DType::i32)};
  CHECK(element("Cast", {ints({seq})}, {to_i32}).is_unknown());
  CHECK(element("Cast", {ints({dims.min(seq, 64)})}, {to_i32}) == dims.min(seq, 64));
}

TEST_CASE_FIXTURE(Shapes, "ONNX Runtime's operators have shapes") {
  const auto fused = [&](std::string_view op, const std::vector<ValueType>& types,
                         const std::vector<Attribute>& attributes) {
    return text(infer({"com.microsoft", op}, types, attributes), dims);
  };
  const ValueType hidden = floats({batch, seq, 64});
  CHECK(fused("GroupQueryAttention", {hidden},
              {{"num_heads", std::int64_t{4}}, {"kv_num_heads", std::int64_t{2}}}) ==
        "f32[batch, seq, 32]");
  CHECK(fused("MultiHeadAttention", {hidden, floats({batch, 7, 64}), floats({batch, 7, 16})}, {}) ==
        "f32[batch, seq, 16]");
  CHECK(infer({"com.microsoft", "MultiHeadAttention"}, {hidden, hidden, hidden}, {}, 3).dtype ==
        DType::f32);
  CHECK(fused("FusedMatMul", {hidden, floats({5, 64})}, {{"transB", std::int64_t{1}}}) ==
        "f32[batch, seq, 5]");
  CHECK(find({"other", "Add"}) == nullptr);
  CHECK(find({"", "Reduce"}) == nullptr);
}

TEST_CASE_FIXTURE(Shapes, "a call that cannot run says why") {
  const auto why = [&](std::string_view op, const std::vector<ValueType>& types,
                       const std::vector<Attribute>& attributes = {}, std::uint32_t count = 1) {
    infer({"", op}, types, attributes, count);
    return fault;
  };
  const ValueType matrix = floats({2, 3}), image = floats({batch, 3, 4, 4});
  const Attribute axis_0{"axis", int64_t{0}}, axis_2{"axis", int64_t{2}};
  const Ints five{5, 5}, twos{2, 2}, order{0, 2, 1};
  CHECK(why("Add", {matrix, floats({2})}) == "the sizes 3 and 2 do not broadcast");
  CHECK(why("Expand", {matrix, ints({4, 3})}) == "the sizes 2 and 4 do not broadcast");
  CHECK(why("MatMul", {matrix, matrix}) == "the inner sizes 3 and 2 differ");
  CHECK(why("MatMul", {floats({seq}), floats({dims.add(seq, 1)})}) ==
        "the inner sizes seq and seq + 1 differ");
  CHECK(why("Gemm", {matrix, floats({3, 4}), floats({2})}) == "the size 2 does not broadcast to 4");
  CHECK(why("Conv", {image, floats({8, 4, 1, 1})}) ==
        "its input has 3 channels, and its weights take 4");
  CHECK(why("Conv", {image, floats({8, 3, 1})}) == "its input has rank 4, and its weights rank 3");
  CHECK(why("Conv", {image, floats({8, 3, 5, 1})}) ==
        "a window of 5 is larger than its padded input of 4");
  CHECK(why("BatchNormalization", {image, floats({4})}) ==
        "its input has 3 channels, and its weights 4");
  CHECK(why("Reshape", {matrix, ints({4, 2})}) == "it has 6 elements, and its target 8");
  CHECK(why("Reshape", {matrix, ints({4, -1})}) ==
        "the other sizes of its target do not divide its 6 elements");
  CHECK(why("Concat", {matrix, floats({2, 4})}, {axis_0}) ==
        "the sizes 3 and 4 differ on an axis that is not joined");
  CHECK(why("Split", {matrix, ints({1, 2})}, {}, 2) == "its parts add up to 3, and the axis has 2");
  CHECK(why("Squeeze", {matrix, ints({0})}) == "it squeezes an axis of size 2");
  CHECK(why("Softmax", {matrix}, {axis_2}) == "there is no axis 2 in rank 2");
  CHECK(why("Transpose", {matrix}, {{"perm", Shape(order)}}) == "perm is no permutation of 2 axes");
  CHECK(why("Gather", {matrix, ints({2})}) == "the index 2 is outside an axis of 2");
  CHECK(why("TopK", {matrix, ints({4})}) == "it takes the top 4 of 3");

  // Each of these runs, at least for some sizes.
  CHECK(why("Add", {floats({batch}), floats({dims.add(batch, 1)})}).empty());
  CHECK(why("MatMul", {floats({2, seq}), matrix}).empty());
  CHECK(why("Concat", {matrix, floats({0, 4})}, {axis_0}).empty());
  CHECK(why("MaxPool", {image}, {{"kernel_shape", Shape(five)}, {"strides", Shape(twos)}}).empty());
}

TEST_CASE_FIXTURE(Shapes, "invalid calls never give a negative size") {
  std::mt19937 random(3);
  const std::int64_t extremes[] = {0, 1, 1, 2, 2, 3, -1, -2, 64, highest, -highest - 1};
  const auto number = [&] { return extremes[random() % std::size(extremes)]; };
  const auto sizes = [&](bool is_shape) {
    List list(random() % 5);
    for (Dim& size : list)
      size = random() % 4 == 0 ? seq : is_shape ? number() & highest : number();
    return list;
  };
  const auto call = [&](OpName op) {
    std::vector<ValueType> types(random() % 6);
    for (ValueType& type : types) {
      if (random() % 8 != 0) type = random() % 2 == 0 ? floats(sizes(true)) : ints(sizes(false));
    }
    std::deque<std::vector<std::int64_t>> lists;
    std::vector<Attribute> attributes = {{"equation", std::string_view("a...b,..c->...ca.")}};
    for (const char* name : {"axis", "start", "end", "group", "blocksize", "batch_dims", "keepdims",
                             "num_outputs", "num_scan_inputs", "ceil_mode", "to", "new_axis"}) {
      if (random() % 2 == 0) attributes.push_back({name, number()});
    }
    for (const char* name : {"perm", "axes", "pads", "strides", "kernel_shape", "output_shape"}) {
      std::vector<std::int64_t>& list = lists.emplace_back(random() % 4);
      std::generate(list.begin(), list.end(), number);
      attributes.push_back({name, std::span<const std::int64_t>(list)});
    }
    return infer(op, types, attributes, 1 + random() % 3);
  };
  for (const Family& family : families()) {
    for (const Implementation& entry : *family.table) {
      const std::string_view name = entry.names.substr(0, entry.names.find(' '));
      for (int round = 0; round < 1000; ++round) {
        const DimList shape = call({family.domain, name}).shape;
        REQUIRE(std::none_of(shape.begin(), shape.end(),
                             [](Dim size) { return size.is_fixed() && size.fixed() < 0; }));
      }
    }
  }
}

}  // namespace
}  // namespace graft::onnx::ops
