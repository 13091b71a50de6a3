// RNN, GRU and LSTM.
#include <algorithm>
#include <cmath>
#include <vector>

#include "onnx/ops/family.hpp"
#include "onnx/ops/support/convert.hpp"
#include "onnx/ops/support/matrix.hpp"
#include "onnx/ops/support/strided.hpp"

namespace graft::onnx::ops {
namespace {

// Each has the number of its gates.
enum Cell : std::uint8_t { rnn = 1, gru = 3, lstm = 4 };

bool is_batch_first(const CallView& call) { return call.integer("layout", 0) != 0; }
std::string_view direction(const CallView& call) { return call.text("direction", "forward"); }

void infer_recurrent(Inference& call) {
  const bool batch_first = is_batch_first(call);
  const Dim steps = call.size(0, batch_first ? 1 : 0), batch = call.size(0, batch_first ? 0 : 1);
  const Dim directions = direction(call) == "bidirectional" ? 2 : 1;
  const Dim hidden =
      call.size(2, 2).is_fixed() ? call.size(2, 2) : call.size_attribute("hidden_size");
  for (const size_t operand : {0, 1, 2}) call.expect_rank(operand, 3);
  call.expect_same(call.size(0, 2), call.size(1, 2),
                   "its input has {} features, and its weights take {}");
  call.expect_same(call.size_attribute("hidden_size"), hidden,
                   "hidden_size is {}, and its weights have {}");
  for (const size_t state : {5, 6})
    call.expect_same(batch, call.size(state, batch_first ? 0 : 1),
                     "its input has a batch of {}, and its state of {}");
  call.set(0, call.dtype(0),
           batch_first ? Sizes{batch, steps, directions, hidden}
                       : Sizes{steps, directions, batch, hidden});
  const Sizes state =
      batch_first ? Sizes{batch, directions, hidden} : Sizes{directions, batch, hidden};
  call.set(1, call.dtype(0), state);
  call.set(2, call.dtype(0), state);
}

struct Activation {
  double operator()(double x) const { return function(x, alpha, beta); }

  std::string_view name;
  double (*function)(double x, double alpha, double beta);
  int parameter_count = 0;
  double alpha = NAN, beta = NAN;  // NaN where runtimes have no common default.
};

constexpr Activation known_activations[] = {
    {"Sigmoid", [](double x, double, double) { return 1 / (1 + std::exp(-x)); }},
    {"Tanh", [](double x, double, double) { return std::tanh(x); }},
    {"Relu", [](double x, double, double) { return x < 0 ? 0 : x; }},
    {"Softsign", [](double x, double, double) { return x / (1 + std::abs(x)); }},
    {"Softplus", [](double x, double,
                    double) { return std::max(x, 0.0) + std::log1p(std::exp(-std::abs(x))); }},
    {"LeakyRelu", [](double x, double a, double) { return x < 0 ? a * x : x; }, 1, 0.01},
    {"ThresholdedRelu", [](double x, double a, double) { return x > a ? x : 0; }, 1},
    {"Elu", [](double x, double a, double) { return x < 0 ? a * std::expm1(x) : x; }, 1, 1},
    {"Affine", [](double x, double a, double b) { return a * x + b; }, 2},
    {"ScaledTanh", [](double x, double a, double b) { return a * std::tanh(b * x); }, 2},
    {"HardSigmoid", [](double x, double a, double b) { return std::clamp(a * x + b, 0.0, 1.0); }, 2,
     0.2, 0.5},
};

// Those of each direction in turn. Each takes the next alpha and beta if it needs them.
std::vector<Activation> activations_of(const Evaluation& call, size_t per_direction,
                                       size_t directions) {
  const auto* names = call.find<std::span<const std::string_view>>("activations");
  require(names == nullptr || names->size() >= per_direction * directions);
  const auto take = [&](std::string_view attribute, size_t& used, double& parameter) {
    const auto* given = call.find<std::span<const double>>(attribute);
    if (given != nullptr && used < given->size()) parameter = (*given)[used++];
    require(!std::isnan(parameter));
  };
  std::vector<Activation> all;
  for (size_t i = 0, alphas = 0, betas = 0; i < per_direction * directions; ++i) {
    const bool is_gate = per_direction > 1 && i % per_direction == 0;
    const std::string_view name = names != nullptr ? (*names)[i] : is_gate ? "Sigmoid" : "Tanh";
    const auto* found = std::find_if(std::begin(known_activations), std::end(known_activations),
                                     [&](const Activation& known) { return known.name == name; });
    require(found != std::end(known_activations));
    Activation& activation = all.emplace_back(*found);
    if (activation.parameter_count > 0) take("activation_alpha", alphas, activation.alpha);
    if (activation.parameter_count > 1) take("activation_beta", betas, activation.beta);
  }
  return all;
}

// One direction of a layer, in f64. Its tensors have the batch after the steps or directions.
class Recurrence {
 public:
  Recurrence(const Evaluation& call, Cell cell, const Tensor& x, int64_t directions, int64_t side)
      : call_(call),
        cell_(cell),
        directions_(directions),
        side_(side),
        batch_(x.shape()[1]),
        size_(call.input(2).shape()[2]),
        width_(times(cell, size_)),
        limit_(call.real("clip", HUGE_VAL)),
        couples_gates_(call.flag("input_forget")),
        resets_last_(call.flag("linear_before_reset")),
        recurrent_(moved_axis(operand(2, Ints{width_, size_}), 0, 1)),
        bias_(operand(3, Ints{2 * width_})),
        peepholes_(operand(7, Ints{3 * size_})),
        from_input_(matrix_product(
            call, x, moved_axis(operand(1, Ints{width_, x.shape()[2]}), 0, 1), DType::u8)),
        gates_(batch_ * width_),
        reset_state_(size_) {
    const size_t count = cell == lstm ? 3 : cell == gru ? 2 : 1;
    const std::vector<Activation> all = activations_of(call, count, directions);
    activations_.assign(all.begin() + side * std::ssize(all) / directions, all.end());
    call.spend(times(times(x.shape()[0], batch_), times(width_, size_ + 1)));
  }

