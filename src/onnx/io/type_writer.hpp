// Writes what is known of values: the inferred facts, and what the file declared beyond them.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "onnx/io/encoder.hpp"
#include "onnx/io/wire.hpp"
#include "onnx/state.hpp"

namespace graft::onnx {

class TypeWriter {
 public:
  enum class Role : std::uint8_t {
    input,       // of the model: callers are held to its shape, so it says only what is a fact
    body_input,  // runtimes read from its declaration how to pass it, so that stays
    output,      // of the model: callers may know its sizes by their names
    inner,
  };

  TypeWriter(const Graph& graph, const Model::State& state, Encoder& out);

  /// A ValueInfoProto. `declared` is the one that the file has for the value, if any. An inner
  /// value of which nothing is known gets none.
  void write(Key key, ValueId value, std::string_view name, Role role,
             std::string_view declared = {});

 private:
  /// A ValueType whose sizes may lie anywhere.
  struct Known {
    ValueType::Kind kind = ValueType::Kind::unknown;
    DType dtype = DType::unknown;
    std::optional<std::span<const Dim>> shape;
  };

  Known known_of(ValueId value);
  void write_undeclared_type(const Known& known);
  void write_type(const Known& known, std::string_view declared);
  void write_tensor_type(const Known& known, std::string_view declared);
  void write_shape(const Known& known, std::string_view declared);
  void write_size(Dim size, std::string_view declared);
  void write_declared_size(std::string_view declared);
  bool keeps_name(std::string_view name, std::string_view inferred) const;
  /// Empty for a size without a name.
  const std::string& text_of(Dim size);

  const Graph& graph_;
  const Model::State& state_;
  Encoder& out_;
  Role role_ = Role::input;
  NameSet input_sizes_;
  boost::unordered_flat_map<std::uint32_t, std::unique_ptr<std::string>> texts_;
  std::vector<Dim> constant_shape_;
  // Most values have the type of the one before, whose bytes are then copied.
  Known last_;
  std::vector<Dim> last_shape_;
  std::string last_bytes_;
};

}  // namespace graft::onnx
