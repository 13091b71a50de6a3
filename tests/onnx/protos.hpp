// Small ONNX models as bytes, and what is in them as text. The field numbers are spelled out here,
// so that the tests do not share a mistake with the reader.
#pragma once

#include <doctest/doctest.h>

#include <cstdint>
#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

#include <graft/onnx.hpp>
#include <graft/rewrite.hpp>

namespace graft::onnx::testing {

using Bytes = std::string;

Bytes field(std::uint32_t number, std::string_view bytes);
Bytes number(std::uint32_t field_number, std::int64_t value);
Bytes entry(std::uint32_t field_number, std::string_view key, std::string_view value);
Bytes floats(const std::vector<float>& numbers);

/// From "Add(a, b) -> y", where the operator may have a domain, and "_" is an empty name.
Bytes node_proto(std::string_view text, const Bytes& more = {});
/// `data` is the fields that hold the elements.
Bytes tensor(std::string_view name, DType type, const std::vector<std::int64_t>& shape,
             const Bytes& data);
Bytes type_proto(DType type, const std::vector<std::int64_t>& shape);

// Fields of a NodeProto.
Bytes named(std::string_view name);
Bytes int_attribute(std::string_view name, std::int64_t value);
Bytes graph_attribute(std::string_view name, const Bytes& graph);
Bytes branches(const Bytes& then_branch, const Bytes& else_branch);

// Fields of a GraphProto.
Bytes node(std::string_view text, const Bytes& more = {});
Bytes input(std::string_view name, DType type = DType::f32,
            const std::vector<std::int64_t>& shape = {2});
Bytes output(std::string_view name);
Bytes value_info(std::string_view name);
Bytes initializer(std::string_view name, const std::vector<float>& numbers);

// Fields of a ModelProto.
Bytes model(const Bytes& graph, int opset = 18, int ir_version = 10);
Bytes import(std::string_view domain, int version, std::uint32_t field_number = 8);
/// The function `local.NAME(x) -> y`; `more` holds its nodes, as field 7.
Bytes function(std::string_view name, const Bytes& more, int opset = 18);

Model parse(const Bytes& bytes);
void run(Model& model, std::string_view rules, const RunOptions& options = {});
Bytes rewritten(const Bytes& bytes, std::string_view rules);
/// "(x) [w] t = Add(x, w); y = If(c) {…} {…}; -> y", in file order. Generated names show as "*".
std::string outline(const Bytes& bytes);
/// Every value of the field at the end of a path of field numbers.
std::vector<Bytes> find_all(const Bytes& message, const std::vector<std::uint32_t>& path);

/// The message of the Error that `action` throws.
template <class Action>
std::string error_of(Action action) {
  try {
    action();
  } catch (const Error& error) {
    return error.diagnostics().front().message;
  }
  return "no error";
}

/// An empty folder that goes with the test.
class Folder {
 public:
  Folder();
  Folder(const Folder&) = delete;
  ~Folder();
  std::filesystem::path operator/(std::string_view name) const { return path_ / name; }
  std::filesystem::path write(std::string_view name, const Bytes& bytes) const;
  Bytes read(std::string_view name) const;
  /// The sorted names in it, with spaces between.
  std::string listing() const;

 private:
  std::filesystem::path path_;
};

}  // namespace graft::onnx::testing