  // Copies the first state from operand 5 or 6.
  void start(size_t index, double* state) const {
    const Tensor first = operand(index, Ints{batch_, size_}, is_batch_first(call_) ? 1 : 0);
    std::copy_n(first.data(), first.byte_size(), reinterpret_cast<std::byte*>(state));
  }

  // Updates the states `h` and `c`, and writes each `h` to `y`, which has all directions.
  void run(Shape lengths, bool is_reversed, double* h, double* c, double* y) {
    const int64_t steps = batch_ == 0 ? 0 : *std::max_element(lengths.begin(), lengths.end());
    // GRU's last gate may take the state only after it is reset.
    const int64_t early = cell_ == gru && !resets_last_ ? 2 * size_ : width_;
    for (int64_t step = 0; step < steps; ++step) {
      for (int64_t i = 0; i < batch_ * width_; ++i) gates_[i] = bias_[width_ + i % width_];
      add_product({h, batch_, size_}, weights().part(0, 0, size_, early), gates_.data(), width_);
      for (int64_t item = 0; item < batch_; ++item) {
        if (step >= lengths[item]) continue;
        const int64_t time = is_reversed ? lengths[item] - 1 - step : step;
        advance((time * batch_ + item) * width_, gates_.data() + item * width_, h + item * size_,
                c + item * size_);
        std::copy_n(h + item * size_, size_,
                    y + ((time * directions_ + side_) * batch_ + item) * size_);
      }
    }
  }

 private:
  // This direction's part of an operand that has the directions on `axis`. Zeros if it is absent.
  Tensor operand(size_t index, const Ints& shape, int64_t axis = 0) const {
    if (!call_.has(index)) return zero_sums(call_, DType::u8, shape);
    const Tensor& given = call_.input(index, call_.input(0).dtype());
    Ints whole = shape;
    whole.insert(whole.nth(axis), directions_);
    require(same(given.shape(), whole));
    return converted(narrowed(given, axis, side_, 1), DType::f64).reshaped(shape);
  }
  Matrix weights() const { return {recurrent_, 0, size_, width_}; }

