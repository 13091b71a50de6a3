// Expressions, from syntax to Program::expressions.
#pragma once

#include <functional>
#include <optional>
#include <utility>
#include <vector>

#include <boost/container/small_vector.hpp>

#include "sema/compilation.hpp"

namespace graft::sema {

class Signature;

/// One of an operator's parameters.
struct OperatorParameter {
  std::uint32_t op = no_index, parameter = no_index;
};

/// The variables of the frame that an expression runs in.
class Variables {
 public:
  virtual bool has(std::string_view name) const = 0;
  /// Only for a name that it has.
  virtual ExprId read(Ref name) = 0;
  virtual Slot add_slot() = 0;
  virtual void add_names(Names& names) const = 0;
  /// Whether `xs.pop()` may change a variable.
  virtual bool can_change() const { return false; }
  /// The attribute that a variable holds on every path, if that is known.
  virtual OperatorParameter attribute_in(Slot /*slot*/) const { return {}; }
  /// A label for an unknown name, where the frame knows better than a misspelling.
  virtual std::string explain_unknown(std::string_view /*name*/) const { return {}; }
  /// A label for one that is no misspelling.
  virtual std::string how_to_declare(std::string_view /*name*/) const { return {}; }

 protected:
  ~Variables() = default;
};

ExprId add_literal(ProgramDraft& draft, const Literal& literal, SourceRange range);
ExprId add_slot_read(ProgramDraft& draft, Slot slot, SourceRange range);
/// `not in` may hold any space.
BinaryOp binary_op(std::string_view sign);

/// After an error it gives `none`, so that checking goes on.
class ExpressionCompiler {
 public:
  ExpressionCompiler(Compilation& compilation, const Site& site, Variables& variables)
      : compilation_(compilation), draft_(compilation.draft), site_(site), variables_(variables) {}

  ExprId lower(Ref node);
  /// An item of a list, which may be spread.
  CallArgument item(Ref node);
  ExprId add_list(std::span<const CallArgument> items, SourceRange range);
  ExprId binary(Ref symbol, ExprId left, ExprId right, SourceRange range);
  /// An index into Program::targets. `bind` gives the slot of each name but `_`.
  std::uint32_t target(Ref node, const std::function<Slot(Ref)>& bind);
  /// Reports an unpacking that cannot fit `value`.
  void check_unpacking(std::uint32_t target, ExprId value);
  /// If `call` is `xs.METHOD(…)` on a variable, its name.
  std::optional<Ref> receiver(Ref call, std::string_view method) const;
  /// Whether `value` is not a literal that an attribute of this type cannot hold.
  bool suits(AttributeType type, ExprId value) const;

  /// Reports a string in `value` that the attribute never holds.
  void check_choices(OperatorParameter attribute, ExprId value);
  /// In a result's declaration `T[a, b]` is a tensor type, whatever T is.
  bool declares_type = false;

 private:
  using Arguments = boost::container::small_vector<CallArgument, 6>;

  ExprId fail(Ref node, std::string message, std::string label = {});
  ExprId add_expr(ExprKind kind, Ref node, std::uint32_t a, std::uint32_t b = no_index,
                  std::uint32_t c = no_index);
  ExprId with_items(ExprId expression, std::span<const CallArgument> items);
  bool is_variable(std::string_view name) const;
  ExprId name(Ref node);
  ExprId unknown_name(Ref node);
  ExprId path(Ref node);
  ExprId field(ExprId record, Ref name, SourceRange range);
  /// What stands before the last dot of a path or field, if that is a value.
  ExprId owner(Ref node);
  ExprId record(Ref node);
  ExprId list(Ref node);
  ExprId comprehension(Ref node);
  ExprId comparison(Ref node);
  ExprId index(Ref node);
  ExprId tensor_type(Ref node, ExprId element);
  Target make_target(Ref node, const std::function<Slot(Ref)>& bind);

  // kinds.cpp
  enum class StaticKind : std::uint8_t { unknown, number, text, list, dtype, op };
  StaticKind kind_of(ExprId id) const;
  void check_comparison(BinaryOp sign, ExprId left, ExprId right, SourceRange range);

  // calls.cpp
  ExprId call(Ref node);
  Arguments arguments(Ref::Run nodes);
  ExprId call_operator(Ref node, std::uint32_t op);
  ExprId call_function(Ref node, Definition& function);
  /// `receiver` is a first argument that stands before a dot.
  ExprId call_builtin(Ref node, std::size_t builtin, ExprId receiver = no_index);
  ExprId pop(Ref node, Ref list);
  ExprId unknown_call(Ref node);

  Compilation& compilation_;
  ProgramDraft& draft_;
  Site site_;
  Variables& variables_;
  std::vector<std::pair<std::string_view, Slot>> loop_variables_;
  std::uint32_t open_clauses_ = 0;  // of the comprehensions around here
};

}  // namespace graft::sema
