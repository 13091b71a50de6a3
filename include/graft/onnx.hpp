// The ONNX host.
#pragma once

#include <filesystem>
#include <memory>
#include <string>
#include <string_view>

#include <graft/host.hpp>
#include <graft/pack.hpp>
#include <graft/rewrite.hpp>

namespace graft::onnx {

/// The ONNX operators of every opset, and the `std.*` packs.
Dialect dialect();

inline constexpr int newest_opset = 26;

/// An ONNX model. Region 0 is its main graph. A copy is independent, and shares the weights.
class Model final : public Host {
 public:
  /// Maps the file; weights are read only when a rule asks. Throws Error, naming file and cause.
  static Model load(const std::filesystem::path& path);
  /// From a serialized ModelProto. `owner` keeps the bytes alive; `name` is for messages.
  static Model parse(std::string_view bytes, std::shared_ptr<const void> owner,
                     std::string_view name = "the model");
  /// A model whose main graph is then filled through `graph()`.
  static Model empty(int opset = newest_opset);

  /// The file, and any external data beside it, appear whole or not at all. Throws Error.
  void save(const std::filesystem::path& path) const;
  std::string serialize() const;

  /// Converts every node to a newer opset. Throws Error naming one that it cannot convert, and then
  /// changes nothing. Observers are told of each edit, and have no veto.
  void raise_opset(int opset, std::span<Observer* const> observers = {});

  Model(const Model& other);
  Model(Model&& other) noexcept;
  Model& operator=(Model&& other) noexcept;
  ~Model() override;

  void create_constant(ValueId value, const Origin& origin) override;
  void create_node(NodeId node, const Origin& origin) override;
  void replace(ValueId from, ValueId to) override;
  void erase_node(NodeId node) override;
  void erase_constant(ValueId value) override;
  bool can_replace(ValueId from, ValueId to) const override;
  void infer(const Call& call, std::span<ValueType> results) override;
  ValueType infer_body_input(const Call& call, std::size_t position) override;
  bool compute(const Call& call, Computation& computation, std::span<Tensor> results) override;
  std::optional<std::vector<ValueId>> inline_body(NodeId node) override;
  std::string node_name(NodeId node) const override;
  std::string value_name(ValueId value) const override;
  std::vector<Annotation> metadata(NodeId node) const override;
  void set_metadata(NodeId node, const Annotation& annotation) override;
  std::string_view stack_trace(NodeId node) const override;
  NodeId copied_from(NodeId node, const Origin& origin) const override;

  struct State;

 private:
  Model();
  std::unique_ptr<State> state_;
};

}  // namespace graft::onnx
