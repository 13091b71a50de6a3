// Every kernel on operands and attributes that make no sense. Under the sanitizers this finds
// overflows and stray reads; elsewhere it checks the limit and that nothing is thrown.
#include <array>
#include <cmath>
#include <limits>
#include <random>

#include "calls.hpp"
#include "onnx/ops/family.hpp"

namespace graft::test {
namespace {

using enum DType;

class Nonsense {
 public:
  int below(int count) { return static_cast<int>(random_() % count); }

  std::int64_t number() {
    constexpr std::int64_t huge = std::numeric_limits<std::int64_t>::max();
    return below(12) == 0 ? pick(std::array{huge, -huge - 1, huge / 2, std::int64_t{1} << 32})
                          : pick(std::array{0, 0, 1, 1, 1, 2, 2, 3, -1, -2});
  }

  Tensor tensor(DType type, int rank) {
    Sizes shape(rank);
    for (std::int64_t& size : shape) size = pick(std::array{0, 1, 1, 1, 2, 2, 2, 2, 2, 3, 4});
    Tensor result = Tensor::allocate(type, shape);
    for (std::int64_t i = 0; i < result.size(); ++i) {
      below(50) == 0 ? result.set_real(i, below(2) == 0 ? NAN : HUGE_VAL)
                     : result.set_integer(i, number());
    }
    return result;
  }

  Tensors operands() {
    const DType type = pick(std::array{f32, f32, f32, f16, i64, i64, i32, u8, u64, boolean});
    const int rank = below(5);
    Tensors inputs{tensor(type, rank)};
    if (below(20) == 0) inputs[0] = Tensor::sequence(type, {inputs[0], tensor(type, rank)});
    for (int count = below(5); count > 0; --count) {
      const int kind = below(8);
      inputs.push_back(kind == 0  ? Tensor()
                       : kind < 4 ? tensor(i64, below(2))
                                  : tensor(kind == 4 ? i64 : type, kind == 5 ? below(2) : rank));
    }
    return inputs;
  }

  std::vector<Attribute> attributes() {
    std::vector<Attribute> all;
    for (const char* name : {"axis", "k", "to", "group", "blocksize", "batch_dims", "block_size",
                             "ceil_mode", "keepdims", "new_axis", "start", "antialias"}) {
      if (below(3) == 0) all.push_back({name, number()});
    }
    const int length = 1 + below(2);
    Sizes* list = lists_.data();
    for (const std::string_view name :
         {"kernel_shape", "pads", "strides", "dilations", "perm", "axes", "output_shape"}) {
      list->resize(name == "pads" ? 2 * length : length);
      for (std::int64_t& item : *list) item = number();
      if (below(3) == 0) all.push_back({name, std::span<const std::int64_t>(*list++)});
    }
    if (below(2) == 0)
      all.push_back(with("mode", pick(std::array{"reflect", "wrap", "linear", "cubic"})));
    if (below(4) == 0) all.push_back(with("auto_pad", "SAME_LOWER"));
    if (below(2) == 0) all.push_back(with("reduction", "mul"));
    all.push_back(
        with("equation", pick(std::array{"ij,jk", "...i->", "ii...->...i", "a,...", "->"})));
    return all;
  }

 private:
  template <class T, std::size_t N>
  T pick(const std::array<T, N>& choices) {
    return choices[below(N)];
  }

  std::mt19937 random_{7};
  std::array<Sizes, 7> lists_;
};

TEST_CASE("no call throws, and none makes more than it may") {
  Nonsense nonsense;
  int computed = 0, too_large = 0;
  for (const onnx::ops::Family& family : onnx::ops::families()) {
    for (const onnx::ops::Implementation& entry : *family.table) {
      if (entry.kernel == nullptr || !family.domain.empty()) continue;
      const std::string_view name = entry.names.substr(0, entry.names.find(' '));
      for (int trial = 0; trial < 400; ++trial) {
        Evaluator run;
        run.bytes = 1 << 14;
        run.folding = false;
        run.version = 9 + nonsense.below(16);
        run.result_count = nonsense.below(8) == 0 ? 2 : 1;
        const Tensors operands = nonsense.operands();
        for (const Tensor& result : run.results(name, operands, nonsense.attributes())) {
          ++computed;
          too_large += result.byte_size() > run.bytes;
        }
      }
    }
  }
  CHECK(computed > 5000);
  CHECK(too_large == 0);
}

}  // namespace
}  // namespace graft::test
