#include "onnx/shapes/site.hpp"

namespace graft::onnx {
namespace {

/// No operator takes a list this long unless it is a constant, which has its elements anyway.
constexpr std::int64_t max_unknown_items = 64;

bool has_followed_elements(DType type) {
  // A Dim cannot hold the upper half of u64.
  return type == DType::i64 || type == DType::boolean ||
         (category(type) == Category::integer && is_arithmetic(type) && type != DType::u64);
}

/// The number of elements, if it is fixed and at most `most`.
std::optional<std::size_t> small_count(DimList shape, std::int64_t most) {
  if (!shape) return {};
  std::int64_t count = 1;
  for (const Dim size : shape) {
    if (!size.is_fixed() || size.fixed() < 0 || size.fixed() > most) return {};
    count *= size.fixed();
    if (count > most) return {};
  }
  return count;
}

}  // namespace

std::optional<std::size_t> front_axis(std::int64_t axis, std::size_t rank) {
  const auto count = static_cast<std::int64_t>(rank);
  if (axis < -count || axis >= count) return {};
  return axis < 0 ? axis + count : axis;
}

Dim size_at(DimList shape, std::int64_t axis) {
  const std::optional<std::size_t> place = front_axis(axis, shape.size());
  return place ? shape[*place] : Dim();
}

Dim element_at(const ValueType& type, const Numbers& index) {
  if (!type.elements || !type.shape || type.shape.size() > index.size() ||
      type.kind != ValueType::Kind::tensor || !has_followed_elements(type.dtype)) {
    return {};
  }
  std::uint64_t offset = 0;
  auto position = index.end() - static_cast<std::ptrdiff_t>(type.shape.size());
  for (const Dim size : type.shape) {
    const std::int64_t step = size == 1 ? 0 : *position;
    if (!size.is_fixed() || step < 0 || step >= size.fixed()) return {};
    offset = offset * static_cast<std::uint64_t>(size.fixed()) + static_cast<std::uint64_t>(step);
    ++position;
  }
  return offset < type.elements.size() ? type.elements[offset] : Dim();
}

ValueType tensor_type(DType dtype, DimList shape) {
  return {.kind = ValueType::Kind::tensor, .dtype = dtype, .shape = shape};
}

const Tensor* Site::constant(std::size_t operand) const {
  const Tensor* tensor = has(operand) ? call.operands[operand].tensor : nullptr;
  const bool is_usable =
      tensor != nullptr && !tensor->is_sequence() && is_arithmetic(tensor->dtype());
  return is_usable ? tensor : nullptr;
}

std::optional<Sizes> Site::items(std::size_t operand) const {
  const ValueType& given = type(operand);
  if (given.kind == ValueType::Kind::sequence) return {};
  if (has_followed_elements(given.dtype)) {
    if (given.elements) return sizes_of(given.elements);
    if (const Tensor* tensor = constant(operand); tensor != nullptr && tensor->rank() <= 1) {
      Sizes all;
      for (std::int64_t i = 0; i < tensor->size(); ++i) all.emplace_back(tensor->integer(i));
      return all;
    }
  }
  const std::optional<std::size_t> count = small_count(given.shape, max_unknown_items);
  return count ? std::optional(Sizes(*count)) : std::nullopt;
}

std::optional<Numbers> Site::numbers(std::size_t operand) const {
  const std::optional<Sizes> all = items(operand);
  if (!all) return {};
  Numbers fixed;
  for (const Dim one : *all) {
    if (!one.is_fixed()) return {};
    fixed.push_back(one.fixed());
  }
  return fixed;
}

Dim Site::item(std::size_t operand) const {
  const std::optional<Sizes> all = items(operand);
  return all && all->size() == 1 ? all->front() : Dim();
}

std::int64_t Site::integer(std::string_view name, std::int64_t otherwise) const {
  const auto* found = attribute<std::int64_t>(name);
  return found != nullptr ? *found : otherwise;
}

Dim Site::size_attribute(std::string_view name) const {
  const std::int64_t size = integer(name, -1);
  return size >= 0 ? size : Dim();
}

std::span<const std::int64_t> Site::integers(std::string_view name) const {
  const auto* found = attribute<std::span<const std::int64_t>>(name);
  return found != nullptr ? *found : std::span<const std::int64_t>();
}

std::string_view Site::text(std::string_view name, std::string_view otherwise) const {
  const auto* found = attribute<std::string_view>(name);
  return found != nullptr ? *found : otherwise;
}

DType Site::dtype_attribute(std::string_view name, DType otherwise) const {
  const std::int64_t code = integer(name, 0);
  if (code == 0) return otherwise;
  return code > 0 && code < dtype_count ? static_cast<DType>(code) : DType::unknown;
}

Dim Site::product(std::span<const Dim> sizes) const {
  Dim fixed = 1;
  Dim symbolic = 1;
  for (const Dim size : sizes) {
    Dim& part = size.is_fixed() ? fixed : symbolic;
    part = dims.mul(part, size);
  }
  return fixed == 0 ? fixed : dims.mul(symbolic, fixed);
}

DimList Site::broadcast(DimList a, DimList b) const {
  if (!a || !b) return {};
  if (a.size() < b.size()) std::swap(a, b);
  const std::size_t lead = a.size() - b.size();
  const auto is_absorbed = [](Dim small, Dim large) { return small == large || small == 1; };
  if (std::equal(b.begin(), b.end(), a.begin() + lead, is_absorbed)) return a;
  Sizes sizes = sizes_of(a);
  for (std::size_t i = 0; i < b.size(); ++i) sizes[lead + i] = dims.broadcast(a[lead + i], b[i]);
  return list(sizes);
}

DimList Site::resized(DimList shape, std::int64_t axis, Dim size) const {
  const std::optional<std::size_t> place = front_axis(axis, shape.size());
  if (!place) return {};
  if (shape[*place] == size) return shape;
  Sizes sizes = sizes_of(shape);
  sizes[*place] = size;
  return list(sizes);
}

ValueType Site::either(const ValueType& a, const ValueType& b) const {
  const auto common = [&](DimList x, DimList y) {
    if (!x || !y || x.size() != y.size()) return DimList();
    Sizes sizes(x.size());
    for (std::size_t i = 0; i < x.size(); ++i) sizes[i] = is_same(x[i], y[i]) ? x[i] : Dim();
    return list(sizes);
  };
  // ONNX requires one kind and one element type wherever values meet.
  ValueType result;
  result.kind = a.kind == ValueType::Kind::unknown ? b.kind : a.kind;
  result.dtype = a.dtype == DType::unknown ? b.dtype : a.dtype;
  if (a.kind != b.kind) {
    // An optional may meet a plain value.
    const bool is_open = a.kind == ValueType::Kind::unknown || b.kind == ValueType::Kind::unknown;
    return is_open ? result : ValueType();
  }
  result.shape = common(a.shape, b.shape);
  if (a.kind == ValueType::Kind::sequence || small_count(result.shape, ValueType::max_elements)) {
    result.elements = common(a.elements, b.elements);
  }
  return result;
}

void Site::keep_elements() {
  const DimList elements = type(0).elements;
  if (elements && followed_count(0) == elements.size()) results_[0].elements = elements;
}

std::optional<std::size_t> Site::followed_count(std::size_t result) const {
  if (result >= results_.size() || !has_followed_elements(results_[result].dtype)) return {};
  return small_count(results_[result].shape, ValueType::max_elements);
}

void Site::advance(Numbers& index, DimList shape) {
  for (std::size_t axis = index.size(); axis-- > 0;) {
    if (++index[axis] < shape[axis].fixed()) return;
    index[axis] = 0;
  }
}

void Site::set_elements(std::size_t result, Sizes& elements) {
  if (const DType type = results_[result].dtype; type != DType::i64) {
    const int bits = type == DType::boolean ? 1 : bit_width(type) - (is_signed(type) ? 1 : 0);
    const std::int64_t end = std::int64_t{1} << bits;
    for (Dim& element : elements) {
      const bool fits =
          is_at_least(element, is_signed(type) ? -end : 0) && is_at_least(end - 1, element);
      if (!fits) element = {};
    }
  }
  if (elements.empty() || !std::all_of(elements.begin(), elements.end(),
                                       [](Dim element) { return element.is_unknown(); })) {
    results_[result].elements = list(elements);
  }
}

}  // namespace graft::onnx
