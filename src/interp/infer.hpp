// Inference of a whole graph at once, for tools that show types.
#pragma once

#include <graft/host.hpp>
#include <graft/pack.hpp>
#include <optional>
#include <string>

namespace graft {

/// Fills Graph::type for every live value, with the pack's operator declarations.
void infer_types(const Pack& pack, Host& host);

struct InvalidNode {
  NodeId node;
  std::string reason;
};

/// The first node of region 0 that can never run.
std::optional<InvalidNode> first_invalid_node(const Pack& pack, Host& host);

/// The value of an expression of the rule language, as an `extern fn` would get it. Throws Error.
Argument evaluate(const Dialect& dialect, Host& host, std::string_view expression);

}  // namespace graft
