#include "onnx/io/part_reader.hpp"

#include <fmt/format.h>

#include <graft/diagnostic.hpp>

#include "base/limits.hpp"

namespace graft::onnx {
namespace {

double read_float(const char* bytes) {
  float number = 0;
  std::memcpy(&number, bytes, sizeof number);
  return number;
}

bool is_nameless(std::string_view name) { return name.empty() || name == "?" || name == "-1"; }

Tensor real_tensor(Tensor::Shape shape, std::span<const double> numbers) {
  Tensor tensor = Tensor::allocate(DType::f32, shape);
  std::copy(numbers.begin(), numbers.end(), tensor.writable<float>());
  return tensor;
}

}  // namespace

void check_nesting(int depth) {
  if (depth <= limits::subgraph_nesting) return;
  throw Error(
      fmt::format("subgraphs are nested deeper than the limit of {}", limits::subgraph_nesting));
}

std::optional<Size> declared_size(std::string_view message) {
  std::optional<Size> size;
  for (Fields fields(message); fields.next();) {
    if (fields.key() != type_field::dim_value && fields.key() != type_field::dim_param) continue;
    size.reset();
    if (fields.key() == type_field::dim_value) {
      if (fields.integer() >= 0) size.emplace(fields.integer());
    } else if (!is_nameless(fields.bytes())) {
      size.emplace(std::string(fields.bytes()));
    }
  }
  return size;
}

Dim to_dim(const Size& size, DimTable& table) {
  if (const auto* number = std::get_if<std::int64_t>(&size)) return *number;
  const auto& name = std::get<std::string>(size);
  return is_nameless(name) ? table.fresh() : table.symbol(name);
}

DimList PartReader::shape(std::string_view message) {
  std::vector<Dim> dims;
  for (Fields dim(message); dim.next(type_field::dim);) {
    dims.push_back(to_dim(declared_size(dim.bytes()).value_or("?"), graph_.dims()));
  }
  return graph_.dims().list(dims);
}

ValueType PartReader::type(std::string_view message, bool with_shape) {
  using Kind = ValueType::Kind;
  ValueType type;
  std::string_view tensor_type;
  for (Fields fields(message); fields.next();) {
    switch (fields.key()) {
      case type_field::tensor:
        type.kind = Kind::tensor;
        tensor_type = fields.bytes();
        break;
      case type_field::sequence:
        tensor_type =
            field_bytes(field_bytes(fields.bytes(), type_field::item_type), type_field::tensor);
        type.kind = tensor_type.data() != nullptr ? Kind::sequence : Kind::other;
        // Runtimes do not hold the items to the declared shape.
        with_shape = false;
        break;
      case type_field::map:
      case type_field::opaque:
      case type_field::sparse_tensor:
      case type_field::optional:
        return {.kind = Kind::other};
      default:
        break;
    }
  }
  for (Fields fields(tensor_type); fields.next();) {
    if (fields.key() == type_field::element_type) {
      const std::int64_t code = fields.integer();
      if (code > 0 && code < dtype_count) type.dtype = static_cast<DType>(code);
    } else if (fields.key() == type_field::shape && with_shape) {
      type.shape = shape(fields.bytes());
    }
  }
  return type;
}

ReadTensor PartReader::tensor(std::string_view message) {
  ReadTensor read = read_tensor(message, source_.owner, source_.data_files);
  if (read.stored->data_file || (read.tensor && read.stored->byte_size >= large_tensor_bytes)) {
    source_.movable_tensors.push_back(read.stored);
  }
  return read;
}

OpId PartReader::op(std::string_view domain, std::string_view op_type, std::string_view overload) {
  domain = plain_domain(domain);
  if (overload.empty()) return graph_.intern_op(domain, op_type);
  const OpId op = graph_.intern_op(domain, fmt::format("{}:{}", op_type, overload));
  source_.overloads.emplace(index_of(op), Overload{op_type, overload});
  return op;
}

Attribute PartReader::attribute(std::string_view message, std::string_view* graph) {
  namespace field = attribute_field;
  using Kind = AttributeKind;
  Attribute attribute{.value = Opaque{message}};
  Kind declared = Kind::undefined, present = Kind::undefined;
  std::int64_t integer = 0;
  double real = 0;
  std::string_view text, tensor_message, graph_message;
  bool is_reference = false;
  integers_.clear();
  reals_.clear();
  texts_.clear();
  for (Fields fields(message); fields.next();) {
    const std::string_view bytes = fields.bytes();
    switch (fields.key()) {
      case field::name:
        attribute.name = bytes;
        break;
      case field::type:
        declared = static_cast<Kind>(fields.integer());
        break;
      case field::reference:
        is_reference = !bytes.empty();
        break;
      case field::real:
        present = Kind::real;
        real = read_float(bytes.data());
        break;
      case field::integer:
        present = Kind::integer;
        integer = fields.integer();
        break;
      case field::text:
        present = Kind::text;
        text = bytes;
        break;
      case field::tensor:
        present = Kind::tensor;
        tensor_message = bytes;
        break;
      case field::graph:
        present = Kind::graph;
        graph_message = bytes;
        break;
      case field::reals:
      case packed(field::reals):
        present = Kind::reals;
        if (bytes.size() % sizeof(float) != 0) throw protozero::invalid_length_exception();
        for (std::size_t i = 0; i < bytes.size(); i += sizeof(float)) {
          reals_.push_back(read_float(bytes.data() + i));
        }
        break;
      case field::integers:
      case packed(field::integers):
        present = Kind::integers;
        for_each_varint(bytes, [this](std::int64_t number) { integers_.push_back(number); });
        break;
      case field::texts:
        present = Kind::texts;
        texts_.push_back(bytes);
        break;
      default:
        break;
    }
  }
  if (is_reference) return attribute;
  switch (declared != Kind::undefined ? declared : present) {
    case Kind::real:
      attribute.value = real;
      break;
    case Kind::integer:
      attribute.value = integer;
      break;
    case Kind::text:
      attribute.value = text;
      break;
    case Kind::tensor:
      if (Tensor value = tensor(tensor_message).tensor) attribute.value = std::move(value);
      break;
    case Kind::graph:
      *graph = graph_message;
      break;
    case Kind::reals:
      attribute.value = graph_.keep(std::span<const double>(reals_));
      break;
    case Kind::integers:
      attribute.value = graph_.keep(std::span<const std::int64_t>(integers_));
      break;
    case Kind::texts:
      attribute.value = graph_.keep(std::span<const std::string_view>(texts_));
      break;
    default:
      survey_attribute(message);
  }
  return attribute;
}

Tensor PartReader::constant(const Attribute& attribute) {
  const auto held = [&attribute]<class T>(std::string_view name, T /*type*/) {
    return attribute.name == name ? std::get_if<T>(&attribute.value) : nullptr;
  };
  const auto length = [](auto list) { return std::array{static_cast<std::int64_t>(list.size())}; };
  if (const auto* tensor = held("value", Tensor())) return *tensor;
  if (const auto* number = held("value_int", std::int64_t())) {
    return Tensor::integers({number, 1}).reshaped({});
  }
  if (const auto* list = held("value_ints", std::span<const std::int64_t>())) {
    return Tensor::integers(*list);
  }
  if (const auto* number = held("value_float", double())) return real_tensor({}, {number, 1});
  if (const auto* list = held("value_floats", std::span<const double>())) {
    return real_tensor(length(*list), *list);
  }
  if (const auto* text = held("value_string", std::string_view())) {
    return string_tensor({}, {text, 1});
  }
  if (const auto* list = held("value_strings", std::span<const std::string_view>())) {
    return string_tensor(length(*list), *list);
  }
  return {};
}

void PartReader::mention(std::string_view name) {
  notice(name);
  mentions.push_back(name);
}

void PartReader::survey_graph(std::string_view message) {
  check_nesting(++depth_);
  for (Fields fields(message); fields.next();) {
    switch (fields.key()) {
      case graph_field::node:
        survey_node(fields.bytes());
        break;
      case graph_field::initializer:
        notice(tensor(fields.bytes()).stored->name);
        break;
      case graph_field::sparse_initializer:
        survey_sparse_tensor(fields.bytes());
        break;
      case graph_field::input:
      case graph_field::output:
        mention(field_bytes(fields.bytes(), value_info_field::name));
        break;
      case graph_field::quantization:
        survey_quantization(fields.bytes());
        break;
      default:
        break;
    }
  }
  --depth_;
}

void PartReader::survey_node(std::string_view message) {
  for (Fields fields(message); fields.next();) {
    if (fields.key() == node_field::input) mention(fields.bytes());
    if (fields.key() == node_field::output || fields.key() == node_field::name) {
      notice(fields.bytes());
    }
    if (fields.key() == node_field::attribute) survey_attribute(fields.bytes());
  }
  source_.unseen_operators.push_back(op(field_bytes(message, node_field::domain),
                                        field_bytes(message, node_field::op_type),
                                        field_bytes(message, node_field::overload)));
}

void PartReader::survey_attribute(std::string_view message) {
  for (Fields fields(message); fields.next();) {
    switch (fields.key()) {
      case attribute_field::tensor:
      case attribute_field::tensors:
        tensor(fields.bytes());
        break;
      case attribute_field::graph:
      case attribute_field::graphs:
        survey_graph(fields.bytes());
        break;
      case attribute_field::sparse_tensor:
      case attribute_field::sparse_tensors:
        survey_sparse_tensor(fields.bytes());
        break;
      default:
        break;
    }
  }
}

void PartReader::survey_sparse_tensor(std::string_view message) {
  for (Fields fields(message); fields.next();) {
    if (fields.key() == sparse_field::values || fields.key() == sparse_field::indices) {
      notice(tensor(fields.bytes()).stored->name);
    }
  }
}

void PartReader::survey_quantization(std::string_view message) {
  mention(field_bytes(message, quantization_field::tensor_name));
  for (Fields fields(message); fields.next(quantization_field::parameter);) {
    mention(field_bytes(fields.bytes(), entry_field::value));
  }
}

void PartReader::survey_device_configuration(std::string_view message) {
  for (Fields fields(message); fields.next(device_field::sharding);) {
    mention(field_bytes(fields.bytes(), device_field::sharded_tensor));
  }
}

}  // namespace graft::onnx
