// Einsum, as a chain of matrix products.
#include <algorithm>
#include <vector>

#include "onnx/ops/family.hpp"
#include "onnx/ops/support/convert.hpp"
#include "onnx/ops/support/matrix.hpp"
#include "onnx/ops/support/strided.hpp"

namespace graft::onnx::ops {
namespace {

// Labels are numbers. A letter's is its code; the axes of "..." follow, counted from the last.
constexpr int64_t first_unnamed = 128;

bool contains(const Ints& labels, int64_t label) {
  return std::find(labels.begin(), labels.end(), label) != labels.end();
}

class Equation {
 public:
  explicit Equation(const Inference& call) : call_(call) {
    const std::string_view text = call.text("equation", "");
    const size_t arrow = text.find("->");
    std::string_view terms = text.substr(0, arrow);
    for (size_t i = 0; i < call.operand_count() && is_known; ++i) {
      const size_t comma = terms.find(',');
      if ((comma == terms.npos) != (i + 1 == call.operand_count()))
        reject("its equation has a term too many or too few");
      add_input(terms.substr(0, comma), call.shape(i));
      terms.remove_prefix(comma + 1);
    }
    const bool is_implicit = arrow == text.npos;
    output =
        labels_of(is_implicit ? "..." : text.substr(arrow + 2), std::ssize(sizes) - first_unnamed);
    for (int64_t label = 0; is_implicit && label < first_unnamed; ++label) {
      if (counts_[label] == 1) output.push_back(label);
    }
    for (const int64_t label : output) {
      if (counts_[label] == 0 || std::count(output.begin(), output.end(), label) > 1)
        reject("a letter of its result is repeated, or is in no input");
    }
  }

  bool is_known = true;
  std::vector<Ints> inputs;
  Ints output;
  std::vector<Dim> sizes = std::vector<Dim>(first_unnamed, 1);  // By label.

 private:
  void reject(std::string_view reason) {
    if (is_known) call_.reject(reason);
    is_known = false;
  }

  Ints labels_of(std::string_view term, int64_t unnamed_count) {
    Ints labels;
    for (bool has_ellipsis = false; !term.empty(); term.remove_prefix(1)) {
      const char letter = term.front();
      if (term.starts_with("...") && !has_ellipsis) {
        has_ellipsis = true;
        for (int64_t i = unnamed_count; i-- > 0;) labels.push_back(first_unnamed + i);
        term.remove_prefix(2);
      } else if ((letter >= 'a' && letter <= 'z') || (letter >= 'A' && letter <= 'Z')) {
        labels.push_back(letter);
      } else if (letter != ' ') {
        reject("its equation is malformed");
      }
    }
    return labels;
  }

  void add_input(std::string_view term, DimList shape) {
    is_known &= static_cast<bool>(shape);
    const int64_t unnamed = std::ssize(shape) - std::ssize(labels_of(term, 0));
    const Ints& labels = inputs.emplace_back(labels_of(term, unnamed));
    if (labels.size() != shape.size())
      return reject("a term of its equation does not have its input's rank");
    sizes.resize(std::max<int64_t>(std::ssize(sizes), first_unnamed + unnamed), 1);
    counts_.resize(sizes.size(), 0);
    for (size_t axis = 0; axis < shape.size(); ++axis) {
      sizes[labels[axis]] = call_.broadcast(sizes[labels[axis]], shape[axis]);
      ++counts_[labels[axis]];
    }
  }

  const Inference& call_;
  Ints counts_ = Ints(first_unnamed, 0);  // By label.
};

void infer_einsum(Inference& call) {
  const Equation equation(call);
  Sizes sizes;
  for (const int64_t label : equation.output) sizes.push_back(equation.sizes[label]);
  call.set(0, call.dtype(0), equation.is_known ? call.list(sizes) : DimList());
}

// NOLINTNEXTLINE(bugprone-exception-escape): moving a small_vector never allocates
struct Term {
  Tensor tensor;
  Ints labels;
};

class Contraction {
 public:
  explicit Contraction(const Evaluation& call) : call_(call), equation_(call.inference()) {
    require(equation_.is_known && !equation_.inputs.empty());
  }

  Tensor run() const {
    const DType type = call_.input(0).dtype();
    call_.reserve(type, sizes_of(equation_.output));
    const size_t count = equation_.inputs.size();
    Term result{call_.input(0), equation_.inputs[0]};
    if (count == 1) result = contracted(result, {scalar_of(type, 1), {}}, equation_.output);
    for (size_t i = 1; i < count; ++i) {
      Ints needed = equation_.output;
      for (size_t later = i + 1; later < count; ++later) needed.append(equation_.inputs[later]);
      result = contracted(result, {call_.input(i, type), equation_.inputs[i]}, needed);
    }
    return converted(arranged(result, equation_.output), type);
  }

 private:
  Ints sizes_of(const Ints& labels) const {
    Ints sizes;
    for (const int64_t label : labels) sizes.push_back(fixed(equation_.sizes[label]));
    return sizes;
  }

  // Takes the diagonal of a label that the term has twice, and repeats it along one that it lacks.
  Tensor arranged(const Term& term, const Ints& labels) const {
    const Ints own_strides = broadcast_strides(term.tensor.shape(), term.tensor.shape());
    Ints strides(labels.size(), 0);
    for (size_t axis = 0; axis < term.labels.size(); ++axis)
      strides[std::find(labels.begin(), labels.end(), term.labels[axis]) - labels.begin()] +=
          own_strides[axis];
    call_.reserve(call_.input(0).dtype(), sizes_of(labels));
    return strided(term.tensor, sizes_of(labels), strides);
  }

  // Multiplies two terms, and sums over each label that is not needed.
  Term contracted(const Term& a, const Term& b, const Ints& needed) const {
    Ints batch, rows, summed, columns;
    for (int64_t label = 0; label < std::ssize(equation_.sizes); ++label) {
      const bool in_a = contains(a.labels, label), in_b = contains(b.labels, label);
      if (!in_a && !in_b) continue;
      (!contains(needed, label) ? summed : !in_b ? rows : !in_a ? columns : batch).push_back(label);
    }
    const auto matrices = [&](const Term& term, const Ints& down, const Ints& across) {
      return arranged(term, Ints(batch).append(down).append(across))
          .reshaped(
              Ints{product(sizes_of(batch)), product(sizes_of(down)), product(sizes_of(across))});
    };
    const Tensor sums = matrix_product(call_, matrices(a, rows, summed),
                                       matrices(b, summed, columns), b.tensor.dtype());
    batch.append(rows).append(columns);
    return {sums.reshaped(sizes_of(batch)), batch};
  }

  const Evaluation& call_;
  Equation equation_;
};

Tensor einsum(const Evaluation& call) { return Contraction(call).run(); }

constexpr Implementation table[] = {{"Einsum", infer_einsum, einsum}};

}  // namespace

constexpr Table einsum_ops = table;

}  // namespace graft::onnx::ops
