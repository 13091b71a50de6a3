// What the instructions on nodes do. An unset value means that the instruction fails.
#pragma once

#include <optional>

#include "interp/context.hpp"

namespace graft {

/// Whether the model's opset has the node's operator, and it means there what the newest does.
bool has_newest_meaning(Context& context, NodeId node);
/// `pattern` is in Program::name_patterns, or no_index for `$op`.
bool matches_name(Context& context, NodeId node, std::uint32_t pattern);

/// If absent: none when `raw`, and otherwise the default.
Value read_parameter(Context& context, NodeId node, std::uint32_t parameter, bool raw);
Value read_input(Context& context, NodeId node, std::uint32_t position, bool raw);
Value read_named(Context& context, NodeId node, std::string_view name, bool raw);
Value read_inputs(Context& context, NodeId node, std::uint32_t first);
/// `count` is the number to fit the list to, or no_index.
Value read_results(Context& context, NodeId node, std::uint32_t count);

/// Something that a node has and its pattern does not allow.
struct Unnamed {
  enum class Kind : std::uint8_t { input, attribute, meaning };
  Kind kind;
  std::uint32_t position = 0;  // of an input
  std::string_view name;       // empty for an input without one
  Value found;
  Value usual;  // the default: none if there is none, or unknown
};
/// `node` is the register that `node` or `any_node` wrote.
std::optional<Unnamed> find_unnamed(Context& context, Value node, const NamedArguments& listed);
Value other_attributes(Context& context, Value node, const NamedArguments& listed);

}  // namespace graft
