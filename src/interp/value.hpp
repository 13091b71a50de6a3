// What an expression gives and a register holds.
#pragma once

#include <bit>
#include <cstdint>
#include <optional>
#include <span>
#include <string_view>

#include <graft/graph.hpp>

namespace graft {

struct Operator;

/// Holds every whole number of the language, which run from -2^63 to 2^64 - 1.
__extension__ using Wide = __int128;

/// Plain data. What it points to lives in the graph, the program or the attempt's scratch.
class Value {
 public:
  enum class Kind : std::uint8_t {
    unset,
    unknown,  // a fact that is not proven; it abandons the match
    none,
    boolean,
    integer,
    real,
    dim,  // always symbolic: a fixed size is an integer
    text,
    dtype,
    type,
    op,
    list,
    attributes,  // a record: names and values in turn
    zipped,      // lists and graph values, to be run over together
    tensor,
    graph,
    node,  // without results, unless the matcher holds it; none for `erase`
    region,
    opaque,
    large,  // a whole number from 2^63 up
    host_type,
  };
  enum Flag : std::uint8_t {
    weak = 1,         // graph: it stands for a plain number, or for a list of them
    grown = 2,        // list: changed by append or pop
    results = 4,      // list: the results of one call
    own_meaning = 8,  // op: matched by `$op`, so it means what the model's opset says
    owned = 16,       // list: only its variable sees the items, so `pop` may clear them
    padded = 32,      // list: a value stands before it and after it, unset where there is room
    stored = 64,      // graph: a constant that calls are built on, and not computed with
  };

  Value() = default;
  static Value unknown() { return Value(Kind::unknown, 0); }
  static Value none() { return Value(Kind::none, 0); }
  static Value boolean(bool truth) { return Value(Kind::boolean, truth ? 1 : 0); }
  static Value of(Truth truth) {
    return truth == Truth::unknown ? unknown() : boolean(truth == Truth::yes);
  }
  static Value integer(std::int64_t number) { return Value(Kind::integer, number); }
  static std::optional<Value> of_wide(Wide number) {
    if (number < INT64_MIN || number > UINT64_MAX) return std::nullopt;
    return Value(number > INT64_MAX ? Kind::large : Kind::integer,
                 static_cast<std::int64_t>(number));
  }
  static Value host_type(std::string_view name) {
    return {Kind::host_type, name.data(), name.size()};
  }
  static Value count(std::size_t number) { return integer(static_cast<std::int64_t>(number)); }
  /// `precision` is the type that it was read from: `==` rounds the other side to it.
  static Value real(double number, DType precision = DType::f64) {
    return Value(Kind::real, std::bit_cast<std::int64_t>(number)).with_dtype(precision);
  }
  static Value of(Dim dim) {
    if (dim.is_unknown()) return unknown();
    return Value(dim.is_fixed() ? Kind::integer : Kind::dim, std::bit_cast<std::int64_t>(dim));
  }
  static Value text(std::string_view text) { return {Kind::text, text.data(), text.size()}; }
  static Value of(DType type) {
    return type == DType::unknown ? unknown() : Value(Kind::dtype, static_cast<std::int64_t>(type));
  }
  static Value of(const ValueType* type) { return {Kind::type, type, 0}; }
  static Value of(Operator* op) { return {Kind::op, op, 0}; }
  static Value list(std::span<const Value> items, Kind kind = Kind::list) {
    return {kind, items.data(), items.size()};
  }
  static Value of(const Tensor* tensor) { return {Kind::tensor, tensor, 0}; }
  static Value of(ValueId id) {
    return id == ValueId::none ? none() : Value(Kind::graph, index_of(id));
  }
  static Value of(NodeId id) { return Value(Kind::node, index_of(id)); }
  static Value of(RegionId id) { return Value(Kind::region, index_of(id)); }
  static Value of(Opaque opaque) {
    return {Kind::opaque, opaque.bytes.data(), opaque.bytes.size()};
  }

  Kind kind() const { return kind_; }
  bool is(Kind kind) const { return kind_ == kind; }
  bool is_unknown() const { return is(Kind::unknown); }
  bool is_none() const { return is(Kind::none); }
  bool is_list() const { return is(Kind::list); }
  bool is_graph() const { return is(Kind::graph); }
  bool is_whole() const { return is(Kind::boolean) || is(Kind::integer); }
  bool is_integral() const { return is_whole() || is(Kind::large); }
  bool is_number() const { return is_integral() || is(Kind::real); }
  bool is_size() const { return is_whole() || is(Kind::dim); }
  /// A tensor, computed or in the graph.
  bool is_tensor() const { return is(Kind::tensor) || is_graph(); }

  bool has(Flag flag) const { return (flags_ & flag) != 0; }
  Value with(Flag flag, bool set = true) const {
    Value copy = *this;
    copy.flags_ = static_cast<std::uint8_t>(set ? flags_ | flag : flags_ & ~flag);
    return copy;
  }
  /// A real's precision, or the element type of a list that is a sequence.
  DType noted_dtype() const { return dtype_; }
  Value with_dtype(DType type) const {
    Value copy = *this;
    copy.dtype_ = type;
    return copy;
  }

  std::int64_t as_integer() const { return bits_; }
  Wide as_wide() const {
    return is(Kind::large) ? Wide{static_cast<std::uint64_t>(bits_)} : Wide{bits_};
  }
  double as_real() const {
    if (is(Kind::large)) return static_cast<double>(static_cast<std::uint64_t>(bits_));
    return is(Kind::real) ? std::bit_cast<double>(bits_) : static_cast<double>(bits_);
  }
  Dim as_dim() const { return is(Kind::dim) ? std::bit_cast<Dim>(bits_) : Dim(bits_); }
  std::string_view as_text() const { return {pointer<char>(), size_}; }
  DType as_dtype() const { return static_cast<DType>(bits_); }
  const ValueType& as_type() const { return *pointer<ValueType>(); }
  Operator& as_operator() const { return *const_cast<Operator*>(pointer<Operator>()); }
  std::span<const Value> items() const { return {pointer<Value>(), size_}; }
  const Tensor& as_tensor() const { return *pointer<Tensor>(); }
  ValueId id() const { return static_cast<ValueId>(bits_); }
  NodeId as_node() const { return static_cast<NodeId>(bits_); }
  RegionId as_region() const { return static_cast<RegionId>(bits_); }

  /// The very same thing, without a look at what it points to.
  bool same_bits(const Value& other) const {
    return kind_ == other.kind_ && bits_ == other.bits_ && size_ == other.size_;
  }

 private:
  Value(Kind kind, std::int64_t bits) : kind_(kind), bits_(bits) {}
  Value(Kind kind, const void* data, std::size_t size)
      : kind_(kind),
        size_(static_cast<std::uint32_t>(size)),
        bits_(std::bit_cast<std::int64_t>(data)) {}
  template <class T>
  const T* pointer() const {
    return std::bit_cast<const T*>(bits_);
  }

  Kind kind_ = Kind::unset;
  DType dtype_ = DType::unknown;
  std::uint8_t flags_ = 0;
  std::uint32_t size_ = 0;
  std::int64_t bits_ = 0;
};

}  // namespace graft
