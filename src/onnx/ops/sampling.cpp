// Operators that read an image at places that another tensor gives, and the choice among boxes.
#include <algorithm>
#include <cmath>
#include <vector>

#include "onnx/ops/family.hpp"
#include "onnx/ops/support/convert.hpp"
#include "onnx/ops/support/interpolation.hpp"

namespace graft::onnx::ops {
namespace {

// A place in a plane of the image, and its share in a sample.
struct Tap {
  int64_t place;
  double weight;
};
using Blend = boost::container::small_vector<Tap, 16>;

// The taps of one more axis, of this size, within each of those before.
Blend crossed(const Blend& outer, const Blend& inner, int64_t size) {
  Blend both;
  for (const Tap a : outer) {
    for (const Tap b : inner) both.push_back({a.place * size + b.place, a.weight * b.weight});
  }
  return both;
}

class GridAxis {
 public:
  explicit GridAxis(const Evaluation& call)
      : mode_(call.text("mode", "linear")),
        padding_(call.text("padding_mode", "zeros")),
        aligns_corners_(call.flag("align_corners")),
        precision_(wide_type(call.real_input(1).dtype())) {
    if (mode_.starts_with("bi")) mode_.remove_prefix(2);  // Their names before opset 20.
    require(mode_ == "nearest" || mode_ == "linear" || mode_ == "cubic");
    require(padding_ == "zeros" || padding_ == "border" || padding_ == "reflection");
  }

  int64_t reach() const { return mode_ == "nearest" ? 1 : mode_ == "linear" ? 2 : 4; }

  // `coordinate` runs from -1 to 1 across the image.
  Blend taps(double coordinate, int64_t size) const {
    // Rounding as a runtime does puts a tie on the same side.
    const auto rounded = [this](double x) { return round_to(precision_, x); };
    const auto length = static_cast<double>(size);
    const double shifted = rounded(coordinate + 1);
    const double at =
        rounded(aligns_corners_ ? shifted / 2 * (length - 1) : (rounded(shifted * length) - 1) / 2);
    const int64_t count = reach();
    const int64_t first =
        count == 1 ? whole(std::nearbyint(at)) : whole(std::floor(at)) + 1 - count / 2;
    Blend blend;
    for (int64_t i = first; i < first + count; ++i) {
      const double distance = std::abs(at - static_cast<double>(i));
      const double weight = count == 1 ? 1 : count == 2 ? 1 - distance : cubic_weight(distance);
      if (const int64_t place = inside(i, size); place >= 0) blend.push_back({place, weight});
    }
    return blend;
  }

 private:
  // Where the padding reads; -1 for a zero.
  int64_t inside(int64_t place, int64_t size) const {
    if (place >= 0 && place < size) return place;
    if (padding_ == "zeros") return -1;
    if (padding_ == "border" || size == 1) return place < 0 ? 0 : size - 1;
    const int64_t period = aligns_corners_ ? 2 * (size - 1) : 2 * size;
    const int64_t phase = (place % period + period) % period;
    return phase < size ? phase : period - phase - (aligns_corners_ ? 0 : 1);
  }

