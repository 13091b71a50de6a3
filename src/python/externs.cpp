#include "python/externs.hpp"

#include <cstring>
#include <stdexcept>
#include <type_traits>

#include <graft/onnx.hpp>

#include "base/limits.hpp"

namespace graft::python {
namespace {

/// A value or size of the graph, which means something only in the call that gave it out.
struct Handle {
  Argument argument;
  std::uint64_t call;
};

struct Format {
  DType type;
  char code;  // of Python's `struct`
};
constexpr Format formats[] = {
    {DType::boolean, '?'}, {DType::i8, 'b'},  {DType::u8, 'B'},  {DType::i16, 'h'},
    {DType::u16, 'H'},     {DType::i32, 'i'}, {DType::u32, 'I'}, {DType::i64, 'q'},
    {DType::u64, 'Q'},     {DType::f16, 'e'}, {DType::f32, 'f'}, {DType::f64, 'd'},
};

py::object python_class(const char* name) { return py::module_::import("graft._host").attr(name); }

py::object dtype_to_python(DType type) {
  return type == DType::unknown ? py::none() : python_class("DType")(name(type));
}

py::object dim_to_python(Dim dim, const Call& call) {
  if (dim.is_unknown()) return py::none();
  if (dim.is_fixed()) return py::int_(dim.fixed());
  return python_class("Dim")(to_str(call.host->graph().dims().text(dim)), Handle{dim, call.serial});
}

py::object value_to_python(ValueId value, const Call& call) {
  const Graph& graph = call.host->graph();
  const ValueType& type = graph.type(value);
  py::list sizes;
  for (const Dim size : type.shape) sizes.append(dim_to_python(size, call));
  return python_class("Value")(
      to_str(graph[value].life == Life::live ? call.host->value_name(value) : ""),
      dtype_to_python(type.dtype), type.shape ? py::object(py::tuple(sizes)) : py::none(),
      Handle{value, call.serial});
}

py::object to_python(const Argument& argument, const Call& call) {
  const auto convert = [&]<class T>(const T& given) -> py::object {
    if constexpr (std::is_same_v<T, std::monostate>) {
      return py::none();
    } else if constexpr (std::is_same_v<T, std::string>) {
      return to_str(given);
    } else if constexpr (std::is_same_v<T, DType>) {
      return dtype_to_python(given);
    } else if constexpr (std::is_same_v<T, Dim>) {
      return dim_to_python(given, call);
    } else if constexpr (std::is_same_v<T, ValueId>) {
      return value_to_python(given, call);
    } else if constexpr (std::is_same_v<T, std::vector<Argument>>) {
      py::list items;
      for (const Argument& item : given) items.append(to_python(item, call));
      return {std::move(items)};
    } else {
      return py::cast(given);
    }
  };
  return std::visit(convert, static_cast<const Argument::variant&>(argument));
}

Tensor tensor_from(py::handle object) {
  const py::object view = py::module_::import("builtins").attr("memoryview")(object);
  std::string code = view.attr("format").cast<std::string>();
  const bool is_wide = view.attr("itemsize").cast<std::size_t>() == sizeof(std::int64_t);
  if (code.find_first_of("@=<") == 0) code.erase(0, 1);
  if (code == "l") code = is_wide ? "q" : "i";
  if (code == "L") code = is_wide ? "Q" : "I";
  for (const Format& format : formats) {
    if (code != std::string(1, format.code)) continue;
    std::vector<std::int64_t> shape;
    for (const py::handle size : view.attr("shape")) shape.push_back(size.cast<std::int64_t>());
    Tensor tensor = Tensor::allocate(format.type, shape);
    const py::bytes packed = view.attr("tobytes")();
    const std::string_view bytes = packed;
    if (bytes.size() != tensor.byte_size()) break;
    if (!bytes.empty()) std::memcpy(tensor.writable(), bytes.data(), bytes.size());
    return tensor;
  }
  throw py::type_error("rules cannot take an array with elements of the format '" + code + "'");
}

std::int64_t integer_from(py::handle object) {
  const long long number = PyLong_AsLongLong(object.ptr());
  if (PyErr_Occurred() != nullptr) throw py::error_already_set();
  return number;
}

Argument from_python(py::handle object, const Call& call, int depth = 0) {
  if (depth > limits::syntax_nesting) throw py::value_error("it returned lists nested too deeply");
  if (object.is_none()) return {};
  if (py::isinstance<py::bool_>(object)) return object.cast<bool>();
  if (py::isinstance<py::int_>(object)) return integer_from(object);
  if (py::isinstance<py::float_>(object)) return object.cast<double>();
  if (py::isinstance<py::str>(object)) {
    auto text = object.attr("encode")("utf-8", "surrogateescape").cast<std::string>();
    if (!py::isinstance(object, python_class("DType"))) return text;
    if (const std::optional<DType> type = dtype_named(text)) return *type;
    throw py::value_error("there is no element type '" + text + "'");
  }
  if (py::isinstance<Tensor>(object)) return object.cast<Tensor>();
  if (py::isinstance(object, python_class("Value")) ||
      py::isinstance(object, python_class("Dim"))) {
    const auto handle = object.attr("_handle").cast<Handle>();
    if (handle.call != call.serial) throw py::value_error("it returned a value of an earlier run");
    return handle.argument;
  }
  if (py::isinstance<py::list>(object) || py::isinstance<py::tuple>(object)) {
    std::vector<Argument> items;
    for (const py::handle item : object) items.push_back(from_python(item, call, depth + 1));
    return items;
  }
  if (!py::isinstance<py::buffer>(object)) {
    throw py::type_error(std::string("rules cannot take a ") + Py_TYPE(object.ptr())->tp_name);
  }
  // A NumPy scalar has no length, unlike an array, and is a plain number.
  const bool is_scalar = !py::hasattr(object, "__len__") && py::hasattr(object, "item");
  return is_scalar ? from_python(object.attr("item")(), call, depth + 1) : tensor_from(object);
}

py::object elements_of(const Tensor& tensor, Tensor::Shape shape, std::int64_t& next) {
  if (!shape.empty()) {
    py::list items;
    for (std::int64_t i = 0; i < shape[0]; ++i)
      items.append(elements_of(tensor, shape.subspan(1), next));
    return {std::move(items)};
  }
  const Category kind = category(tensor.dtype());
  if (kind == Category::floating) return py::float_(tensor.real(next++));
  const std::int64_t number = tensor.integer(next++);
  if (kind == Category::boolean) return py::bool_(number != 0);
  return is_signed(tensor.dtype()) ? py::int_(number)
                                   : py::int_(static_cast<std::uint64_t>(number));
}

py::object to_list(const Tensor& tensor) {
  if (tensor.is_sequence() || !is_arithmetic(tensor.dtype()) || tensor.rank() > PyBUF_MAX_NDIM) {
    throw py::type_error("this tensor's elements cannot be listed");
  }
  std::int64_t next = 0;
  return elements_of(tensor, tensor.shape(), next);
}

// pybind11 lets no exception out of here, so elements that Python has no format for are bytes.
py::buffer_info buffer_of(const Tensor& tensor) {
  const std::byte* data = nullptr;
  try {
    if (!tensor.is_sequence() && tensor.byte_size() > 0) data = tensor.data();
  } catch (const std::exception&) {
    data = nullptr;
  }
  void* bytes = const_cast<std::byte*>(data);
  for (const Format& format : formats) {
    if (format.type != tensor.dtype() || (data == nullptr && tensor.size() > 0)) continue;
    const std::vector<py::ssize_t> shape(tensor.shape().begin(), tensor.shape().end());
    const py::ssize_t width = bit_width(format.type) / 8;
    return {bytes,         width, std::string(1, format.code),
            tensor.rank(), shape, py::detail::c_strides(shape, width),
            true};
  }
  return {bytes, 1, "B", static_cast<py::ssize_t>(data != nullptr ? tensor.byte_size() : 0), true};
}

// Runs `work` with the GIL. A Python exception is kept for the caller, and thrown as a `Failure`.
template <class Failure, class Work>
auto in_python(Work work) {
  const py::gil_scoped_acquire held;
  Call& call = Call::current();
  try {
    return work(call);
  } catch (py::error_already_set& error) {
    const auto& raised = call.raised.emplace(std::move(error));
    throw Failure(py::str("{}: {}")
                      .format(raised.type().attr("__name__"), raised.value())
                      .attr("encode")("utf-8", "replace")
                      .cast<std::string>());
  }
}

}  // namespace

void define_arguments(py::module_& module) {
  const py::class_<Handle> handle(module, "Handle");
  py::class_<Tensor>(module, "Tensor", py::buffer_protocol(),
                     "A constant. numpy.asarray gives a read-only view of it.")
      .def_buffer(buffer_of)
      .def_property_readonly("dtype",
                             [](const Tensor& tensor) { return dtype_to_python(tensor.dtype()); })
      .def_property_readonly("shape",
                             [](const Tensor& tensor) {
                               py::list sizes;
                               for (const std::int64_t size : tensor.shape()) sizes.append(size);
                               return py::tuple(sizes);
                             })
      .def("tolist", to_list);
}

Argument to_argument(py::handle object) { return from_python(object, Call::current()); }

ExternFunction extern_function(py::object callable) {
  return [function = share(std::move(callable))](Host& host, std::span<const Argument> arguments) {
    Call::current().host = &host;
    return in_python<std::runtime_error>([&](const Call& call) {
      py::list given;
      for (const Argument& argument : arguments) given.append(to_python(argument, call));
      return from_python((*function)(*given), call);
    });
  };
}

Feed to_feed(py::handle arrays) {
  Feed feed;
  for (const py::handle name : arrays) feed[name.cast<std::string>()] = tensor_from(arrays[name]);
  return feed;
}

Runtime runtime_function(py::object callable) {
  return [function = share(std::move(callable))](Host& model, const Feed& inputs) {
    const std::string bytes = dynamic_cast<const onnx::Model&>(model).serialize();
    return in_python<Error>([&](const Call& /*call*/) {
      py::dict given;
      for (const auto& [name, tensor] : inputs) given[to_str(name)] = tensor;
      std::vector<Tensor> outputs;
      for (const py::handle output : (*function)(py::bytes(bytes), given)) {
        outputs.push_back(tensor_from(output));
      }
      return outputs;
    });
  };
}

}  // namespace graft::python
