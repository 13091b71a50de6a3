// Operators that rearrange or repeat all of their operand's elements.
#include "onnx/shapes/site.hpp"

namespace graft::onnx {
namespace {

/// Whether `multiple` is 0 wherever `size` is.
bool vanishes_with(const Site& site, Dim multiple, Dim size) {
  if (multiple.is_unknown() || !size.is_symbolic()) return false;
  const DimParts parts = site.dims.parts(size);
  if (parts.kind == DimParts::Kind::mul) {
    return (parts.right.is_fixed() || vanishes_with(site, multiple, parts.right)) &&
           vanishes_with(site, multiple, parts.left);
  }
  return site.is_at_least(size, 1) || site.dims.mod(multiple, size) == 0;
}

/// Resolves Reshape's target, in which 0 copies a size and -1 takes what is left. An entry that is
/// not fixed may turn out to be either.
class Reshaping {
 public:
  Reshaping(const Site& site, const Sizes& target)
      : site_(site),
        input_(site.shape(0)),
        target_(target),
        copies_(site.integer("allowzero", 0) == 0),
        rest_(std::find(target.begin(), target.end(), -1) - target.begin()) {
    for (std::size_t i = 0; i < target_.size(); ++i) {
      if (copies_ && target_[i] == 0) target_[i] = old_size(i);
    }
  }

  Sizes sizes() const {
    Sizes sizes(target_.size());
    for (std::size_t i = 0; i < sizes.size(); ++i) {
      if (i == rest_ || !is_literal(i)) continue;
      sizes[i] = target_[i];
      if (has_rest()) site_.require_positive(sizes[i]);  // else -1 would be 0 / 0
    }
    // A single open size follows from the number of elements.
    const auto open = std::find(sizes.begin(), sizes.end(), Dim());
    if (!input_ || std::count(sizes.begin(), sizes.end(), Dim()) != 1) return sizes;
    *open = 1;
    const Dim others = site_.product(sizes);
    *open = has_rest() || site_.is_at_least(others, 1)
                ? site_.dims.floor_div(site_.product(input_), others)
                : Dim();
    return sizes;
  }

 private:
  bool has_rest() const { return rest_ < target_.size(); }
  Dim old_size(std::size_t i) const { return i < input_.size() ? input_[i] : Dim(); }
  bool keeps_count() const {
    return input_ && !has_rest() && site_.is_same(site_.product(target_), site_.product(input_));
  }

  /// Whether entry `i` is the size that it spells.
  bool is_literal(std::size_t i) const {
    const Dim entry = target_[i];
    if (!entry.is_symbolic() || entry == old_size(i) || site_.is_at_least(entry, 1)) return true;
    const bool is_a_size = has_rest() || site_.is_at_least(entry, 0) || keeps_count() ||
                           std::find(input_.begin(), input_.end(), entry) != input_.end();
    if (!is_a_size || !copies_) return is_a_size;
    if (!input_) return false;
    if (i >= input_.size() || vanishes_with(site_, old_size(i), entry)) return true;
    // Were the entry 0, the input would be empty, and some size of the result would have to be 0.
    if (has_rest() || !vanishes_with(site_, site_.product(input_), entry)) return false;
    for (std::size_t j = 0; j < target_.size(); ++j) {
      const bool is_harmless = j == i || site_.is_at_least(target_[j], 1) ||
                               (site_.is_at_least(target_[j], 0) &&
                                (j >= input_.size() || site_.is_at_least(old_size(j), 1)));
      if (!is_harmless) return false;
    }
    return true;
  }