  std::string_view mode_, padding_;
  bool aligns_corners_;
  DType precision_;
};

void infer_grid_sample(Inference& call) {
  const DimList grid = call.shape(1);
  if (grid.size() < 2) return call.set(0, call.dtype(0));
  Sizes sizes{call.size(0, 0), call.size(0, 1)};
  sizes.insert(sizes.end(), grid.begin() + 1, grid.end() - 1);
  call.set(0, call.dtype(0), sizes);
}

Tensor grid_sample(const Evaluation& call) {
  const Tensor& x = call.real_input(0);
  const Tensor& grid = call.real_input(1);
  const int64_t rank = x.rank() - 2;
  require(rank > 0 && grid.rank() == x.rank() && grid.shape().back() == rank &&
          grid.shape()[0] == x.shape()[0]);
  Tensor result = zero_sums(call, x.dtype(), call.result_shape());
  const int64_t channels = x.shape()[1], area = product(x.shape().subspan(2));
  const int64_t points = product(grid.shape().subspan(1, rank));
  const GridAxis along(call);
  require(area > 0);
  call.spend(times(plus(result.size(), grid.size()), product(Ints(rank, along.reach()))));
  const Reals image(x), coordinates(grid);
  for (int64_t point = 0; point < x.shape()[0] * points; ++point) {
    Blend blend{{0, 1}};
    for (int64_t axis = 0; axis < rank; ++axis) {
      // A point lists its coordinates from the last axis to the first.
      const int64_t size = x.shape()[2 + axis];
      blend = crossed(blend, along.taps(coordinates[(point + 1) * rank - 1 - axis], size), size);
    }
    for (int64_t plane = point / points * channels, end = plane + channels; plane < end; ++plane) {
      double& sum = result.writable<double>()[plane * points + point % points];
      for (const Tap tap : blend) sum += tap.weight * image[plane * area + tap.place];
    }
  }
  return converted(result, x.dtype());
}

void infer_affine_grid(Inference& call) {
  std::optional<Sizes> sizes = call.items(1);
  if (!sizes || sizes->size() < 3) return call.set(0, call.dtype(0));
  sizes->erase(sizes->begin() + 1);
  sizes->emplace_back(std::ssize(*sizes) - 1);
  call.set(0, call.dtype(0), *sizes);
}

void infer_roi_align(Inference& call) {
  call.expect_rank(0, 4);
  call.expect_rank(1, 2);
  call.set(0, call.dtype(0),
           Sizes{call.size(1, 0), call.size(0, 1), call.integer("output_height", 1),
                 call.integer("output_width", 1)});
}

// The samples in each bin along one side of a region. One that is far outside the image has no
// taps.
std::vector<std::vector<Blend>> bin_samples(const Evaluation& call, double from, double to,
                                            int64_t bins, int64_t size) {
  const bool is_centred = call.text("coordinate_transformation_mode",
                                    call.is_before(16) ? "" : "half_pixel") == "half_pixel";
  const double scale = call.real("spatial_scale", 1), start = from * scale - (is_centred ? 0.5 : 0);
  const double length = is_centred ? (to - from) * scale : std::max((to - from) * scale, 1.0);
  const double step = length / static_cast<double>(bins), last = static_cast<double>(size - 1);
  int64_t count = call.integer("sampling_ratio", 0);
  if (count <= 0) count = std::max<int64_t>(whole(std::ceil(round_to(DType::f32, step))), 0);
  call.reserve(times(times(bins, count), sizeof(Blend)));
  std::vector<std::vector<Blend>> samples(bins, std::vector<Blend>(count));
  for (int64_t i = 0; i < bins * count; ++i) {
    double at = start + (static_cast<double>(i) + 0.5) * step / static_cast<double>(count);
    if (at < -1 || at > last + 1) continue;
    at = std::clamp(at, 0.0, last);
    const int64_t low = whole(at);
    const double fraction = at - static_cast<double>(low);
    samples[i / count][i % count] = {{low, 1 - fraction}, {std::min(low + 1, size - 1), fraction}};
  }
  return samples;
}

Tensor roi_align(const Evaluation& call) {
  const Tensor& x = call.real_input(0);
  const Ints shape = call.result_shape(), items = call.list(2);
  require(call.input(1).shape()[1] == 4 && std::ssize(items) == shape[0] && x.size() > 0 &&
          shape[2] > 0 && shape[3] > 0);
  Tensor result = zero_sums(call, x.dtype(), shape);
  const bool takes_max = call.text("mode", "avg") == "max";
  const int64_t channels = shape[1], height = x.shape()[2], width = x.shape()[3],
                bins = shape[2] * shape[3];
  const Reals image(x), boxes(call.real_input(1));
  for (int64_t box = 0; box < shape[0]; ++box) {
    require(items[box] >= 0 && items[box] < x.shape()[0]);
    const auto rows = bin_samples(call, boxes[4 * box + 1], boxes[4 * box + 3], shape[2], height);
    const auto columns = bin_samples(call, boxes[4 * box], boxes[4 * box + 2], shape[3], width);
    const int64_t samples = times(std::ssize(rows[0]), std::ssize(columns[0]));
    call.spend(times(times(samples, 4), bins * channels));
    for (int64_t bin = 0; bin < bins && samples > 0; ++bin) {
      std::vector<Tap> taps;
      bool has_zero = false;
      for (const Blend& row : rows[bin / shape[3]]) {
        for (const Blend& column : columns[bin % shape[3]]) {
          const Blend corners = crossed(row, column, width);
          taps.insert(taps.end(), corners.begin(), corners.end());
          has_zero |= corners.empty();
        }
      }
      for (int64_t c = 0; c < channels; ++c) {
        // As ONNX defines it, the maximum is that of the weighted corners.
        double sum = 0, most = has_zero ? 0 : -HUGE_VAL;
        for (const Tap tap : taps) {
          const double term =
              tap.weight * image[(items[box] * channels + c) * height * width + tap.place];
          sum += term;
          most = std::max(most, term);
        }
        result.writable<double>()[(box * channels + c) * bins + bin] =
            takes_max ? most : sum / static_cast<double>(samples);
      }
    }
  }
  return converted(result, x.dtype());
}

void infer_max_roi_pool(Inference& call) {
  const Shape pooled = call.integers("pooled_shape");
  if (pooled.size() != 2) return call.set(0, call.dtype(0), Sizes(4));
  call.set(0, call.dtype(0), Sizes{call.size(1, 0), call.size(0, 1), pooled[0], pooled[1]});
}

struct Box {
  Box(const Reals& boxes, int64_t index, bool is_centred) {
    for (int axis = 0; axis < 2; ++axis) {
      const double a = boxes[4 * index + axis], b = boxes[4 * index + axis + 2];
      low[axis] = is_centred ? a - b / 2 : std::min(a, b);
      high[axis] = is_centred ? a + b / 2 : std::max(a, b);
    }
  }
  double area() const { return (high[0] - low[0]) * (high[1] - low[1]); }

