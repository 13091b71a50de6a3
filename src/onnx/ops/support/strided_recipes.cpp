// The two copies that can be recipes: a strided view of one tensor, and tensors that are joined.
#include <algorithm>

#include "onnx/ops/support/recipes.hpp"
#include "onnx/ops/support/strided.hpp"

namespace graft::onnx::ops {
namespace {

bool is_row_major(Shape shape, Shape strides) {
  int64_t expected = 1;
  for (size_t axis = shape.size(); axis-- > 0;) {
    if (shape[axis] != 1 && strides[axis] != expected) return false;
    expected *= shape[axis];
  }
  return true;
}

// Its first axis, along which it has rows, is not of size 1 unless all are.
struct View {
  Tensor tensor;
  Ints shape, strides;
  int64_t offset = 0;
};

class ViewReader final : public RowReader {
 public:
  explicit ViewReader(const View& view) : ViewReader(view, width_of(view.tensor.dtype())) {}

  static Tensor transpose(const View& view) {
    return strided(view.tensor, Ints{view.shape[1], view.shape[0]},
                   Ints{view.strides[1], view.strides[0]}, view.offset);
  }

 private:
  // A transposition reads across its rows, and wastes most of each cache line unless it takes many.
  static constexpr int64_t bytes_across = 256;
  static constexpr int64_t step = 1 << 16;  // The elements that are taken from a recipe at once.

  ViewReader(const View& view, int64_t width)
      : RowReader(view.shape[0], product(Shape(view.shape).subspan(1)) * width,
                  view.strides[0] == 1 ? bytes_across / width : 1),
        view_(view),
        width_(width) {
    const StreamedSource* recipe = StreamedSource::of(view.tensor);
    if (recipe != nullptr && has_rows_in_order()) {
      in_order_.emplace(view.tensor);
    } else {
      whole_ = recipe != nullptr ? whole(*recipe) : view.tensor;
    }
  }

  // Whether each row lies within its own run of the operand, after that of the row before.
  bool has_rows_in_order() const {
    if (view_.strides[0] <= 0) return false;
    int64_t last = view_.offset % view_.strides[0];
    for (size_t axis = 1; axis < view_.shape.size(); ++axis) {
      if (view_.strides[axis] < 0) return false;
      last += (view_.shape[axis] - 1) * view_.strides[axis];
    }
    return last < view_.strides[0];
  }

  void make_rows(int64_t row, int64_t rows, std::byte* to) override {
    // Short rows may lie far apart in an operand that is read in order.
    const int64_t most = in_order_ ? divide_up(step, view_.strides[0]) : rows;
    const int64_t row_bytes = product(Shape(view_.shape).subspan(1)) * width_;
    for (int64_t done = 0; done < rows; done += most)
      copy_rows(row + done, std::min(most, rows - done), to + done * row_bytes);
  }

  void copy_rows(int64_t row, int64_t rows, std::byte* to) {
    const int64_t stride = view_.strides[0], first = view_.offset + row * stride;
    const std::byte* from = nullptr;
    if (in_order_) {
      const int64_t start = first - first % stride;
      for (; passed_ < start; passed_ += step)
        in_order_->next(std::min(step, start - passed_) * width_);
      passed_ = std::min(start + rows * stride, view_.tensor.size());
      from = in_order_->next((passed_ - start) * width_) + (first - start) * width_;
    } else {
      from = whole_.data() + first * width_;
    }
    Ints shape = view_.shape;
    shape[0] = rows;
    StridedReader(from, width_, shape, view_.strides).read_all(to);
  }

  const View& view_;
  int64_t width_;
  Tensor whole_;
  std::optional<TensorReader> in_order_;
  int64_t passed_ = 0;  // The elements that in_order_ has read.
};

// NOLINTNEXTLINE(bugprone-exception-escape): moving a small_vector never allocates
struct Join {
  boost::container::small_vector<Tensor, 8> parts;
  int64_t rows = 1;  // Each part adds its share to each row.
};

class JoinReader final : public Reader {
 public:
  explicit JoinReader(const Join& join) {
    parts_.reserve(join.parts.size());
    for (const Tensor& part : join.parts)
      parts_.push_back({TensorReader(part), part.byte_size() / join.rows});
  }

  void read(std::byte* to, size_t bytes) override {
    while (bytes > 0) {
      Part& part = parts_[current_];
      const size_t count = std::min(bytes, part.share - used_);
      part.reader.read(to, count);
      to += count;
      bytes -= count;
      if ((used_ += count) < part.share) continue;
      used_ = 0;
      if (++current_ == parts_.size()) current_ = 0;
    }
  }

 private:
  struct Part {
    TensorReader reader;
    size_t share;
  };
  std::vector<Part> parts_;
  size_t current_ = 0, used_ = 0;
};

}  // namespace

Tensor strided(const Tensor& tensor, Shape shape, Shape strides, int64_t offset) {
  const int64_t size = product(shape);
  if (size == tensor.size() && offset == 0 && is_row_major(shape, strides))
    return tensor.reshaped(shape);
  require(bit_width(tensor.dtype()) >= 8);
  if (const Recipe* own = Recipe::of(tensor); own != nullptr && own->transpose && offset == 0 &&
                                              same(shape, Ints{own->shape[1], own->shape[0]}) &&
                                              same(strides, Ints{1, own->shape[1]})) {
    return own->transpose();
  }
  // A few samples of a recipe leave it out of memory, but many must not each run all of it.
  constexpr int most_samples = 8;
  const StreamedSource* recipe =
      size > 0 && size < tensor.size() / 8 ? StreamedSource::of(tensor) : nullptr;
  if (recipe != nullptr && recipe->count_sample() > most_samples) tensor.data();
  const size_t units =
      std::find_if(shape.begin(), shape.end(), [](int64_t n) { return n != 1; }) - shape.begin();
  View view{tensor, Ints(shape.subspan(units)), Ints(strides.subspan(units)), offset};
  if (view.shape.empty()) view.shape = view.strides = {1};
  constexpr int transposing_cost = 3;
  return produce<ViewReader>(
      tensor.dtype(), shape, {&tensor, 1}, view, false,
      view.strides.back() > 1 && view.strides[0] == 1 ? transposing_cost : 1);
}

Tensor joined(const Evaluation& call, std::span<const Tensor> parts, int64_t axis, bool is_new) {
  require(!parts.empty());
  const Tensor& first = parts[0];
  axis = wrapped(axis, first.rank() + (is_new ? 1 : 0));
  Ints shape(first.shape());
  int64_t length = 0;
  for (const Tensor& part : parts) {
    require(!part.is_sequence() && part.dtype() == first.dtype() && part.rank() == first.rank());
    if (!is_new) shape[axis] = part.shape()[axis];
    require(same(shape, part.shape()));
    length = plus(length, is_new ? 1 : shape[axis]);
  }
  if (is_new) shape.insert(shape.begin() + axis, 1);
  shape[axis] = length;
  if (parts.size() == 1) return first.reshaped(shape);

  require(bit_width(first.dtype()) >= 8);
  call.reserve(first.dtype(), shape);
  const Join join{{parts.begin(), parts.end()}, product(Shape(shape).first(axis))};
  return produce<JoinReader>(first.dtype(), shape, parts, join);
}

}  // namespace graft::onnx::ops
