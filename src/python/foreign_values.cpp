#include "python/foreign_values.hpp"

#include <pybind11/stl.h>

#include <algorithm>
#include <mutex>

#include "program/library.hpp"
#include "provenance/words.hpp"

namespace graft::python {
namespace {

// In the order of DimParts::Kind.
constexpr std::string_view dim_operations[] = {"", "+", "*", "//", "%", "min", "max", "broadcast"};

Dim dim_from(py::handle given, DimTable& dims) {
  if (given.is_none()) return {};
  if (py::isinstance<py::int_>(given)) return given.cast<std::int64_t>();
  if (py::isinstance<py::str>(given)) return dims.symbol(given.cast<std::string>());
  const auto [operation, left, right] =
      given.cast<std::tuple<std::string, py::object, py::object>>();
  constexpr Dim (DimTable::*methods[])(Dim, Dim) = {
      &DimTable::add, &DimTable::mul, &DimTable::floor_div, &DimTable::mod,
      &DimTable::min, &DimTable::max, &DimTable::broadcast};
  const auto* found =
      std::find(std::begin(dim_operations) + 1, std::end(dim_operations), operation);
  if (found == std::end(dim_operations))
    throw py::value_error("a size cannot be made with '" + operation + "'");
  return (dims.*methods[found - dim_operations - 1])(dim_from(left, dims), dim_from(right, dims));
}

DimList dims_from(py::handle given, DimTable& dims) {
  if (given.is_none()) return {};
  std::vector<Dim> sizes;
  for (const py::handle size : given) sizes.push_back(dim_from(size, dims));
  return dims.list(sizes);
}

DType dtype_from(py::handle given) {
  const auto text = given.cast<std::string>();
  if (const auto type = dtype_named(text)) return *type;
  throw py::value_error("there is no element type '" + text + "'");
}

/// Elements that Python holds, or makes when they are first needed.
class PythonElements final : public TensorSource {
 public:
  explicit PythonElements(py::object data) : data_(share(std::move(data))) {}

  std::span<const std::byte> load() const override {
    const py::gil_scoped_acquire held;
    try {
      *data_ = py::memoryview(PyCallable_Check(data_->ptr()) != 0 ? (*data_)() : *data_);
    } catch (const py::error_already_set& error) {
      throw Error(std::string("cannot read a constant: ") + error.what());
    }
    const Py_buffer& buffer = *PyMemoryView_GET_BUFFER(data_->ptr());
    if (PyBuffer_IsContiguous(&buffer, 'C') == 0)
      throw Error("the elements of a constant must be contiguous");
    return {static_cast<const std::byte*>(buffer.buf), static_cast<std::size_t>(buffer.len)};
  }

