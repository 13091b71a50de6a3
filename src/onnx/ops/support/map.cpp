#include "onnx/ops/support/map.hpp"

#include <algorithm>
#include <optional>

#include "onnx/ops/support/recipes.hpp"
#include "onnx/ops/support/strided.hpp"

namespace graft::onnx::ops {
namespace {

// Hands out one operand's elements, broadcast and converted.
class Feed {
 public:
  void start(const Tensor& tensor, DType as, Shape shape, int64_t size) {
    type_ = tensor.dtype();
    as_ = as;
    width_ = width_of(type_);
    if (tensor.size() == size) {
      in_order_.emplace(tensor);
      return;
    }
    repeated_.emplace(tensor.data(), width_, shape, broadcast_strides(tensor.shape(), shape));
    if (tensor.size() == 1) uniform_ = block(std::min(block_size, size));
  }

  const std::byte* block(int64_t count) {
    if (uniform_ != nullptr) return uniform_;
    if (repeated_) repeated_->read(gathered_.bytes, count);
    const std::byte* elements = in_order_ ? in_order_->next(count * width_) : gathered_.bytes;
    if (type_ == as_) return elements;
    convert(type_, elements, as_, converted_.bytes, count);
    return converted_.bytes;
  }

 private:
  DType type_ = DType::unknown, as_ = DType::unknown;
  int64_t width_ = 0;
  const std::byte* uniform_ = nullptr;
  std::optional<TensorReader> in_order_;
  std::optional<StridedReader> repeated_;
  BlockBuffer gathered_, converted_;
};

struct Mapping {
  Loop loop;  // Without a function, it passes its one operand on.
  DType result;
  Ints shape;
  size_t operand_count = 0;
  Tensor operands[max_mapped_operands];
  DType read_as[max_mapped_operands] = {};
};

class Mapper final : public Reader {
 public:
  explicit Mapper(const Mapping& mapping) : mapping_(mapping) {
    for (size_t i = 0; i < mapping.operand_count; ++i)
      feeds_[i].start(mapping.operands[i], mapping.read_as[i], mapping.shape,
                      product(mapping.shape));
  }

  static Tensor transpose(Mapping mapping) {
    std::swap(mapping.shape[0], mapping.shape[1]);
    const std::span operands(mapping.operands, mapping.operand_count);
    for (Tensor& operand : operands) {
      if (operand.rank() < 2) operand = operand.reshaped(Ints{1, operand.size()});
      operand = moved_axis(operand, 0, 1);
    }
    return recipe<Mapper>(mapping.result, mapping.shape, recipe_cost(operands) + 1, mapping);
  }

  void read(std::byte* to, size_t bytes) override {
    const Loop& loop = mapping_.loop;
    const int64_t width = width_of(mapping_.result), size = static_cast<int64_t>(bytes) / width;
    BlockBuffer wide;
    const std::byte* blocks[max_mapped_operands] = {};
    for (int64_t first = 0; first < size; first += block_size, to += block_size * width) {
      const int64_t count = std::min(block_size, size - first);
      for (size_t i = 0; i < mapping_.operand_count; ++i) blocks[i] = feeds_[i].block(count);
      if (loop.run != nullptr)
        loop.run(blocks, loop.result == mapping_.result ? to : wide.bytes, count);
      if (loop.result != mapping_.result)
        convert(loop.result, loop.run != nullptr ? wide.bytes : blocks[0], mapping_.result, to,
                count);
    }
  }

 private:
  const Mapping& mapping_;
  Feed feeds_[max_mapped_operands];
};

struct Choice {
  Loop loop;
  DType as, result;
};

Choice choose(const Elementwise& op, DType type) {
  DType as = wide_type(type);
  const unsigned kind = is_real(type)            ? reals | reals_in_f64
                        : type == DType::boolean ? bools
                                                 : integers;
  require((op.takes & kind) != 0);
  if (kind == bools) return {op.boolean, type, type};
  if (as == DType::f32 && op.f32.run == nullptr) as = DType::f64;
  const Loop loop = as == DType::i64   ? op.i64
                    : as == DType::f32 ? op.f32
                    : as == DType::f64 ? op.f64
                                       : op.u64;
  return {loop, as, loop.result == DType::boolean ? DType::boolean : type};
}

}  // namespace

Tensor map(const Evaluation& call, Loop loop, std::initializer_list<Mapped> operands,
           DType result) {
  Mapping mapping{loop, result, Ints(operands.begin()->tensor.shape())};
  for (const Mapped& operand : operands) {
    if (!same(mapping.shape, operand.tensor.shape()))
      mapping.shape = broadcast(mapping.shape, operand.tensor.shape());
    mapping.operands[mapping.operand_count] = operand.tensor;
    mapping.read_as[mapping.operand_count++] = operand.as;
  }
  call.reserve(result, mapping.shape);
  const bool may_not_fit = is_real(loop.result) && category(result) == Category::integer;
  const std::span held(mapping.operands, mapping.operand_count);
  if (suits_recipe(held, bytes_of(result, mapping.shape)))
    std::ranges::transform(held, held.begin(), spilled_if_needed);
  return produce<Mapper>(result, mapping.shape, held, mapping, loop.may_decline || may_not_fit);
}

Tensor cast(const Evaluation& call, const Tensor& tensor, DType type) {
  if (tensor.dtype() == type) return tensor;
  require(is_arithmetic(tensor.dtype()) && is_arithmetic(type));
  return map(call, {nullptr, tensor.dtype()}, {{tensor, tensor.dtype()}}, type);
}

Tensor Elementwise::operator()(const Evaluation& call, const Tensor& x) const {
  const Choice choice = choose(*this, x.dtype());
  return map(call, choice.loop, {{x, choice.as}}, choice.result);
}

Tensor Elementwise::operator()(const Evaluation& call, const Tensor& a, const Tensor& b) const {
  require(a.dtype() == b.dtype());
  const Choice choice = choose(*this, a.dtype());
  return map(call, choice.loop, {{a, choice.as}, {b, choice.as}}, choice.result);
}

}  // namespace graft::onnx::ops
