// The state of one run of one pack over one host.
#pragma once

#include <fmt/format.h>

#include <algorithm>
#include <boost/container/small_vector.hpp>
#include <deque>
#include <functional>
#include <string>
#include <utility>
#include <vector>

#include <graft/host.hpp>
#include <graft/pack.hpp>

#include "base/arena.hpp"
#include "base/limits.hpp"
#include "interp/attempt.hpp"
#include "interp/budget.hpp"
#include "interp/facts.hpp"
#include "interp/memo.hpp"
#include "interp/operator_table.hpp"
#include "interp/value.hpp"
#include "program/program.hpp"

namespace graft {

template <class T, std::size_t N = 8>
using SmallVector = boost::container::small_vector<T, N>;
using Values = SmallVector<Value>;

template <class T, std::size_t N>
std::span<const T> view(const SmallVector<T, N>& items) {
  return {items.data(), items.size()};
}

/// For a run of the graph's tables that is needed while facts or defaults are asked for: their
/// expressions can add drafts, which moves the tables.
template <class T>
SmallVector<T> copied(std::span<const T> items) {
  return SmallVector<T>(items.begin(), items.end());
}

/// Thrown when a replacement cannot be built here. The rule is not at fault; the match goes back.
struct Refusal {
  std::string reason;
  SourceRange range;
};

/// The run's own tables, with the attempt that is under way and its budget.
class Context : public Attempt, public Budget {
 public:
  /// Two contexts that work on one graph at once must have the same facts.
  Context(const Pack& pack, Host& host, Facts* shared_facts = nullptr);
  Context(const Context&) = delete;
  Context& operator=(const Context&) = delete;

  /// Starts an attempt in `where`: frees the last one's scratch, and renews the limits.
  void begin(RegionId where, NodeId root_node = NodeId::none) {
    if (has_grown()) start = graph.mark();
    if (steps != 0) free_scratch();  // most attempts fail on structure alone
    if (std::exchange(root, root_node) != root_node) earlier_work = 0;
    home = region = where;
  }
  /// Forgets the drafts of this attempt.
  void roll_back() {
    if (!has_grown()) return;
    graph.roll_back(start);
    facts.forget_from(start.values);
  }

  std::span<Value> allocate(std::size_t count) {
    if (count > limits::list_length || arena.reserved() > limits::scratch_bytes)
      fail_allocation(count);
    steps += 1 + count / items_per_step;
    return arena.array<Value>(count);
  }
  Value list(std::span<const Value> items);
  Value list(std::initializer_list<Value> items) { return list({items.begin(), items.size()}); }
  Value text(std::string_view characters);
  Value hold(Tensor tensor);
  /// Counts a computed result against the limit on tensors.
  void charge_tensor(std::size_t bytes);
  /// The memory of the attempt's tensors, lists and strings.
  std::size_t scratch_bytes() const { return tensor_bytes_ + arena.reserved(); }
  /// Whether the run started with this value. Only those raise the limits on tensors.
  bool is_given(ValueId value) const { return index_of(value) < given_values_; }

  /// Null unless `value` is a computed tensor or a constant of the graph.
  const Tensor* known_tensor(Value value) const {
    if (value.is(Value::Kind::tensor)) return &value.as_tensor();
    return value.is_graph() ? graph.constant(value.id()) : nullptr;
  }
  /// A value that exists only when the model runs.
  bool is_staged(Value value) const { return value.is_graph() && !graph.constant(value.id()); }
  /// Of a tensor, computed or in the graph.
  DType dtype(Value value) {
    const Tensor* tensor = known_tensor(value);
    return tensor != nullptr ? tensor->dtype() : facts.type(value.id()).dtype;
  }
  std::optional<int> rank(Value value);
  bool is_sequence(Value value);
  /// A tensor's element type or the host's own type of a value; unknown for anything else.
  Value element_type(Value value);

  void spend(std::uint64_t count = 1) {
    if ((steps += count) > limits::evaluation_steps) fail_steps();
  }
  /// Work that grows with its operands takes steps in proportion, or a loop could multiply it.
  void spend_on_items(std::size_t count) { spend(count / 8); }
  void spend_on_bytes(std::size_t count) { spend(count / 512); }
  void spend_on_dims() { spend(50); }
  /// Throws Error at `range`, with the call stack.
  [[noreturn]] void fail(std::string message) const;
  template <class... Args>
  [[noreturn]] void fail(fmt::format_string<const Args&...> format, const Args&... args) const
      requires(sizeof...(Args) > 0) {
    fail(fmt::format(format, args...));
  }
  [[noreturn]] void refuse(std::string reason) const;

  const Pack& pack;
  const Program& program;
  Host& host;
  Graph& graph;
  DimTable& dims;
  OperatorTable operators;
  Facts& facts;
  Memo memo;
  std::string_view target_name;           // of RunOptions::target
  std::shared_ptr<struct Lender> lender;  // made when a borrowed operator is first computed
  std::function<void(std::string_view)> print;
  std::shared_ptr<const Measurements> measurements;  ///< Null until a rule asks for one.
  std::uint64_t edits = 0;                           // counts the committed changes to the graph
  /// Whether a call on known operands is computed. A test builds its input without that.
  bool computes = true;
  /// Whether a call that cannot be computed is refused, and not built, as in a running `define`.
  bool only_computes = false;
  /// Whether results become constants of a model. They do not when a test runs a graph on values.
  bool is_folding = true;

  /// The place in `params` of Program::params[index].
  std::size_t place_of_param(std::uint32_t index);

 private:
  friend class TemporaryScope;

  static constexpr std::size_t items_per_step = 16;
  SourceRange blamed_range() const {
    return lowered_range.source != no_index ? lowered_range : range;
  }
  bool has_grown() const {
    return graph.value_count() != start.values || graph.node_count() != start.nodes ||
           graph.region_count() != start.regions;
  }
  void free_scratch();
  [[noreturn]] void fail_allocation(std::size_t count) const;
  [[noreturn]] void fail_steps() const;

  void charge_unwinding() const;

  std::vector<std::uint32_t> param_places_, placed_params_;  // each is the other's inverse
  std::deque<Tensor> tensors_;

  std::uint32_t given_values_;
  Facts own_facts_;
};

/// Sets a variable until the end of a scope.
template <class T>
class Scoped {
 public:
  Scoped(T& variable, T value)
      : variable_(variable), old_(std::exchange(variable, std::move(value))) {}
  Scoped(const Scoped&) = delete;
  Scoped& operator=(const Scoped&) = delete;
  ~Scoped() { variable_ = std::move(old_); }

 private:
  T& variable_;
  T old_;
};

/// At its end, the attempt forgets the drafts, lists and tensors that were made, and what was read.
class TemporaryScope {
 public:
  explicit TemporaryScope(Context& context);
  TemporaryScope(const TemporaryScope&) = delete;
  TemporaryScope& operator=(const TemporaryScope&) = delete;
  ~TemporaryScope();

 private:
  Context& context_;
  Scoped<Graph::Mark> start_;
  Arena::Mark arena_;
  Values params_;
  std::size_t values_read_, watched_, tensors_, tensor_bytes_;
};

}  // namespace graft
