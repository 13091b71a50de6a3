// Makes a graph that a rule's pattern matches, by walking the pattern. It builds operands before
// their users and computes each node on sample values at once, so an invalid node or a false
// `where` costs only another try at the nearest choices.
#pragma once

#include <deque>
#include <functional>
#include <map>

#include "check/verify/conditions.hpp"
#include "check/verify/instance.hpp"
#include "check/verify/proposals.hpp"

namespace graft::check {

/// What stays the same for all instances of one rule.
struct Subject {
  Subject(const Dialect& dialect, const Pack& pack, const Rule& rule, const HostFactory& make_host);

  const Pack& pack;
  const Rule& rule;
  const HostFactory& make_host;
  Conditions conditions;
  SampleFunctions samples;
  /// What `target()` gives, unless it is empty.
  std::string_view target;
  /// The older opsets at which some operator has changed, newest first.
  std::vector<int> opsets;
  /// False for an IR of scalars: no operator broadcasts or has an axis, and no test gives a size.
  bool has_tensors;
};

struct Generated {
  std::optional<Instance> instance;
  Tape tape;
  std::vector<PatternId> alternatives;  // those that were taken
  std::size_t tries = 0;
};

Generated generate(Subject& subject, const Tape& tape, Random& random);

/// What the user of an operand would like it to be.
struct Wish {
  Proposal proposal;
  DType dtype = DType::unknown;
  TypeSet allowed = any_type;
  /// Its user's other operands were made to fit this shape.
  bool is_firm = false;
  bool broadcasts = false;
};

/// Each function that makes something gives an unset Value or false if it fails. The caller then
/// goes back to a mark, or fails too.
class Generator {
 public:
  Generator(Subject& subject, Choices& choices);
  Generated run();

 private:
  friend class NodeMaker;
  /// Has the last word on a value, once it is made.
  using Accept = std::function<bool(Value)>;
  struct Mark {
    Bindings::Mark bindings;
    std::size_t choices, alternatives, spare_results;
  };
  /// All that a pattern asks of one value, with its alternatives decided.
  struct Demands {
    Value given;  // none if it is to be absent
    bool is_constant = false;
    TypeSet types = any_type;
    std::vector<Slot> names;
    std::vector<PatternId> dtypes, shapes, contents;
    PatternId node = no_index, results = no_index;
  };

  // generator.cpp
  Mark mark() const;
  void undo(const Mark& mark);
  bool add_root(PatternId pattern, std::vector<ValueId>& outputs);
  Value operand(PatternId pattern, Wish wish);
  bool collect(PatternId pattern, const Wish& wish, Demands& demands);
  void refine(const Demands& demands, Wish& wish);
  bool finish(const Demands& demands, Value value);
  Value recurse(const Pattern& use, const Wish& wish);
  /// Makes `count` members of a run. A name that they bind becomes a list.
  bool for_members(std::size_t count, const std::function<bool(std::size_t)>& make);
  PatternId choose(const Pattern& alternatives);
  /// Whether the pattern leaves no freedom in the shape: it has a node, or a name that is bound.
  bool is_rigid(PatternId pattern);
  bool settle();

  // leaves.cpp
  Value leaf(const Demands& demands, const Wish& wish);
  Value new_input(DType type, const Shape& shape);
  Value new_constant(Value plain, DType type);
  Value hold(Tensor tensor);
  DType choose_dtype(const Wish& wish);
  Value number(DType type);
  Value with_symbols(Value list);
  /// A plain value that matches the pattern, as near to `proposed` as it can be.
  Value conform(PatternId pattern, Value proposed);
  Value conform_list(const Pattern& list, Value proposed);
  bool match(PatternId pattern, Value value);
  Value list_of(const Shape& numbers);
  /// With each symbol as the number that it has among the sample values.
  Value concrete(Value plain);
  std::optional<Shape> shape_in(Value list);

  // nodes.cpp
  Value node(const Demands& demands, const Wish& wish, const Accept& accept);

  const Tensor* sample(Value value) const;
  std::span<const PatternId> children(const Pattern& pattern) const {
    return part(program_.pattern_indices, pattern.children);
  }

  Subject& subject_;
  const Program& program_;
  Choices& choices_;
  Dice dice_;
  int opset_;
  DType usual_type_;
  bool has_symbols_;
  std::unique_ptr<Host> host_;
  Context context_;
  Bindings rule_bindings_;
  Bindings* bindings_ = &rule_bindings_;
  std::map<ValueId, Tensor> samples_;
  std::vector<ValueId> inputs_;
  std::map<std::uint32_t, std::int64_t> symbol_sizes_;
  std::vector<PatternId> alternatives_;
  std::vector<ValueId> spare_results_;  // that may be outputs too
  std::size_t tries_ = 0, most_tries_;
  int recursion_depth_ = 0;
};

inline bool is_made(Value value) { return !value.is(Value::Kind::unset); }
constexpr TypeSet type_bit(DType type) { return TypeSet{1} << static_cast<int>(type); }

}  // namespace graft::check