  // The intersection over the union.
  double overlap(const Box& other) const {
    double common = 1;
    for (int axis = 0; axis < 2; ++axis)
      common *= std::max(
          std::min(high[axis], other.high[axis]) - std::max(low[axis], other.low[axis]), 0.0);
    return common > 0 ? common / (area() + other.area() - common) : 0;
  }

  double low[2], high[2];
};

Tensor non_max_suppression(const Evaluation& call) {
  const Tensor& given = call.real_input(1);
  require(given.rank() == 3 &&
          same(call.input(0).shape(), Ints{given.shape()[0], given.shape()[2], 4}));
  const auto threshold = [&](size_t index, double fallback) {
    require(!call.has(index) || call.real_input(index).size() == 1);
    return call.has(index) ? call.input(index).real(0) : fallback;
  };
  const int64_t classes = given.shape()[1], count = given.shape()[2],
                most = call.has(2) ? call.scalar(2) : 0;
  const double most_overlap = threshold(3, 0), least_score = threshold(4, -HUGE_VAL);
  require(most_overlap >= 0 && most_overlap <= 1);
  const bool is_centred = call.flag("center_point_box");
  const Reals boxes(call.real_input(0)), scores(given);
  Ints selected;
  for (int64_t row = 0; row * count < given.size(); ++row) {
    std::vector<std::pair<double, int64_t>> ranked;
    for (int64_t i = 0; i < count; ++i) {
      const double score = scores[row * count + i];
      require(!std::isnan(score));
      if (!call.has(4) || score > least_score) ranked.emplace_back(-score, i);
    }
    std::sort(ranked.begin(), ranked.end());
    std::vector<Box> kept;
    for (auto next = ranked.begin(); next != ranked.end() && std::ssize(kept) < most; ++next) {
      constexpr int64_t steps_per_pair = 16;
      call.spend(std::ssize(kept) * steps_per_pair);
      const Box box(boxes, row / classes * count + next->second, is_centred);
      const auto hides = [&](const Box& other) {
        return round_to(given.dtype(), box.overlap(other)) > most_overlap;
      };
      if (std::any_of(kept.begin(), kept.end(), hides)) continue;
      kept.push_back(box);
      selected.append(Ints{row / classes, row % classes, next->second});
    }
  }
  call.reserve(selected.size() * sizeof(int64_t));
  return Tensor::integers(selected).reshaped(Ints{std::ssize(selected) / 3, 3});
}

constexpr Implementation table[] = {
    {"GridSample", infer_grid_sample, grid_sample},
    {"AffineGrid", infer_affine_grid},
    {"RoiAlign", infer_roi_align, roi_align},
    {"MaxRoiPool", infer_max_roi_pool},
    {"NonMaxSuppression",
     [](Inference& call) {
       call.set(0, DType::i64, Sizes{Dim(), 3});
     },
     non_max_suppression},
};

}  // namespace

constexpr Table sampling_ops = table;

}  // namespace graft::onnx::ops
