// The SSA example, as the tests beside this file use it.
#pragma once

#include <cstdint>
#include <initializer_list>
#include <string>
#include <string_view>

#include <graft/pack.hpp>

#include "examples/ssa/adapter.hpp"

namespace graft::ssa_tests {

/// The example's dialect, with these words taken out of its text.
Dialect dialect_without(std::initializer_list<std::string_view> words);
const Dialect& dialect();
const Pack& peepholes();

struct Source {
  ssa::Function function;
};

/// The function comes first, so that it is made before the adapter and outlives it.
struct Program : Source, ssa::Adapter {
  explicit Program(std::string_view text) : Source{ssa::parse(text)}, ssa::Adapter(function) {}
};

/// Says with set_has_effects alone that its loads and calls have effects.
void mark_loads_and_calls(Graph& graph);

/// What the function does with a few sets of arguments.
std::string behaviour(const ssa::Function& function);

/// The text of a function with at least so many instructions. Its control flow is arbitrary, so
/// its loops may have several entries and need not end.
std::string random_function(std::uint32_t seed, std::size_t least_instructions = 0);

/// Why `rule` does not fire: the messages of its nearest misses. It rewrites the host.
std::string why_not(const Pack& pack, std::string_view rule, Host& host);

}  // namespace graft::ssa_tests
