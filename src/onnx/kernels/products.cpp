// Matrix and tensor products. Floats are summed in f64 and in a fixed order, so the bytes of a
// folded model do not depend on the processor.
#include <vector>

#include "onnx/kernels/map.hpp"
#include "onnx/kernels/strided.hpp"
#include "onnx/kernels/table.hpp"

namespace graft::onnx::kernels {
namespace {

// Wrapping sums of products have the same bits whether signed or not, so two types are enough.
template <class Visitor>
void with_product_type(DType type, Visitor visit) {
  require(is_number(type));
  is_real(type) ? visit(double{}) : visit(uint64_t{});
}

template <class T>
void add_product(Elements<T> a, Elements<T> b, T* __restrict to, int64_t rows, int64_t depth,
                 int64_t columns) {
  constexpr int64_t band = 32;  // This many rows of b stay in the cache for every row of a.
  for (int64_t first = 0; first < depth; first += band) {
    for (int64_t i = 0; i < rows; ++i) {
      for (int64_t k = first; k < std::min(first + band, depth); ++k) {
        const T factor = a[i * depth + k];
        for (int64_t j = 0; j < columns; ++j) to[i * columns + j] += factor * b[k * columns + j];
      }
    }
  }
}

// Of stacks of matrices, in their sum_type.
Tensor matrix_product(const Context& context, const Tensor& a, const Tensor& b) {
  require(a.dtype() == b.dtype() && a.rank() >= 2 && b.rank() >= 2);
  const Shape a_stack = a.shape().first(a.rank() - 2), b_stack = b.shape().first(b.rank() - 2);
  const int64_t rows = a.shape()[a_stack.size()], depth = a.shape().back(),
                columns = b.shape().back();
  require(b.shape()[b_stack.size()] == depth);
  const Ints stack = broadcast(a_stack, b_stack);
  Ints shape = stack;
  shape.append(Ints{rows, columns});
  context.reserve(a.dtype(), shape);
  context.spend(times(product(shape), depth));

  const DType wide = sum_type(a.dtype());
  const Tensor left = converted(a, wide), right = converted(b, wide);
  const Ints a_strides = broadcast_strides(a_stack, stack),
             b_strides = broadcast_strides(b_stack, stack);
  Tensor result = Tensor::allocate(wide, shape);
  std::memset(result.writable(), 0, result.byte_size());
  Ints index(stack.size(), 0);
  with_product_type(a.dtype(), [&]<class T>(T) {
    for (int64_t done = 0; done < result.size(); done += rows * columns) {
      add_product(Elements<T>(left.data() + dot(index, a_strides) * rows * depth * sizeof(T)),
                  Elements<T>(right.data() + dot(index, b_strides) * depth * columns * sizeof(T)),
                  result.writable<T>() + done, rows, depth, columns);
      advance(index, stack);
    }
  });
  return result;
}

Tensor mat_mul(const Context& context) {
  const Tensor& a = context.input(0);
  const Tensor& b = context.input(1);
  Tensor result = matrix_product(context, a.rank() == 1 ? a.reshaped(Ints{1, a.size()}) : a,
                                 b.rank() == 1 ? b.reshaped(Ints{b.size(), 1}) : b);
  if (a.rank() == 1) result = without_axis(result, result.rank() - 2);
  if (b.rank() == 1) result = without_axis(result, result.rank() - 1);
  return converted(result, a.dtype());
}

Tensor gemm(const Context& context) {
  const DType type = context.input(0).dtype();
  const auto matrix = [&](size_t index, std::string_view transposes) {
    const Tensor& given = context.input(index);
    require(given.rank() == 2);
    return context.flag(transposes) ? moved_axis(given, 0, 1) : given;
  };
  const auto scaled = [&](const Tensor& term, double factor) {
    if (factor == 1) return term;
    require(is_real(type));
    return multiply(context, term, scalar_of(DType::f64, factor));
  };
  Tensor result = scaled(matrix_product(context, matrix(0, "transA"), matrix(1, "transB")),
                         context.real("alpha", 1));
  if (const double beta = context.real("beta", 1); context.has(2) && beta != 0) {
    const Tensor bias = scaled(converted(context.input(2, type), result.dtype()), beta);
    result = add(context, result, expanded(bias, result.shape()));
  }
  return converted(result, type);
}

// Labels are numbers. A letter's is its code; the axes of "..." follow, counted from the last.
constexpr int64_t first_unnamed = 128;

Ints labels_of(std::string_view term, int64_t unnamed_count) {
  Ints labels;
  bool has_ellipsis = false;
  while (!term.empty()) {
    if (term.starts_with("...") && !has_ellipsis) {
      has_ellipsis = true;
      for (int64_t i = unnamed_count; i-- > 0;) labels.push_back(first_unnamed + i);
      term.remove_prefix(3);
      continue;
    }
    const char letter = term.front();
    require(letter == ' ' || (letter >= 'a' && letter <= 'z') || (letter >= 'A' && letter <= 'Z'));
    if (letter != ' ') labels.push_back(letter);
    term.remove_prefix(1);
  }
  return labels;
}

struct Equation {
  explicit Equation(const Context& context);