  // One step of one item. `from_state` has the product of `h` with the recurrent weights.
  void advance(int64_t row, double* from_state, double* h, double* c) {
    const auto gate = [&](int64_t number, int64_t i, int activation, double more) {
      const int64_t at = number * size_ + i;
      return activations_[activation](
          std::clamp(from_input_[row + at] + bias_[at] + more, -limit_, limit_));
    };
    const auto plain_gate = [&](int64_t number, int64_t i, int activation = 0, double more = 0) {
      return gate(number, i, activation, from_state[number * size_ + i] + more);
    };
    if (cell_ == gru && !resets_last_) {
      for (int64_t i = 0; i < size_; ++i) reset_state_[i] = plain_gate(1, i) * h[i];
      add_product({reset_state_.data(), 1, size_}, weights().part(0, 2 * size_, size_, size_),
                  from_state + 2 * size_, width_);
    }
    for (int64_t i = 0; i < size_; ++i) {
      if (cell_ == rnn) {
        h[i] = plain_gate(0, i);
      } else if (cell_ == gru) {
        const double update = plain_gate(0, i), reset = resets_last_ ? plain_gate(1, i) : 1;
        h[i] = (1 - update) * gate(2, i, 1, reset * from_state[2 * size_ + i]) + update * h[i];
      } else {
        const auto peep = [&](int64_t number) {
          return call_.has(7) ? peepholes_[number * size_ + i] * c[i] : 0;
        };
        const double input = plain_gate(0, i, 0, peep(0));
        const double forget = couples_gates_ ? 1 - input : plain_gate(2, i, 0, peep(2));
        c[i] = forget * c[i] + input * plain_gate(3, i, 1);
        h[i] = plain_gate(1, i, 0, peep(1)) * activations_[2](c[i]);
      }
    }
  }

  const Evaluation& call_;
  Cell cell_;
  int64_t directions_, side_, batch_, size_, width_;
  double limit_;
  bool couples_gates_, resets_last_;
  Tensor recurrent_;
  Reals bias_, peepholes_, from_input_;
  std::vector<Activation> activations_;
  std::vector<double> gates_, reset_state_;
};

template <Cell cell>
Tensor recurrent(const Evaluation& call) {
  const bool batch_first = is_batch_first(call);
  const int64_t size = call.result_shape().back(),
                directions = direction(call) == "bidirectional" ? 2 : 1;
  require(directions == 2 || direction(call) == "forward" || direction(call) == "reverse");
  require(call.real("clip", 1) > 0);
  const Tensor x = moved_axis(call.real_input(0), batch_first ? 1 : 0, 0);
  const int64_t steps = x.shape()[0], batch = x.shape()[1];
  const Ints lengths = call.has(4) ? call.list(4) : Ints(batch, steps);
  require(std::ssize(lengths) == batch);
  // Without a step, runtimes differ on whether the last state is the first or zeros.
  for (const int64_t length : lengths) require(length > 0 && length <= steps);

  Tensor y = zero_sums(call, x.dtype(), Ints{steps, directions, batch, size});
  Tensor h = zero_sums(call, x.dtype(), Ints{directions, batch, size});
  Tensor c = zero_sums(call, x.dtype(), h.shape());
  for (int64_t side = 0; side < directions; ++side) {
    Recurrence layer(call, cell, x, directions, side);
    double *hidden = h.writable<double>() + side * batch * size,
           *memory = c.writable<double>() + side * batch * size;
    layer.start(5, hidden);
    layer.start(6, memory);
    layer.run(lengths, side == 1 || direction(call) == "reverse", hidden, memory,
              y.writable<double>());
  }
  const auto finished = [&](const Tensor& sums) {
    return converted(batch_first ? moved_axis(sums, sums.rank() - 2, 0) : sums, x.dtype());
  };
  call.set_result(1, finished(h));
  call.set_result(2, finished(c));
  return finished(y);
}

constexpr Implementation table[] = {
    {"RNN", infer_recurrent, recurrent<rnn>, 7},
    {"GRU", infer_recurrent, recurrent<gru>, 7},
    {"LSTM", infer_recurrent, recurrent<lstm>, 7},
};

}  // namespace

constexpr Table recurrent_ops = table;

}  // namespace graft::onnx::ops
