// What calls and node patterns both check against an operator's declaration.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>

#include "sema/compilation.hpp"

namespace graft::sema {

/// An operator's name as it is written.
struct OperatorName {
  explicit OperatorName(Ref callee);
  std::string domain, name;
  bool is_quoted = false;
};

std::optional<std::uint32_t> find_operator(const Compilation& compilation, Ref callee);

/// The same, and reports a name that is no operator's.
std::optional<std::uint32_t> require_operator(Compilation& compilation, const Site& site, Ref name);
/// Reports a callee that names nothing. `others` are the functions or patterns it might mean.
void unknown_callee(Compilation& compilation, const Site& site, Ref callee, std::string_view what,
                    Names others, std::string_view hint, std::string_view keyword = {});

/// Whether an attribute of this type can hold the literal, or with `in_list` a list of such.
bool can_hold(AttributeType type, Literal::Kind kind, bool in_list);
bool is_list(AttributeType type);
std::string_view described(AttributeType type);

/// The newest form of an operator, and which parameters one use of it has given so far.
class Signature {
 public:
  Signature(Compilation& compilation, const Site& site, std::uint32_t op);

  const OperatorVersion& newest() const { return newest_; }
  /// The position from which inputs are variadic, or no_index.
  std::uint32_t variadic_position() const { return variadic_; }
  std::uint32_t input_count() const { return op_.input_count; }
  std::uint64_t given() const { return given_; }
  /// The type of an attribute of the newest form; `any` for other parameters.
  AttributeType type_of(std::uint32_t parameter) const;

  /// These report what is wrong, and then give false or nothing.
  bool give_position(std::uint32_t position, Ref argument);
  std::optional<std::uint32_t> give_name(Ref name);
  void require_the_rest(Ref callee, bool open_inputs, bool open_attributes, bool is_pattern);
  void wrong_type(std::uint32_t parameter, SourceRange range);
  void check_result_count(std::size_t count, SourceRange range);
  /// Reports a string that no version allows for the attribute.
  void check_choice(std::uint32_t parameter, const Literal& literal, SourceRange range);

 private:
  const Placement& placement(std::uint32_t parameter) const;
  std::string_view parameter_name(std::uint32_t parameter) const;
  std::string_view name() const { return compilation_.text(op_.name); }
  bool is_ever_attribute(std::uint32_t parameter) const;

  Compilation& compilation_;
  std::uint32_t frame_;
  const OperatorDeclaration& op_;
  const OperatorVersion& newest_;
  std::uint32_t variadic_ = no_index;
  std::uint64_t given_ = 0;
  bool has_unknown_name_ = false;
};

}  // namespace graft::sema
