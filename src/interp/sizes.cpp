// Builds the nodes that compute symbolic sizes when the model runs.
#include <algorithm>

#include "interp/arithmetic.hpp"
#include "interp/convert.hpp"
#include "interp/invoke.hpp"
#include "interp/materialize.hpp"

namespace graft {
namespace {

/// Where a size can be read: an axis of a value, or an element of a list of sizes.
struct Place {
  ValueId value = ValueId::none;
  bool is_element = false;
  std::int64_t position = 0;

  explicit operator bool() const { return value != ValueId::none; }
};

class SizeBuilder {
 public:
  explicit SizeBuilder(Context& context) : context_(context), graph_(context.graph) {}

  Value list(std::span<const Value> sizes) {
    if (const ValueId whole = find_whole(sizes); whole != ValueId::none) {
      return cast(context_, Value::of(whole), DType::i64);
    }
    Values pieces;
    while (!sizes.empty()) {
      const Value piece = take_piece(sizes);
      if (piece.is_unknown()) return piece;
      pieces.push_back(piece);
    }
    return concatenate_rows(context_, view(pieces));
  }

  // Of rank 1 if `as_list`, else of rank 0.
  Value one(Dim size, bool as_list) {
    const Nested nested(context_);
    const auto shaped = [&](Value number) { return as_list ? context_.list({number}) : number; };
    if (size.is_unknown()) return Value::unknown();
    if (size.is_fixed()) return to_tensor(context_, shaped(Value::of(size)), DType::i64);
    Place place = find(size);
    if (!place) {
      if (const Value joined = from_parts(size, as_list); !joined.is_unknown()) return joined;
      place = find(size, true);
    }
    return place ? read(place, shaped(Value::integer(place.position))) : Value::unknown();
  }

 private:
  Value from_parts(Dim size, bool as_list) {
    const DimParts parts = context_.dims.parts(size);
    if (parts.kind == DimParts::Kind::symbol) return Value::unknown();
    const Value left = one(parts.left, as_list);
    const Value right = one(parts.right, as_list);
    return left.is_unknown() || right.is_unknown() ? Value::unknown() : join(parts, left, right);
  }

  // Reading a size from such a value would keep alive what the rule means to replace.
  bool is_dropped(ValueId value) const {
    const auto drops = [&](MatchedNode matched) {
      return !matched.shared && matched.node == graph_[value].producer;
    };
    return context_.matched != nullptr &&
           std::any_of(context_.matched->begin(), context_.matched->end(), drops);
  }

  // A list that holds a size known only from that list is used as it is. Taking it apart to join
  // it again would give a rule something new to match each time.
  ValueId find_whole(std::span<const Value> sizes) {
    const auto is_unnamed = [&](Value size) { return !context_.dims.is_named(size.as_dim()); };
    if (std::none_of(sizes.begin(), sizes.end(), is_unnamed)) return ValueId::none;
    context_.spend(context_.values_read.size());
    for (const ValueId witness : context_.values_read) {
      const ValueType& type = context_.facts.type(witness);
      const bool is_list = type.kind == ValueType::Kind::tensor && type.shape.size() == 1;
      if (is_list && graph_[witness].producer != context_.root &&
          graph_.encloses(graph_[witness].region, context_.region) &&
          std::equal(type.elements.begin(), type.elements.end(), sizes.begin(), sizes.end(),
                     [](Dim a, Value b) { return a == b.as_dim(); })) {
        return witness;
      }
    }
    return ValueId::none;
  }

  // The longest front of `sizes` that one constant or one Gather gives.
  Value take_piece(std::span<const Value>& sizes) {
    const auto take = [&](std::size_t count) {
      return std::exchange(sizes, sizes.subspan(count)).first(count);
    };
    const auto fixed =
        std::find_if(sizes.begin(), sizes.end(), [](Value size) { return !size.is_whole(); });
    if (fixed != sizes.begin()) {
      return to_tensor(context_, Value::list(take(fixed - sizes.begin())), DType::i64);
    }
    const Place first = find(sizes.front().as_dim());
    if (!first) return one(take(1).front().as_dim(), true);
    const DimList source = sizes_at(first);
    Values positions;
    for (const Value size : sizes) {
      const Dim* found = std::find(source.begin(), source.end(), size.as_dim());
      // A fixed size is read too where it completes the source, which then needs no Gather.
      const bool continues = positions.size() < source.size() && sizes.size() == source.size() &&
                             std::equal(source.begin(), source.end(), sizes.begin(),
                                        [](Dim a, Value b) { return a == b.as_dim(); });
      if (!continues && (size.is_whole() || found == source.end())) break;
      positions.push_back(Value::count(continues ? positions.size() : found - source.begin()));
    }
    take(positions.size());
    return read(first, context_.list(view(positions)));
  }