  const Site& site_;
  DimList input_;
  Sizes target_;
  bool copies_;
  std::size_t rest_;
};

void infer_reshape(Site& site) {
  const std::optional<Sizes> target = site.items(1);
  if (!target) return site.set(0, site.dtype(0));
  site.set(0, site.dtype(0), Reshaping(site, *target).sizes());
  site.keep_elements();
}

void infer_flatten(Site& site) {
  const std::span<const Dim> input = site.shape(0);
  const std::int64_t axis = site.integer("axis", 1);
  const std::optional<std::size_t> cut = front_axis(axis, input.size() + (axis >= 0 ? 1 : 0));
  if (!site.shape(0) || !cut) return site.set(0, site.dtype(0), Sizes(2));
  site.set(0, site.dtype(0),
           Sizes{site.product(input.first(*cut)), site.product(input.subspan(*cut))});
  site.keep_elements();
}

void infer_squeeze(Site& site) {
  site.set(0, site.dtype(0));
  const DimList input = site.shape(0);
  const std::optional<Numbers> axes = site.has(1) ? site.numbers(1) : Numbers();
  if (!input || !axes) return;
  Sizes sizes;
  for (std::size_t i = 0; i < input.size(); ++i) {
    const auto is_this = [&](std::int64_t axis) { return front_axis(axis, input.size()) == i; };
    if (std::any_of(axes->begin(), axes->end(), is_this)) continue;
    const Truth goes = axes->empty() ? site.dims.equal(input[i], 1) : Truth::no;
    // Runtimes disagree on whether an empty list means all axes or none.
    if (goes == Truth::unknown || (goes == Truth::yes && site.has(1))) return;
    if (goes == Truth::no) sizes.push_back(input[i]);
  }
  site.set(0, site.dtype(0), sizes);
  site.keep_elements();
}

void infer_unsqueeze(Site& site) {
  site.set(0, site.dtype(0));
  const DimList input = site.shape(0);
  const std::optional<Sizes> axes = site.items(1);
  if (!input || !axes) return;
  Sizes sizes(input.size() + axes->size());
  for (const Dim axis : *axes) {
    if (!axis.is_fixed()) return site.set(0, site.dtype(0), Sizes(sizes.size()));
    const std::optional<std::size_t> place = front_axis(axis.fixed(), sizes.size());
    if (!place || sizes[*place] == 1) return;
    sizes[*place] = 1;
  }
  const Dim* next = input.begin();
  for (Dim& size : sizes) {
    if (size.is_unknown()) size = *next++;
  }
  site.set(0, site.dtype(0), sizes);
  site.keep_elements();
}

void infer_transpose(Site& site) {
  site.set(0, site.dtype(0));
  const std::span<const std::int64_t> given = site.integers("perm");
  if (!site.shape(0) && given.empty()) return;
  const std::size_t rank = site.shape(0) ? site.shape(0).size() : given.size();
  Numbers perm(given.begin(), given.end());
  for (std::size_t axis = rank; given.empty() && axis-- > 0;)
    perm.push_back(static_cast<std::int64_t>(axis));
  Sizes sizes;
  for (const std::int64_t axis : perm) {
    if (perm.size() != rank || axis < 0 || !front_axis(axis, rank)) return;
    sizes.push_back(site.size(0, axis));
  }
  site.set(0, site.dtype(0), sizes);
  site.follow([&](const Numbers& index) {
    Numbers source(rank);
    for (std::size_t i = 0; i < rank; ++i) source[perm[i]] = index[i];
    return element_at(site.type(0), source);
  });
}

void infer_expand(Site& site) {
  const std::optional<Sizes> target = site.items(1);
  site.set(0, site.dtype(0),
           target ? site.broadcast(site.shape(0), site.list(*target)) : DimList());
  site.follow([&](const Numbers& index) { return element_at(site.type(0), index); });
}

void infer_tile(Site& site) {
  site.set(0, site.dtype(0));
  const DimList input = site.shape(0);
  Sizes sizes = site.items(1).value_or(Sizes(input.size()));
  if (!input || sizes.size() != input.size()) return;
  for (std::size_t i = 0; i < sizes.size(); ++i) sizes[i] = site.dims.mul(sizes[i], input[i]);
  site.set(0, site.dtype(0), sizes);
  if (!site.type(0).elements) return;
  site.follow([&](Numbers index) {
    for (std::size_t i = 0; i < index.size(); ++i) {
      index[i] %= std::max<std::int64_t>(input[i].fixed(), 1);
    }
    return element_at(site.type(0), index);
  });
}

using Scale = Dim (DimTable::*)(Dim, Dim);

void move_blocks(Site& site, Scale depth, Scale space) {
  DimTable& dims = site.dims;
  const Dim block = site.size_attribute("blocksize");
  site.set(0, site.dtype(0),
           Sizes{site.size(0, 0), (dims.*depth)(site.size(0, 1), dims.mul(block, block)),
                 (dims.*space)(site.size(0, 2), block), (dims.*space)(site.size(0, 3), block)});
}

constexpr ShapeRule rules[] = {
    {"Reshape", infer_reshape},
    {"Flatten", infer_flatten},
    {"Squeeze", infer_squeeze},
    {"Unsqueeze", infer_unsqueeze},
    {"Transpose", infer_transpose},
    {"Expand", infer_expand},
    {"Tile", infer_tile},
    {"DepthToSpace", [](Site& site) { move_blocks(site, &DimTable::floor_div, &DimTable::mul); }},
    {"SpaceToDepth", [](Site& site) { move_blocks(site, &DimTable::mul, &DimTable::floor_div); }},
    {"ReverseSequence Trilu", infer_like_input},
};

}  // namespace

std::span<const ShapeRule> layout_rules() { return rules; }

}  // namespace graft::onnx
