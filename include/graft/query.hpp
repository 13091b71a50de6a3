// Looking at a graph: where a pattern matches, and why a rule does not.
#pragma once

#include <atomic>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <limits>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include <graft/host.hpp>
#include <graft/pack.hpp>

namespace graft {

/// A compiled pattern. Like a Pack, it is immutable and safe to use from many threads at once.
class Query {
 public:
  /// `pattern` is what follows `match` in a rule, with any `where` and `let` clauses. It sees the
  /// definitions of `packs` (paths or dotted names), and of `definitions`. Throws Error.
  Query(const Dialect& dialect, std::string_view pattern, std::span<const std::string> packs = {},
        const PackOptions& options = {}, std::span<const SourceFile> definitions = {});
  const Pack& pack() const { return pack_; }

 private:
  Pack pack_;
};

struct Binding {
  std::string name;
  std::string text;               ///< As `print` shows it.
  std::string json;               ///< Whole, except for the elements of a large tensor.
  ValueId value = ValueId::none;  ///< If it is a value of the graph.
};

/// The first way in which a pattern matches at `root`.
struct Found {
  NodeId root = NodeId::none;
  std::vector<NodeId> nodes;  ///< The root first.
  std::vector<Binding> bindings;
};

struct Matches {
  std::size_t count = 0;     ///< The nodes at which the pattern matches.
  std::vector<Found> found;  ///< The first FindOptions::limit of them, in the graph's order.
};

struct FindOptions {
  std::size_t limit = std::numeric_limits<std::size_t>::max();
  /// Set it from any thread to make the search throw Error.
  const std::atomic<bool>* cancel = nullptr;
  NodeId root = NodeId::none;  ///< If set, the only node to try.
};

/// A match counts whether or not its nodes could be removed. The graph only gains inferred types.
Matches find(const Query& query, Host& host, const FindOptions& options = {});

std::string render(const Matches& matches, const Host& host, bool colour = false);
std::string to_json(const Matches& matches, const Host& host);
/// For Graphviz: each match, with the nodes around it.
std::string to_dot(const Matches& matches, const Host& host);

/// Inputs, outputs, opsets, operator counts and sizes.
std::string summarize(const Dialect& dialect, Host& host);

struct Reason {
  std::string message;
  Location location;        ///< The part of the rule; or the rule that came first.
  std::vector<Note> uses;   ///< The named patterns that led there, innermost first.
  std::string alternative;  ///< Where it parts from the first reason of its obstacle, as written.
};

/// Nodes at which a rule fails in the same way.
struct Miss {
  std::vector<std::string> nodes;  ///< The reasons speak of the first.
  std::string target;              ///< Its operator.
  /// What stopped the match, and then what would stop it next. Each has a reason for every
  /// alternative that was open, the nearest first.
  std::vector<std::vector<Reason>> obstacles;
  bool is_complete = false;  ///< Nothing else stands in the way.
  std::string note;
};

struct Explanation {
  std::string rule;  ///< Empty for a Query.
  Location location;
  std::vector<std::string> fired;  ///< The roots at which it fires.
  std::size_t missed = 0;          ///< The other nodes that could be its root.
  std::size_t kinds = 0;           ///< How many Misses they make.
  std::vector<Miss> misses;        ///< The nearest ExplainOptions::limit of those.
  std::vector<std::string> notes;  ///< About the graph that the rule saw.
};

struct ExplainOptions {
  /// A node, or one of its values. It may be the root, or lie inside the intended match.
  std::optional<std::string> at;
  std::size_t limit = 3;
  std::vector<std::string> disabled;  ///< As in RunOptions.
  /// Set it from any thread to make the explanation throw Error.
  const std::atomic<bool>* cancel = nullptr;
  /// These two are as in RunOptions.
  std::function<bool(NodeId)> may_touch;
  const Pack* target = nullptr;
};

/// Applies `packs` to `scratch`, as far as the last stage that has the rule, and tells what the
/// rule met. `rule` is a name, or "pack.name". Rules print nothing. Throws Error.
Explanation explain_by_rewriting(std::span<const Pack> packs, std::string_view rule, Host& scratch,
                                 const ExplainOptions& options = {});
/// The same on a copy of an adapter. Unless Host::copies_own_their_ir, it is told of no edit.
Explanation explain_on_copy(std::span<const Pack> packs, std::string_view rule, Host& copy,
                            const ExplainOptions& options);

/// The same on a copy, which leaves `host` and its IR as they are.
template <std::derived_from<Host> CopyableHost>
Explanation explain(std::span<const Pack> packs, std::string_view rule, const CopyableHost& host,
                    const ExplainOptions& options = {}) {
  CopyableHost scratch(host);
  return explain_on_copy(packs, rule, scratch, options);
}
/// The nearest misses of a pattern. The graph only gains inferred types.
Explanation explain(const Query& query, Host& host, const ExplainOptions& options = {});

std::string render(const Explanation& explanation, bool colour = false);
std::string to_json(const Explanation& explanation);

}  // namespace graft
