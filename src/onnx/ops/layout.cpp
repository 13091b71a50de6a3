// Operators that rearrange or repeat their operand's elements by a fixed pattern.
#include <algorithm>

#include "onnx/ops/family.hpp"
#include "onnx/ops/support/strided.hpp"

namespace graft::onnx::ops {
namespace {

// None if it is no permutation of this many axes.
std::optional<Ints> permutation(const CallView& call, size_t rank) {
  const Ints axes = first_axes(rank);
  const Shape given = call.integers("perm");
  if (given.empty()) return Ints(axes.rbegin(), axes.rend());
  if (!std::is_permutation(given.begin(), given.end(), axes.begin(), axes.end())) return {};
  return Ints(given);
}

void infer_transpose(Inference& call) {
  call.set(0, call.dtype(0));
  const size_t rank = call.shape(0) ? call.shape(0).size() : call.integers("perm").size();
  if (!call.shape(0) && rank == 0) return;
  const std::optional<Ints> perm = permutation(call, rank);
  if (!perm) return call.reject("perm is no permutation of {} axes", {static_cast<int64_t>(rank)});
  Sizes sizes;
  for (const int64_t axis : *perm) sizes.push_back(call.size(0, axis));
  call.set(0, call.dtype(0), sizes);
  call.follow([&](const Ints& index) {
    Ints source(rank);
    for (size_t i = 0; i < rank; ++i) source[(*perm)[i]] = index[i];
    return element_at(call.type(0), source);
  });
}

Tensor transpose(const Evaluation& call) {
  const Tensor& x = call.input(0);
  const std::optional<Ints> perm = permutation(call, x.rank());
  if (!perm) decline();
  return transposed(x, *perm);
}

void infer_expand(Inference& call) {
  const std::optional<Sizes> target = call.items(1);
  call.set(0, call.dtype(0),
           target ? call.broadcast(call.shape(0), call.list(*target)) : DimList());
  call.follow([&](const Ints& index) { return element_at(call.type(0), index); });
}

Tensor expand(const Evaluation& call) {
  const Tensor& x = call.input(0);
  const Ints shape = call.result_shape();
  call.reserve(x.dtype(), shape);
  return expanded(x, shape);
}

void infer_tile(Inference& call) {
  call.set(0, call.dtype(0));
  const DimList input = call.shape(0);
  Sizes sizes = call.items(1).value_or(Sizes(input.size()));
  if (!input || call.is_before(6)) return;
  if (sizes.size() != input.size())
    return call.reject("it has {} repeats for rank {}", {std::ssize(sizes), rank_of(input)});
  for (size_t i = 0; i < sizes.size(); ++i) sizes[i] = call.dims.mul(sizes[i], input[i]);
  call.set(0, call.dtype(0), sizes);
  if (!call.type(0).elements) return;
  call.follow([&](Ints index) {
    for (size_t i = 0; i < index.size(); ++i) {
      index[i] %= std::max<int64_t>(input[i].fixed(), 1);
    }
    return element_at(call.type(0), index);
  });
}

Tensor tile(const Evaluation& call) {
  const Tensor& x = call.input(0);
  const Ints shape = call.result_shape(), repeats = call.list(1),
             old_strides = strides_of(x.shape());
  call.reserve(x.dtype(), shape);
  Ints pairs, strides;
  for (int axis = 0; axis < x.rank(); ++axis) {
    require(repeats[axis] >= 0);
    pairs.append(Ints{repeats[axis], x.shape()[axis]});
    strides.append(Ints{0, old_strides[axis]});
  }
  return strided(x, pairs, strides).reshaped(shape);
}

Tensor trilu(const Evaluation& call) {
  const Tensor& x = call.input(0);
  require(x.rank() >= 2);
  const int64_t rows = x.shape()[x.rank() - 2], columns = x.shape().back();
  const int64_t shift = std::clamp(call.has(1) ? call.scalar(1) : 0, -rows, columns);
  const bool is_upper = call.flag("upper", true);
  const int64_t width = width_of(x.dtype());
  Tensor result = call.zeros(x.dtype(), x.shape());
  for (int64_t row = 0; row * columns < x.size(); ++row) {
    const int64_t edge = std::clamp<int64_t>(row % rows + shift + (is_upper ? 0 : 1), 0, columns);
    const int64_t at = (row * columns + (is_upper ? edge : 0)) * width;
    std::memcpy(result.writable() + at, x.data() + at, (is_upper ? columns - edge : edge) * width);
  }
  return result;
}

template <bool to_space>
void infer_blocks(Inference& call) {
  DimTable& dims = call.dims;
  const Dim side = call.size_attribute("blocksize"), area = dims.mul(side, side);
  const auto scaled = [&](int64_t axis, Dim factor, bool grows) {
    const Dim size = call.size(0, axis);
    if (grows) return dims.mul(size, factor);
    if (call.is_at_least(dims.mod(size, factor), 1))
      call.reject("the size {} is no multiple of {}", {size, factor});
    return dims.floor_div(size, factor);
  };
  call.expect_rank(0, 4);
  call.set(0, call.dtype(0),
           Sizes{call.size(0, 0), scaled(1, area, !to_space), scaled(2, side, to_space),
                 scaled(3, side, to_space)});
}

Tensor depth_to_space(const Evaluation& call) {
  const Tensor& x = call.input(0);
  const Ints shape = call.result_shape();
  const Shape in = x.shape();
  const int64_t side = call.get<int64_t>("blocksize"), depth = shape[1];
  const std::string_view mode = call.text("mode", "DCR");
  require(mode == "DCR" || mode == "CRD");
  call.reserve(x.dtype(), shape);
  const Tensor moved = mode == "DCR"
                           ? transposed(x.reshaped(Ints{in[0], side, side, depth, in[2], in[3]}),
                                        Ints{0, 3, 4, 1, 5, 2})
                           : transposed(x.reshaped(Ints{in[0], depth, side, side, in[2], in[3]}),
                                        Ints{0, 1, 4, 2, 5, 3});
  return moved.reshaped(shape);
}

Tensor space_to_depth(const Evaluation& call) {
  const Tensor& x = call.input(0);
  const Ints shape = call.result_shape();
  const int64_t side = call.get<int64_t>("blocksize");
  call.reserve(x.dtype(), shape);
  const Tensor blocks = x.reshaped(Ints{shape[0], x.shape()[1], shape[2], side, shape[3], side});
  return transposed(blocks, Ints{0, 3, 5, 1, 2, 4}).reshaped(shape);
}

constexpr Implementation table[] = {
    {"Transpose", infer_transpose, transpose},
    {"Expand", infer_expand, expand},
    {"Tile", infer_tile, tile, 6},
    {"Trilu", infer_like_input, trilu},
    {"DepthToSpace", infer_blocks<true>, depth_to_space},
    {"SpaceToDepth", infer_blocks<false>, space_to_depth},
};

}  // namespace

constexpr Table layout_ops = table;

}  // namespace graft::onnx::ops
