#include "onnx/ops/support/inference.hpp"

#include <algorithm>

namespace graft::onnx::ops {
namespace {

// No operator takes a list this long unless it is a constant, which has its elements anyway.
constexpr int64_t max_unknown_items = 64;

bool has_followed_elements(DType type) {
  // A Dim cannot hold the upper half of u64.
  return type == DType::i64 || type == DType::boolean ||
         (category(type) == Category::integer && is_arithmetic(type) && type != DType::u64);
}

// The number of elements, if it is fixed and at most `most`.
std::optional<size_t> small_count(DimList shape, int64_t most) {
  if (!shape) return {};
  int64_t count = 1;
  for (const Dim size : shape) {
    if (!size.is_fixed() || size.fixed() < 0 || size.fixed() > most) return {};
    count *= size.fixed();
    if (count > most) return {};
  }
  return count;
}

std::optional<size_t> front_axis(int64_t axis, size_t rank) {
  const auto count = static_cast<int64_t>(rank);
  if (axis < -count || axis >= count) return {};
  return axis < 0 ? axis + count : axis;
}

}  // namespace

Dim size_at(DimList shape, int64_t axis) {
  const std::optional<size_t> place = front_axis(axis, shape.size());
  return place ? shape[*place] : Dim();
}

Dim element_at(const ValueType& type, const Ints& index) {
  if (!type.elements || !type.shape || type.shape.size() > index.size() ||
      type.kind != ValueType::Kind::tensor || !has_followed_elements(type.dtype)) {
    return {};
  }
  uint64_t offset = 0;
  auto position = index.end() - static_cast<std::ptrdiff_t>(type.shape.size());
  for (const Dim size : type.shape) {
    const int64_t step = size == 1 ? 0 : *position;
    if (!size.is_fixed() || step < 0 || step >= size.fixed()) return {};
    offset = offset * static_cast<uint64_t>(size.fixed()) + static_cast<uint64_t>(step);
    ++position;
  }
  return offset < type.elements.size() ? type.elements[offset] : Dim();
}

ValueType tensor_type(DType dtype, DimList shape) {
  return {.kind = ValueType::Kind::tensor, .dtype = dtype, .shape = shape};
}

void Inference::run(ShapeRule rule) {
  rule(*this);
  for (ValueType& result : results_) {
    for (const Dim size : result.shape) {
      if (!size.is_fixed() || size.fixed() >= 0) continue;
      reject("a size of its result would be {}", {size});
      result.shape = result.elements = {};
    }
  }
}

const Tensor* Inference::constant(size_t operand) const {
  const Tensor* tensor = has(operand) ? call_.operands[operand].tensor : nullptr;
  const bool is_usable =
      tensor != nullptr && !tensor->is_sequence() && is_arithmetic(tensor->dtype());
  return is_usable ? tensor : nullptr;
}

std::optional<Sizes> Inference::items(size_t operand) const {
  const ValueType& given = type(operand);
  if (given.kind == ValueType::Kind::sequence) return {};
  if (has_followed_elements(given.dtype)) {
    if (given.elements) return sizes_of(given.elements);
    if (const Tensor* tensor = constant(operand); tensor != nullptr && tensor->rank() <= 1) {
      Sizes all;
      for (int64_t i = 0; i < tensor->size(); ++i) all.emplace_back(tensor->integer(i));
      return all;
    }
  }
  const std::optional<size_t> count = small_count(given.shape, max_unknown_items);
  return count ? std::optional(Sizes(*count)) : std::nullopt;
}

std::optional<Ints> Inference::numbers(size_t operand) const {
  const std::optional<Sizes> all = items(operand);
  if (!all) return {};
  Ints fixed;
  for (const Dim one : *all) {
    if (!one.is_fixed()) return {};
    fixed.push_back(one.fixed());
  }
  return fixed;
}

Dim Inference::item(size_t operand) const {
  const std::optional<Sizes> all = items(operand);
  return all && all->size() == 1 ? all->front() : Dim();
}

Dim Inference::size_attribute(std::string_view name) const {
  const int64_t size = integer(name, -1);
  return size >= 0 ? size : Dim();
}

ValueType Inference::body_output(std::string_view name, size_t position) const {
  const auto* body = find<RegionId>(name);
  if (body == nullptr || graph_ == nullptr) return {};
  const std::span<const ValueId> outputs = graph_->outputs(*body);
  if (position >= outputs.size() || outputs[position] == ValueId::none) return {};
  return graph_->type(outputs[position]);
}

void Inference::reject(std::string_view reason, std::initializer_list<Dim> sizes) const {
  if (!checks_validity()) return;
  std::string& text = *call_.fault;
  for (const Dim size : sizes) {
    const size_t hole = reason.find("{}");
    if (hole == reason.npos) break;
    text.append(reason.substr(0, hole)).append(dims.text(size));
    reason.remove_prefix(hole + 2);
  }
  text.append(reason);
}

void Inference::expect_rank(size_t operand, int64_t rank) const {
  const Dim given = rank_of(shape(operand));
  if (given.is_fixed() && given != rank) {
    reject("input {} has rank {}, and must have rank {}",
           {static_cast<int64_t>(operand), given, rank});
  }
}

void Inference::expect_broadcast(DimList from, DimList to) const {
  if (!from || !to || !checks_validity()) return;
  if (from.size() > to.size())
    return reject("rank {} does not broadcast to rank {}", {rank_of(from), rank_of(to)});
  for (int64_t axis = -1; axis >= -rank_of(from).fixed(); --axis) {
    if (dims.equal(size_at(from, axis), 1) == Truth::no)
      expect_same(size_at(from, axis), size_at(to, axis), "the size {} does not broadcast to {}");
  }
}

std::optional<size_t> Inference::place(int64_t axis, DimList shape, size_t added) const {
  if (!shape) return {};
  const std::optional<size_t> found = front_axis(axis, shape.size() + added);
  if (!found)
    reject("there is no axis {} in rank {}", {axis, static_cast<int64_t>(shape.size() + added)});
  return found;
}

std::optional<Ints> Inference::places(std::optional<Ints> axes, DimList shape, size_t added) const {
  if (!axes || !shape) return {};
  for (auto axis = axes->begin(); axis != axes->end(); ++axis) {
    const std::optional<size_t> found = place(*axis, shape, added);
    if (!found) return {};
    *axis = static_cast<int64_t>(*found);
    if (std::find(axes->begin(), axis, *axis) != axis) return {};
  }
  return axes;
}

Dim Inference::product(std::span<const Dim> sizes) const {
  Dim fixed = 1;
  Dim symbolic = 1;
  for (const Dim size : sizes) {
    Dim& part = size.is_fixed() ? fixed : symbolic;
    part = dims.mul(part, size);
  }
  return fixed == 0 ? fixed : dims.mul(symbolic, fixed);
}

Dim Inference::broadcast(Dim a, Dim b) const {
  if (a != b && checks_validity() && dims.equal(a, 1) == Truth::no && dims.equal(b, 1) == Truth::no)
    expect_same(a, b, "the sizes {} and {} do not broadcast");
  return dims.broadcast(a, b);
}

DimList Inference::broadcast(DimList a, DimList b) const {
  if (!a || !b) return {};
  if (a.size() < b.size()) std::swap(a, b);
  const size_t lead = a.size() - b.size();
  const auto is_absorbed = [](Dim small, Dim large) { return small == large || small == 1; };
  if (std::equal(b.begin(), b.end(), a.begin() + lead, is_absorbed)) return a;
  Sizes sizes = sizes_of(a);
  for (size_t i = 0; i < b.size(); ++i) sizes[lead + i] = broadcast(a[lead + i], b[i]);
  return list(sizes);
}

DimList Inference::resized(DimList shape, int64_t axis, Dim size) const {
  const std::optional<size_t> at = place(axis, shape);
  if (!at) return {};
  if (shape[*at] == size) return shape;
  Sizes sizes = sizes_of(shape);
  sizes[*at] = size;
  return list(sizes);
}

DimList Inference::inserted(DimList shape, int64_t axis, Dim size) const {
  const std::optional<size_t> at = place(axis, shape, 1);
  if (!at) return {};
  Sizes sizes = sizes_of(shape);
  sizes.insert(sizes.nth(*at), size);
  return list(sizes);
}

DimList Inference::erased(DimList shape, int64_t axis) const {
  const std::optional<size_t> at = place(axis, shape);
  if (!at) return {};
  Sizes sizes = sizes_of(shape);
  sizes.erase(sizes.nth(*at));
  return list(sizes);
}

ValueType Inference::either(const ValueType& a, const ValueType& b) const {
  const auto common = [&](DimList x, DimList y) {
    if (!x || !y || x.size() != y.size()) return DimList();
    Sizes sizes(x.size());
    for (size_t i = 0; i < x.size(); ++i) sizes[i] = is_same(x[i], y[i]) ? x[i] : Dim();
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

void Inference::keep_elements() {
  const DimList elements = type(0).elements;
  if (elements && followed_count(0) == elements.size()) results_[0].elements = elements;
}

std::optional<size_t> Inference::followed_count(size_t result) const {
  if (graph_ == nullptr || result >= results_.size() ||
      !has_followed_elements(results_[result].dtype))
    return {};
  return small_count(results_[result].shape, ValueType::max_elements);
}

void Inference::advance(Ints& index, DimList shape) {
  for (size_t axis = index.size(); axis-- > 0;) {
    if (++index[axis] < shape[axis].fixed()) return;
    index[axis] = 0;
  }
}

void Inference::set_elements(size_t result, Sizes& elements) {
  if (const DType type = results_[result].dtype; type != DType::i64) {
    const int bits = type == DType::boolean ? 1 : bit_width(type) - (is_signed(type) ? 1 : 0);
    const int64_t end = int64_t{1} << bits;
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

}  // namespace graft::onnx::ops
