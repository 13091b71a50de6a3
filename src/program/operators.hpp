// Compiled `op` declarations.
#pragma once

#include <array>
#include <cstdint>
#include <string_view>

#include "program/table.hpp"

namespace graft {

// clang-format off
enum class AttributeType : std::uint8_t {
  integer, real, text, dtype, tensor, graph, integers, reals, texts, any, boolean, wide_real,
};
// clang-format on

/// A set of types: bit N for a tensor of DType N, bit 32 + N for a sequence of them. Bit 0, the
/// unknown type, stands for optionals and maps.
using TypeSet = std::uint64_t;
inline constexpr TypeSet any_type = ~TypeSet{0};

/// An input or attribute as rules see it. An operator's parameters are the inputs of its newest
/// form, then that form's attributes, then the attributes that only older forms have.
struct Parameter {
  Text name;
  bool is_axis = false;  // marked `axis`, or named `axis` or `axes`
};

/// How one version of an operator holds one parameter.
struct Placement {
  enum class Kind : std::uint8_t { missing, input, attribute };
  Kind kind = Kind::missing;
  AttributeType type = AttributeType::any;
  bool optional = false;  // `?`, or has a default
  bool variadic = false;  // `*name`
  bool written = false;   // `written`: a built node spells out the default
  /// The default is the same expression, token for token, as in the newest form.
  bool has_newest_default = true;
  std::uint32_t position = 0;  // among this version's inputs
  Text name;                   // in the host: `was "name"`, or else the parameter's
  /// Inputs and results with the same variable have the same type; no_index for a type of its own.
  std::uint32_t type_variable = no_index;
  TypeSet types = any_type;
  ExprId default_value = no_index;
  Slice choices;  // in Program::names: the strings or the host's types that it allows, if it says
};

struct ResultDeclaration {
  Text name;
  bool optional = false, variadic = false;
  std::uint32_t type_variable = no_index;
  TypeSet types = any_type;
  /// `-> y = E`: a value whose type the result has, an element type, or `dtype[dims]`.
  ExprId type = no_index;
};

/// One declaration. Its expressions run in a frame of `slot_count` slots that starts with the
/// operator's parameters, as given or else none, followed by `outputs`, the number of results.
struct OperatorVersion {
  std::int32_t since = 1;
  std::int32_t until = 0;  // the first opset without the operator; 0 if there is none
  bool commutative = false;
  bool broadcasting = false;
  bool random = false;
  bool constant = false;    // it stands for a constant, and `$op` passes it over
  bool expanding = false;   // its axes count in the result's rank, not the first input's
  bool front_axes = false;  // it takes no negative axes
  bool function = false;    // the host gets its definition as a function
  Slice placements;         // one for each parameter
  Slice results;
  /// `where E`: when this version means what the newest does. Here literal defaults are filled in.
  ExprId agrees = no_index;
  std::uint32_t slot_count = 0;
  SourceRange range;
};

/// The traits that the engine itself knows. Those of Program::traits follow them.
enum class Trait : std::uint8_t {
  commutative,
  broadcasting,
  random,
  constant,
  reads,
  writes,
  distinct,    // two equal nodes are never merged
  unfoldable,  // it is computed only when a graph is run on values
  selecting,   // its time does not grow with its operands
};
inline constexpr std::array<std::string_view, 9> trait_names = {
    "commutative", "broadcasting", "random",     "constant", "reads",
    "writes",      "distinct",     "unfoldable", "selecting"};

/// `type name was "spelling"`.
struct HostType {
  Text name, spelling;
};

struct OperatorDeclaration {
  Text domain, name;
  Slice parameters;
  std::uint32_t input_count = 0;  // of the newest form
  Slice versions;                 // oldest first
  /// `define`: a function that computes it in its newest meaning. That function takes the
  /// operator's parameters in order, with defaults filled in, and then `outputs`.
  std::uint32_t definition = no_index;
  std::uint64_t traits = 0;
  bool is_borrowed = false;  // it is another dialect's, which computes it

  bool has(Trait trait) const { return (traits >> static_cast<int>(trait) & 1) != 0; }
};

}  // namespace graft
