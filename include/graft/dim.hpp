// Symbolic dimensions, and the types of graph values.
#pragma once

#include <cstdint>
#include <limits>
#include <memory>
#include <span>
#include <string>
#include <string_view>

#include <graft/dtype.hpp>

namespace graft {

enum class Truth : std::uint8_t { no, yes, unknown };

/// A whole number: fixed, an expression in a DimTable, or unknown.
class Dim {
 public:
  /// Unknown.
  constexpr Dim() = default;
  /// The 2^32 numbers just above -2^63 + 2^32 encode expressions, so they become unknown.
  constexpr Dim(std::int64_t number) : bits_(is_code(number) ? first_code : number) {}
  static constexpr Dim from_expression(std::uint32_t id) {
    Dim dim;
    dim.bits_ += std::int64_t{id} + 1;
    return dim;
  }

  constexpr bool is_fixed() const { return !is_code(bits_); }
  constexpr bool is_unknown() const { return bits_ == first_code; }
  constexpr bool is_symbolic() const { return !is_fixed() && !is_unknown(); }
  constexpr std::int64_t fixed() const { return bits_; }
  constexpr std::uint32_t expression() const {
    return static_cast<std::uint32_t>(bits_ - first_code - 1);
  }
  /// The same representation, which two unknowns also have. DimTable::equal compares values.
  friend constexpr bool operator==(Dim, Dim) = default;

 private:
  static constexpr std::int64_t code_count = std::int64_t{1} << 32;
  static constexpr std::int64_t first_code = std::numeric_limits<std::int64_t>::min() + code_count;
  static constexpr bool is_code(std::int64_t bits) {
    return bits >= first_code && bits < first_code + code_count;
  }
  std::int64_t bits_ = first_code;
};

/// An immutable list that a DimTable owns, or none at all, which converts to false.
class DimList {
 public:
  DimList() = default;
  explicit operator bool() const { return block_ != nullptr; }
  std::size_t size() const {
    return block_ != nullptr ? static_cast<std::size_t>(block_->fixed()) : 0;
  }
  bool empty() const { return size() == 0; }
  const Dim* begin() const { return block_ != nullptr ? block_ + 1 : nullptr; }
  const Dim* end() const { return begin() + size(); }
  Dim operator[](std::size_t index) const { return block_[index + 1]; }
  operator std::span<const Dim>() const { return {begin(), size()}; }

 private:
  friend class DimTable;
  explicit DimList(const Dim* block) : block_(block) {}
  const Dim* block_ = nullptr;  // the length, then the items
};

/// The last step in computing a symbolic dimension.
struct DimParts {
  enum class Kind : std::uint8_t { symbol, add, mul, floor_div, mod, min, max, broadcast };
  Kind kind = Kind::symbol;
  Dim left, right;
};

/// Expressions over sizes, each kept once in a normal form. A symbol is any number from 0 up. An
/// unknown operand, an overflow or an overgrown expression gives an unknown result.
class DimTable {
 public:
  DimTable();
  /// The copy is independent, and the dimensions and lists of `other` hold in it.
  DimTable(const DimTable& other);
  ~DimTable();

  Dim symbol(std::string_view name);
  /// A symbol without a name, equal only to itself.
  Dim fresh();

  Dim add(Dim a, Dim b);
  Dim sub(Dim a, Dim b);
  Dim mul(Dim a, Dim b);
  /// Python's `//` and `%`, given that `b` is not 0.
  Dim floor_div(Dim a, Dim b);
  Dim mod(Dim a, Dim b);
  Dim min(Dim a, Dim b);
  Dim max(Dim a, Dim b);
  /// The size that `a` and `b` broadcast to, given that they do.
  Dim broadcast(Dim a, Dim b);

  Truth equal(Dim a, Dim b);
  Truth less(Dim a, Dim b);
  /// Records that the graph cannot run where `size` is 0.
  void assume_positive(Dim size);

  /// Made of numbers and named symbols alone.
  bool is_named(Dim dim) const;
  /// `dim` must be symbolic.
  DimParts parts(Dim dim);
  /// "batch * 12"; "?" for what has no name.
  std::string text(Dim dim) const;

  DimList list(std::span<const Dim> dims);

 private:
  struct State;
  std::unique_ptr<State> state_;
};

/// What is proven about a value. Every part may be unknown.
struct ValueType {
  enum class Kind : std::uint8_t { unknown, tensor, sequence, other };
  /// The longest tensor whose elements are followed.
  static constexpr std::size_t max_elements = 64;

  Kind kind = Kind::unknown;
  DType dtype = DType::unknown;
  /// For a sequence, what all its items have in common.
  DimList shape;
  /// The elements of a small integer or bool tensor, in row-major order. For a sequence, one item:
  /// its length.
  DimList elements;
  /// The name of a type of the host's own, from Graph::host_type. The kind is then `other`.
  const char* host_type = nullptr;
};

/// "f32[batch, 3]".
std::string text(const ValueType& type, const DimTable& dims);

}  // namespace graft
