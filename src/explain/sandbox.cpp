// Explaining on a copy of an adapter that shares its IR with the original.
#include <graft/query.hpp>

namespace graft {
namespace {

/// Passes on questions about what the adapter knows, and no edit.
class Sandbox final : public Host {
 public:
  explicit Sandbox(Host& adapter)
      : Host(adapter.graph()),
        adapter_(adapter),
        node_count_(graph().node_count()),
        value_count_(graph().value_count()) {}

  void create_constant(ValueId /*value*/, const Origin& /*origin*/) override {}
  void create_node(NodeId /*node*/, const Origin& /*origin*/) override {}
  void replace(ValueId /*from*/, ValueId /*to*/) override {}
  void erase_node(NodeId /*node*/) override {}
  bool edits_interfaces() const override { return adapter_.edits_interfaces(); }

  bool can_replace(ValueId from, ValueId to) const override {
    return !knows(from) || !(knows(to) || graph()[to].life == Life::draft) ||
           adapter_.can_replace(from, to);
  }
  void infer(const Call& call, std::span<ValueType> results) override {
    adapter_.infer(call, results);
  }
  ValueType infer_body_input(const Call& call, std::size_t position) override {
    return adapter_.infer_body_input(call, position);
  }
  bool compute(const Call& call, Computation& computation, std::span<Tensor> results) override {
    return adapter_.compute(call, computation, results);
  }
  std::optional<std::vector<ValueId>> inline_body(NodeId node) override {
    return knows(node) ? adapter_.inline_body(node) : std::nullopt;
  }
  std::string node_name(NodeId node) const override {
    return knows(node) ? adapter_.node_name(node) : Host::node_name(node);
  }
  std::string value_name(ValueId value) const override {
    return knows(value) ? adapter_.value_name(value) : Host::value_name(value);
  }
  std::vector<Annotation> metadata(NodeId node) const override {
    return knows(node) ? adapter_.metadata(node) : Host::metadata(node);
  }

 private:
  bool knows(NodeId node) const { return index_of(node) < node_count_; }
  bool knows(ValueId value) const { return index_of(value) < value_count_; }

  Host& adapter_;
  std::uint32_t node_count_, value_count_;
};

}  // namespace

Explanation explain_on_copy(std::span<const Pack> packs, std::string_view rule, Host& copy,
                            const ExplainOptions& options) {
  Sandbox sandbox(copy);
  return explain_by_rewriting(packs, rule, copy.copies_own_their_ir() ? copy : sandbox, options);
}

}  // namespace graft