  std::vector<Ints> inputs;
  Ints output, summed;
  Ints sizes = Ints(first_unnamed, 1), counts = Ints(first_unnamed, 0);  // By label.

 private:
  void add_input(std::string_view term, Shape shape);
};

void Equation::add_input(std::string_view term, Shape shape) {
  const int64_t unnamed = std::ssize(shape) - std::ssize(labels_of(term, 0));
  const Ints& labels = inputs.emplace_back(labels_of(term, unnamed));
  require(labels.size() == shape.size());
  sizes.resize(std::max<int64_t>(std::ssize(sizes), first_unnamed + unnamed), 1);
  counts.resize(sizes.size(), 0);
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    sizes[labels[axis]] = broadcast(Ints{sizes[labels[axis]]}, shape.subspan(axis, 1))[0];
    ++counts[labels[axis]];
  }
}

Equation::Equation(const Context& context) {
  const std::string_view text = context.get<std::string_view>("equation");
  const size_t arrow = text.find("->");
  std::string_view terms = text.substr(0, arrow);
  for (size_t i = 0; i < context.input_count(); ++i) {
    const size_t comma = terms.find(',');
    require((comma == std::string_view::npos) == (i + 1 == context.input_count()));
    add_input(terms.substr(0, comma), context.input(i).shape());
    terms.remove_prefix(comma + 1);
  }
  const bool is_implicit = arrow == std::string_view::npos;
  output =
      labels_of(is_implicit ? "..." : text.substr(arrow + 2), std::ssize(sizes) - first_unnamed);
  for (int64_t label = 0; is_implicit && label < first_unnamed; ++label) {
    if (counts[label] == 1) output.push_back(label);
  }
  const Ints is_output = axis_flags(output, std::ssize(sizes));
  for (int64_t label = 0; label < std::ssize(sizes); ++label) {
    require(counts[label] > 0 || is_output[label] == 0);
    if (counts[label] > 0 && is_output[label] == 0) summed.push_back(label);
  }
}

Tensor einsum(const Context& context) {
  const DType type = context.input(0).dtype();
  const Equation equation(context);
  Ints labels = equation.output, sizes;
  for (const int64_t label : labels.append(equation.summed)) sizes.push_back(equation.sizes[label]);
  const Shape shape = Shape(sizes).first(equation.output.size());
  const int64_t term_count = product(Shape(sizes).subspan(shape.size()));
  context.reserve(type, shape);
  context.spend(times(product(sizes), std::ssize(equation.inputs) * std::ssize(sizes)));

  std::vector<std::pair<Tensor, Ints>> factors;
  for (const Ints& own_labels : equation.inputs) {
    const Tensor& x = context.input(factors.size(), type);
    const Ints own_strides = broadcast_strides(x.shape(), x.shape());
    Ints strides(labels.size(), 0);
    for (int axis = 0; axis < x.rank(); ++axis) {
      strides[std::find(labels.begin(), labels.end(), own_labels[axis]) - labels.begin()] +=
          own_strides[axis];
    }
    factors.emplace_back(converted(x, sum_type(type)), strides);
  }
  Tensor result = Tensor::allocate(sum_type(type), shape);
  Ints index(sizes.size(), 0);
  with_product_type(type, [&]<class T>(T) {
    for (int64_t i = 0; i < result.size(); ++i) {
      T sum = 0;
      for (int64_t n = 0; n < term_count; ++n, advance(index, sizes)) {
        T term = 1;
        for (const auto& [x, strides] : factors)
          term *= x.template elements<T>()[dot(index, strides)];
        sum += term;
      }
      result.writable<T>()[i] = sum;
    }
  });
  return converted(result, type);
}

constexpr Kernel all[] = {{"Einsum", einsum}, {"Gemm", gemm}, {"MatMul", mat_mul}};

}  // namespace

constexpr Table product_kernels = sorted(all);

}  // namespace graft::onnx::kernels
