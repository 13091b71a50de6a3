// Why an instruction failed, in words. The registers must be as they were then.
#pragma once

#include <cstdint>
#include <span>
#include <string>

#include "explain/code_map.hpp"
#include "interp/node_view.hpp"
#include "match/matcher.hpp"
#include "rewrite/plan.hpp"

namespace graft {

/// How much of what was wanted is there.
enum class Nearness : std::uint8_t { far, same_kind, close, all_but_rounding };

struct Cause {
  std::string message;  // with every name in backticks, so that like causes can be told
  Nearness nearness = Nearness::far;
  InstructionSource source;    // without a range for that of the instruction
  bool has_details = false;    // the message has sizes or values that like causes differ in
  NodeId node = NodeId::none;  // what stands where another node was wanted
};

Cause cause_of(Context& context, const Match& match, std::uint32_t at);
Cause cause_of(Context& context, const Match& match, const Objection& objection);
/// For a subject that the operator of a `dispatch` case does not compute.
Cause wrong_operator(Context& context, Value subject, std::span<const DispatchCase> wanted);

/// For a `check` whose condition is false or unknown.
Cause failed_condition(Context& context, const Match& match, const Instruction& check);
/// For an expression, or several, that needed what Context::unknown_range covers.
Cause unknown_fact(Context& context, const Match& match, std::span<const ExprId> expressions);

/// What stands somewhere, without its type: "Mul `m`", "the input `x`".
std::string thing(Context& context, Value value);
/// As `describe`, with the names of values in backticks.
std::string value_words(Context& context, Value value);

}  // namespace graft