 private:
  std::shared_ptr<py::object> data_;
};

template <class T>
std::span<const T> kept(py::handle items, Graph& graph) {
  const auto copy = items.cast<std::vector<T>>();
  return graph.keep(std::span(copy));
}

py::object host_class(const char* name) { return py::module_::import("graft.host").attr(name); }

}  // namespace

ValueType type_from(py::handle given, Graph& graph) {
  if (given.is_none()) return {};
  const auto [dtype, shape, elements] =
      given.cast<std::tuple<std::optional<std::string>, py::object, py::object>>();
  if (dtype && !dtype_named(*dtype)) return graph.host_type(*dtype);
  return {ValueType::Kind::tensor, dtype_named(dtype.value_or("")).value_or(DType::unknown),
          dims_from(shape, graph.dims()), dims_from(elements, graph.dims())};
}

Tensor constant_from(py::handle given) try {
  if (py::isinstance<Tensor>(given)) return given.cast<Tensor>();
  const auto [dtype, shape, data] =
      given.cast<std::tuple<py::object, std::vector<std::int64_t>, py::object>>();
  Tensor tensor = Tensor::stored(dtype_from(dtype), shape, std::make_shared<PythonElements>(data));
  // Matching must not wait for Python, and reads small constants all the time.
  constexpr std::size_t small_bytes = 1024;
  if (tensor.byte_size() > small_bytes) return tensor;
  Tensor copy = Tensor::allocate(tensor.dtype(), shape);
  std::copy_n(tensor.data(), tensor.byte_size(), copy.writable());
  return copy;
} catch (const Error& error) {
  throw py::value_error(error.diagnostics().front().message);
}

Attribute::Payload payload_from(py::handle given, Graph& graph) {
  if (py::isinstance<py::int_>(given)) return given.cast<std::int64_t>();
  if (py::isinstance<py::float_>(given)) return given.cast<double>();
  if (py::isinstance<py::str>(given)) {
    if (py::isinstance(given, host_class("DType")))
      return static_cast<std::int64_t>(dtype_from(given));
    return graph.keep(given.cast<std::string>());
  }
  if (py::isinstance<Tensor>(given) || py::isinstance(given, host_class("Constant")))
    return constant_from(given);
  if (!py::isinstance<py::list>(given) && !py::isinstance<py::tuple>(given))
    throw py::type_error(std::string("an attribute cannot be a ") + Py_TYPE(given.ptr())->tp_name);
  bool has_reals = false;
  std::vector<std::string_view> texts;
  for (const py::handle item : given) {
    has_reals |= py::isinstance<py::float_>(item);
    if (py::isinstance<py::str>(item)) texts.push_back(graph.keep(item.cast<std::string>()));
  }
  if (!texts.empty()) return graph.keep(std::span<const std::string_view>(texts));
  if (has_reals) return kept<double>(given, graph);
  return kept<std::int64_t>(given, graph);
}

Converter::Converter(const Dialect& dialect, const Graph& graph)
    : dialect_(dialect),
      graph_(graph),
      type_class_(host_class("Type")),
      call_class_(host_class("Call")),
      dtype_class_(host_class("DType")) {}

py::object Converter::dim(Dim size) const {
  if (size.is_fixed()) return py::int_(size.fixed());
  DimTable& table = graph_.dims();
  if (size.is_unknown() || !table.is_named(size)) return py::none();
  const DimParts parts = table.parts(size);
  if (parts.kind == DimParts::Kind::symbol) return to_str(table.text(size));
  return py::make_tuple(dim_operations[static_cast<int>(parts.kind)], dim(parts.left),
                        dim(parts.right));
}

py::object Converter::dims(DimList sizes) const {
  if (!sizes) return py::none();
  py::tuple items(sizes.size());
  for (std::size_t i = 0; i < sizes.size(); ++i) items[i] = dim(sizes[i]);
  return {std::move(items)};
}

py::object Converter::type(const ValueType& type) const {
  const std::string_view dtype = type.host_type != nullptr ? type.host_type : name(type.dtype);
  const bool is_known = type.host_type != nullptr || type.dtype != DType::unknown;
  return type_class_(is_known ? py::object(to_str(dtype)) : py::none(), dims(type.shape),
                     dims(type.elements));
}

py::str Converter::op(OpId op) const { return to_str(full_name(graph_.op_name(op))); }

py::dict Converter::attributes(OpId op, std::span<const Attribute> attributes) const {
  const Program& program = dialect_.library().prelude;
  const auto declared_type = [&](std::string_view name) {
    if (const auto index =
            program.find_operator(graph_.op_name(op).domain, graph_.op_name(op).name)) {
      const OperatorVersion& newest =
          part(program.versions, program.operators[*index].versions).back();
      for (const Placement& placement : part(program.placements, newest.placements)) {
        if (placement.kind == Placement::Kind::attribute && program[placement.name] == name)
          return placement.type;
      }
    }
    return AttributeType::any;
  };
  py::dict converted;
  for (const Attribute& attribute : attributes) {
    const auto convert = [&]<class T>(const T& value) -> py::object {
      if constexpr (std::is_same_v<T, std::int64_t>) {
        const AttributeType type = declared_type(attribute.name);
        if (type == AttributeType::dtype && value > 0 && value < dtype_count)
          return dtype_class_(name(static_cast<DType>(value)));
        return type == AttributeType::boolean ? py::object(py::bool_(value != 0)) : py::int_(value);
      } else if constexpr (std::is_same_v<T, RegionId> || std::is_same_v<T, Opaque>) {
        return py::none();
      } else if constexpr (std::is_same_v<T, double> || std::is_same_v<T, std::string_view> ||
                           std::is_same_v<T, Tensor>) {
        return py::cast(value);
      } else {
        return py::tuple(py::cast(std::vector(value.begin(), value.end())));
      }
    };
    converted[to_str(attribute.name)] = std::visit(convert, attribute.value);
  }
  return converted;
}

py::object Converter::call(const graft::Call& call) const {
  py::tuple types(call.operands.size()), constants(call.operands.size());
  for (std::size_t i = 0; i < call.operands.size(); ++i) {
    const Operand& operand = call.operands[i];
    types[i] = operand.present ? type(operand.type) : py::none();
    constants[i] = operand.tensor != nullptr ? py::cast(*operand.tensor) : py::none();
  }
  return call_class_(op(call.op), types, constants, attributes(call.op, call.attributes),
                     call.result_count);
}

}  // namespace graft::python
