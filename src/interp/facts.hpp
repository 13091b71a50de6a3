// Types and shapes, inferred when first asked for and kept current as the graph changes.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include <graft/host.hpp>

namespace graft {

class Context;

/// Each fact is proven, so none has to be taken back. Until `start_over`, they only get better.
class Facts {
 public:
  explicit Facts(Context& context);

  /// The reference lasts until the graph grows.
  const ValueType& type(ValueId value) {
    if (!is_ready(value)) resolve(value);
    return graph_.type(value);
  }
  /// Infers the type of each live value, and tells the host so.
  void complete();
  ValueType type_of(const Tensor& tensor);
  /// Why no run of the node can succeed; empty unless that is proven.
  std::string_view fault(NodeId node);
  /// Adds `more` to what is known of a value. Between equally good sizes, those of `more` win.
  void adopt(ValueId value, const ValueType& more);

  /// Whether the users of `from` can learn something when `to` takes its place.
  bool improves(ValueId from, ValueId to);
  /// Infers `node` again, if it ever was, and so on downstream. Adds the values that changed.
  void update(NodeId node, std::vector<ValueId>& changed);
  void forget_from(std::size_t value_count);
  /// A size keeps what was known of it when a rewrite finds it a name that is no better, which
  /// hides that it equals other sizes of that name. If that has happened, or an unknown size can
  /// now be told, all is inferred again, old facts only fill the gaps, and the result is true.
  bool start_over();

 private:
  bool is_ready(ValueId value) const {
    return index_of(value) < ready_.size() && ready_[index_of(value)] != 0;
  }
  void resolve(ValueId value);
  bool push_unready(std::span<const ValueId> values);
  bool push_needs(ValueId value);
  void infer_leaf(ValueId value);
  void infer(NodeId node, std::vector<ValueId>* changed);
  bool settle(ValueId value, const ValueType& inferred);
  DimList merge(ValueId value, DimList known, DimList more);
  /// A name for a size of `value` that inference left unknown.
  Dim own_symbol(ValueId value);
  bool is_own_symbol(Dim dim, ValueId value) const;
  int quality(Dim dim) const;

  Context& context_;
  Graph& graph_;
  std::vector<std::uint8_t> ready_;
  std::vector<ValueId> stack_;
  std::vector<ValueId> symbol_owners_;     // by Dim::expression
  std::map<ValueId, std::string> faults_;  // by the first result of their node
  bool has_rival_names_ = false;
  std::size_t stale_count_ = 0;  // the values before this were inferred before start_over
};

}  // namespace graft