  DimList sizes_at(const Place& place) {
    const ValueType& type = context_.facts.type(place.value);
    return place.is_element ? type.elements : type.shape;
  }

  Value read(const Place& place, Value positions) {
    const Value source = Value::of(place.value);
    if (place.is_element && context_.rank(source) == 0) {
      return positions.is_list() ? to_tensor(context_, context_.list({source}), DType::i64)
                                 : cast(context_, source, DType::i64);
    }
    const Value all = place.is_element ? cast(context_, source, DType::i64)
                                       : emit(context_, Primitive::shape, {source});
    bool is_whole = positions.is_list() && positions.items().size() == sizes_at(place).size();
    for (std::size_t i = 0; is_whole && i < positions.items().size(); ++i) {
      is_whole = positions.items()[i].as_integer() == static_cast<std::int64_t>(i);
    }
    return is_whole ? all : emit(context_, Primitive::gather, {all, positions, Value::integer(0)});
  }

  Place find_in(ValueId value, bool is_element, Dim size) {
    const ValueType& type = context_.facts.type(value);
    if (type.kind == ValueType::Kind::sequence) return {};
    if (is_element && (!type.shape || type.shape.size() > 1)) return {};
    const DimList sizes = is_element ? type.elements : type.shape;
    const Dim* found = std::find(sizes.begin(), sizes.end(), size);
    return found == sizes.end() ? Place{} : Place{value, is_element, found - sizes.begin()};
  }

  // The graph's inputs come first, so that all readers of a size end up sharing one Shape.
  Place find(Dim size, bool among_dropped = false) {
    const RegionId root = graph_[context_.region].root;
    context_.spend(graph_[root].inputs.size() + context_.values_read.size());
    for (const ValueId input : graph_[root].inputs) {
      if (const Place place = find_in(input, false, size)) return place;
    }
    if (context_.dims.is_named(size) && context_.dims.parts(size).kind != DimParts::Kind::symbol) {
      return {};
    }
    for (const bool is_element : {false, true}) {
      for (const ValueId witness : context_.values_read) {
        if (!graph_.encloses(graph_[witness].region, context_.region)) continue;
        const Place place = find_near(witness, is_element, size);
        if (place && (among_dropped || !is_dropped(place.value))) return place;
      }
    }
    return {};
  }

  // What the root computes cannot be read in its own replacement, but its inputs may have the size.
  Place find_near(ValueId witness, bool is_element, Dim size) {
    if (context_.root == NodeId::none || graph_[witness].producer != context_.root) {
      return find_in(witness, is_element, size);
    }
    for (const ValueId operand : graph_.operands(context_.root)) {
      if (operand == ValueId::none) continue;
      if (const Place place = find_in(operand, is_element, size)) return place;
    }
    return {};
  }

  Value join(const DimParts& parts, Value left, Value right) {
    DimTable& dims = context_.dims;
    const auto call = [&](Primitive primitive) { return emit(context_, primitive, {left, right}); };
    switch (parts.kind) {
      case DimParts::Kind::add:
        return call(Primitive::add);
      case DimParts::Kind::mul:
        return call(Primitive::mul);
      case DimParts::Kind::mod:
        return call(Primitive::mod);
      case DimParts::Kind::min:
        return call(Primitive::min);
      case DimParts::Kind::max:
        return call(Primitive::max);
      case DimParts::Kind::floor_div: {
        const bool truncates_down =
            dims.less(parts.left, 0) == Truth::no && dims.less(parts.right, 0) == Truth::no;
        return truncates_down ? call(Primitive::div)
                              : binary(context_, BinaryOp::floor_div, left, right);
      }
      default: {
        const Value is_one = emit(context_, Primitive::equal, {left, Value::integer(1)});
        return emit(context_, Primitive::where, {is_one, right, left});
      }
    }
  }

  Context& context_;
  const Graph& graph_;
};

}  // namespace

Value sizes_tensor(Context& context, std::span<const Value> sizes) {
  return SizeBuilder(context).list(sizes);
}

Value size_scalar(Context& context, Dim size) { return SizeBuilder(context).one(size, false); }

}  // namespace graft
