// The names of a model's nodes and values, as rewrites pass them on.
#pragma once

#include <cstdint>
#include <deque>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include <graft/graph.hpp>

#include "onnx/io/source.hpp"

namespace graft::onnx {

/// A name from the file is identified by the value that had it there. One value at a time holds it,
/// and it never leaves its region. Everything else is named from its origin and its id, which makes
/// the name unique in all scopes and lets it be spelled only when asked for.
class Names {
 public:
  explicit Names(const Source& source) : source_(&source) {}

  /// Records what a new node or value was made from, and by which rule.
  void derive(const Graph& graph, NodeId node, NodeId from, std::string_view rule);
  void derive(ValueId value, NodeId from, std::string_view rule);
  /// Gives `node` the very name of `from`, which is about to go.
  void inherit(NodeId node, NodeId from);

  /// The name from the file that a value holds, or none.
  ValueId held_by(ValueId value) const {
    const ValueId name = last_name(value);
    return name != ValueId::none && holder(name) == value ? name : ValueId::none;
  }
  ValueId holder(ValueId name) const { return holders_.empty() ? name : holders_[index_of(name)]; }
  /// Hands the name that `from` holds, if any, to `to`, which gives up its own.
  void pass(ValueId from, ValueId to);
  void release(ValueId value);
  /// The name that a value holds. If it has none, what it is called now becomes one.
  ValueId hold(const Graph& graph, ValueId value);
  /// A name that the file does not declare. `holder` may be none.
  ValueId add(std::string_view text, ValueId holder) {
    return add_name(text, ValueId::none, holder);
  }
  /// A new name, which takes the place of `name` and has its declaration in the file.
  ValueId rename(ValueId name, std::string_view text);
  std::string_view text(ValueId name) const {
    return source_->has(name) ? source_->name(name) : std::string_view(given(name).text);
  }
  /// What a name was before any renaming; none if it is not from the file.
  ValueId in_file(ValueId name) const {
    return name == ValueId::none || source_->has(name) ? name : given(name).in_file;
  }

  /// The views last until the next call with the same `buffer`.
  std::string_view spell(const Graph& graph, NodeId node, std::string& buffer) const;
  std::string_view spell(const Graph& graph, ValueId value, std::string& buffer) const;
  /// For a value that only the written file has; `role` holds a dot, which no rule's name does.
  std::string invent(std::string_view stem, std::string_view role, std::size_t number) const;

 private:
  struct Lineage {
    static constexpr std::uint32_t no_rule = ~0U, inherited = no_rule - 1;
    NodeId origin = NodeId::none;  // a node that no rule made
    std::uint32_t rule = no_rule;
  };

  /// A name that the file does not have. Their ids follow those of the file's values.
  struct Given {
    std::string text;
    ValueId in_file;
  };

  const Given& given(ValueId name) const { return given_[index_of(name) - source_->names.size()]; }
  ValueId add_name(std::string_view text, ValueId in_file, ValueId holder);
  void assign(ValueId name, ValueId value);
  ValueId last_name(ValueId value) const {
    if (index_of(value) < last_names_.size()) return last_names_[index_of(value)];
    return source_->has(value) ? value : ValueId::none;
  }
  void start_tracking();
  Lineage lineage(NodeId node) const;
  Lineage lineage(ValueId value) const;
  Lineage descend(NodeId from, std::string_view rule);
  void append_origin(const Graph& graph, NodeId node, std::string& buffer) const;
  void append_suffix(std::string_view role, std::size_t number, std::string& buffer) const;

  const Source* source_;
  // Both stay empty until a name moves.
  std::vector<ValueId> last_names_, holders_;
  std::deque<Given> given_;  // so that views of their texts last
  std::set<std::string, std::less<>> given_lookalikes_;
  // By id, counted from the first that is not in the file.
  std::vector<Lineage> new_nodes_, new_values_;
  std::vector<std::string> rules_;
  boost::unordered_flat_map<std::size_t, std::uint32_t> rules_by_hash_;
};

}  // namespace graft::onnx
