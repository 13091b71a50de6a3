#include "onnx/kernels/map.hpp"

#include <optional>

#include "onnx/kernels/strided.hpp"

namespace graft::onnx::kernels {
namespace {

// Hands out one operand's elements, broadcast and converted.
class Feed {
 public:
  void start(const Mapped& operand, const Tensor& result) {
    const Tensor& tensor = operand.tensor;
    type_ = tensor.dtype();
    as_ = operand.as;
    data_ = tensor.data();
    if (tensor.size() == result.size()) return;
    reader_.emplace(tensor, result.shape(), broadcast_strides(tensor.shape(), result.shape()));
    is_uniform_ = tensor.size() == 1;
  }

  const std::byte* block(int64_t first, int64_t count) {
    if (is_uniform_ && first > 0) return block_;
    if (reader_) reader_->read(gathered_.bytes, count);
    block_ = reader_ ? gathered_.bytes : first == 0 ? data_ : data_ + first * width_of(type_);
    if (type_ != as_) {
      convert(type_, block_, as_, converted_.bytes, count);
      block_ = converted_.bytes;
    }
    return block_;
  }

 private:
  DType type_ = DType::unknown, as_ = DType::unknown;
  bool is_uniform_ = false;
  const std::byte* data_ = nullptr;
  const std::byte* block_ = nullptr;
  std::optional<StridedReader> reader_;
  BlockBuffer gathered_, converted_;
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
  if (as == DType::f32 && op.f32.run == nullptr) as = DType::f64;
  const Loop loop = as == DType::i64   ? op.i64
                    : as == DType::f32 ? op.f32
                    : as == DType::f64 ? op.f64
                                       : op.u64;
  return {loop, as, loop.result == DType::boolean ? DType::boolean : type};
}

}  // namespace

Tensor map(const Context& context, Loop loop, std::initializer_list<Mapped> operands,
           DType result) {
  Shape shape = operands.begin()->tensor.shape();
  Ints joint;
  for (const Mapped& operand : operands) {
    if (same(shape, operand.tensor.shape())) continue;
    joint = broadcast(shape, operand.tensor.shape());
    shape = joint;
  }
  Tensor out = context.allocate(result, shape);
  Feed feeds[max_mapped_operands];
  for (size_t i = 0; i < operands.size(); ++i) feeds[i].start(operands.begin()[i], out);

  BlockBuffer wide;
  const std::byte* blocks[max_mapped_operands] = {};
  const int64_t width = width_of(result);
  for (int64_t first = 0; first < out.size(); first += block_size) {
    const int64_t count = std::min(block_size, out.size() - first);
    for (size_t i = 0; i < operands.size(); ++i) blocks[i] = feeds[i].block(first, count);
    std::byte* to = out.writable() + first * width;
    loop.run(blocks, loop.result == result ? to : wide.bytes, count);
    if (loop.result != result) convert(loop.result, wide.bytes, result, to, count);
  }
  return out;
}

Tensor Elementwise::operator()(const Context& context, const Tensor& x) const {
  const Choice choice = choose(*this, x.dtype());
  return map(context, choice.loop, {{x, choice.as}}, choice.result);
}

Tensor Elementwise::operator()(const Context& context, const Tensor& a, const Tensor& b) const {
  require(a.dtype() == b.dtype());
  const Choice choice = choose(*this, a.dtype());
  return map(context, choice.loop, {{a, choice.as}, {b, choice.as}}, choice.result);
}

}  // namespace graft::onnx::kernels
