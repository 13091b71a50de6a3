// A rule's clauses, as far as they can steer the generator. They are only advice here: the engine
// decides afterwards whether the rule fires.
#pragma once

#include <functional>
#include <map>
#include <optional>
#include <vector>

#include "interp/context.hpp"

namespace graft::check {

/// A clause, or one side of an `and` in it.
struct Condition {
  const Clause* clause;
  ExprId expression;
  std::vector<Slot> reads;
};

/// What is worked out once for each clause of a program.
class Conditions {
 public:
  explicit Conditions(const Program& program) : program_(program) {}

  /// Without those that ask who uses a value, which a graph cannot tell while it is being made.
  const std::vector<Condition>& of(std::uint32_t clause);
  /// The numbers that stand in the clauses that were asked for.
  const std::vector<double>& numbers() const { return numbers_; }
  /// Whether an expression reads a variable of its clause for which `holds` is true.
  bool reads_any(const Clause& clause, ExprId expression, const std::function<bool(Slot)>& holds);

 private:
  void add(const Clause& clause, ExprId expression, std::vector<Condition>& conditions);
  void visit(ExprId expression, const std::function<void(const Expr&)>& visitor);
  bool needs_whole_graph(ExprId expression);
  bool needs_whole_graph(Slice statements);

  const Program& program_;
  std::map<std::uint32_t, std::vector<Condition>> conditions_;
  std::map<std::uint32_t, bool> functions_;
  std::vector<double> numbers_;
};

/// The variables of a rule while its graph is made, and the conditions that wait for them.
class Bindings {
 public:
  /// Matches a pattern against a value that is given.
  using Matcher = std::function<bool(PatternId, Value)>;
  struct Mark {
    std::size_t bound, waiting, decided;
  };

  Bindings(Context& context, Conditions& conditions, std::uint32_t slot_count)
      : context_(context), conditions_(conditions), slots_(slot_count) {}

  bool has(Slot slot) const { return !slots_[slot].is(Value::Kind::unset); }
  Value operator[](Slot slot) const { return slots_[slot]; }
  void set(Slot slot, Value value);
  /// Unset if it fails.
  Value evaluate(ExprId expression);

  void expect(Slice clauses);
  /// Decides each condition whose variables are now bound. False if one does not hold.
  bool settle(const Matcher& match);
  /// The patterns of the clauses `where slot is …`, which then wait no more.
  std::vector<PatternId> take_patterns(Slot slot);
  /// What a waiting condition allows `through(slot)` to be, or the variable itself without one.
  std::span<const Value> allowed(Slot slot, std::optional<Builtin> through);

  Mark mark() const { return {bound_.size(), waiting_.size(), decided_.size()}; }
  void undo(const Mark& mark);
  /// The variables that were bound since, oldest first.
  std::span<const Slot> bound_since(const Mark& mark) const {
    return std::span(bound_).subspan(mark.bound);
  }

  /// The conditions before this one are set aside.
  std::size_t first_open = 0;

 private:
  struct Waiting {
    const Condition* condition;
    bool is_decided = false;
  };

  void decide(std::size_t index);
  bool holds(const Condition& condition, const Matcher& match);
  bool is_subject(ExprId expression, Slot slot, std::optional<Builtin> through) const;

  Context& context_;
  Conditions& conditions_;
  std::vector<Value> slots_;
  std::vector<Slot> bound_;
  std::vector<Waiting> waiting_;
  std::vector<std::size_t> decided_;
};

}  // namespace graft::check
