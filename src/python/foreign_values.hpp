// Types, attributes and calls, between the engine and the classes of `graft.host`.
#pragma once

#include <graft/pack.hpp>

#include "python/call.hpp"

namespace graft::python {

/// Each of these needs the GIL, and throws the Python exception that says what is wrong.
ValueType type_from(py::handle given, Graph& graph);
Tensor constant_from(py::handle given);
/// For all but a body.
Attribute::Payload payload_from(py::handle given, Graph& graph);

class Converter {
 public:
  Converter(const Dialect& dialect, const Graph& graph);

  py::object type(const ValueType& type) const;
  py::str op(OpId op) const;
  /// An element type or a bool is given as one where the operator's declaration says so.
  py::dict attributes(OpId op, std::span<const Attribute> attributes) const;
  py::object call(const graft::Call& call) const;

 private:
  py::object dim(Dim size) const;
  py::object dims(DimList sizes) const;

  const Dialect& dialect_;
  const Graph& graph_;
  py::object type_class_, call_class_, dtype_class_;
};

}  // namespace graft::python
