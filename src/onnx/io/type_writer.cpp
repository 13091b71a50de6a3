#include "onnx/io/type_writer.hpp"

#include <algorithm>
#include <boost/container/small_vector.hpp>

#include "base/limits.hpp"
#include "onnx/io/part_reader.hpp"

namespace graft::onnx {
namespace {

using Kind = ValueType::Kind;

// Without these limits, a few nodes that each double a rank or an expression could fill the file.
constexpr std::size_t highest_rank = 64, longest_text = 256;

bool is_size_field(Key key) { return key == type_field::dim_value || key == type_field::dim_param; }

void visit_type(std::string_view type, int depth) {
  if (depth > limits::subgraph_nesting) throw protozero::exception();
  for (Fields fields(type); fields.next();) {
    if (fields.key() == type_field::sequence || fields.key() == type_field::optional) {
      visit_type(field_bytes(fields.bytes(), type_field::item_type), depth + 1);
    }
    if (fields.key() != type_field::tensor) continue;
    for (Fields dim(field_bytes(fields.bytes(), type_field::shape)); dim.next(type_field::dim);) {
      field_bytes(dim.bytes(), type_field::dim_param);
    }
  }
}

// Loading does not look inside the shapes that it does not trust, and a damaged one says nothing.
std::string_view type_in(std::string_view value_info) {
  const std::string_view type = field_bytes(value_info, value_info_field::type);
  try {
    visit_type(type, 0);
    return type;
  } catch (const protozero::exception&) {
    return {};
  }
}

}  // namespace

TypeWriter::TypeWriter(const Graph& graph, const Model::State& state, Encoder& out)
    : graph_(graph), state_(state), out_(out) {
  for (const ValueId input : graph[RegionId{0}].inputs) {
    for (const Dim size : graph.type(input).shape) input_sizes_.insert(text_of(size));
  }
}

const std::string& TypeWriter::text_of(Dim size) {
  static const std::string none;
  if (!size.is_symbolic()) return none;
  std::unique_ptr<std::string>& text = texts_[size.expression()];
  if (text == nullptr) {
    text =
        std::make_unique<std::string>(graph_.dims().is_named(size) ? graph_.dims().text(size) : "");
    if (text->size() > longest_text && role_ != Role::input) text->clear();
  }
  return *text;
}

TypeWriter::Known TypeWriter::known_of(ValueId value) {
  if (const Tensor* tensor = graph_.constant(value)) {
    if (tensor->is_sequence()) return {Kind::sequence, tensor->dtype()};
    constant_shape_.assign(tensor->shape().begin(), tensor->shape().end());
    return {Kind::tensor, tensor->dtype(), constant_shape_};
  }
  const ValueType& type = graph_.type(value);
  if (type.kind == Kind::other) return {};
  Known known{type.kind, type.dtype};
  if (type.shape && type.shape.size() <= highest_rank) known.shape = type.shape;
  return known;
}

void TypeWriter::write(Key key, ValueId value, std::string_view name, Role role,
                       std::string_view declared) {
  role_ = role;
  const std::string_view declared_type = declared.empty() ? declared : type_in(declared);
  const bool is_inferred = role != Role::body_input || declared.empty();
  const Known known = is_inferred ? known_of(value) : Known();
  const bool has_type = known.dtype != DType::unknown || !declared_type.empty();
  if (key == graph_field::value_info && !has_type && declared.empty()) return;
  out_.message(key, [&] {
    out_.text(value_info_field::name, name);
    if (has_type && declared.empty()) return write_undeclared_type(known);
    if (has_type) out_.message(value_info_field::type, [&] { write_type(known, declared_type); });
    for (Fields fields(declared); fields.next();) {
      if (fields.key() == value_info_field::name || fields.key() == value_info_field::type)
        continue;
      out_.refer(fields.whole());
    }
  });
}

void TypeWriter::write_undeclared_type(const Known& known) {
  if (known.kind == last_.kind && known.dtype == last_.dtype && known.shape && last_.shape &&
      std::ranges::equal(*known.shape, last_shape_)) {
    return out_.append(last_bytes_);
  }
  const std::size_t start = out_.size();
  out_.message(value_info_field::type, [&] { write_type(known, {}); });
  last_ = known;
  if (known.shape) last_shape_.assign(known.shape->begin(), known.shape->end());
  last_bytes_ = out_.last(out_.size() - start);
}

void TypeWriter::write_type(const Known& known, std::string_view declared) {
  const auto write_items = [&](Key key, std::string_view container) {
    const bool is_known = key == type_field::sequence && known.kind == Kind::sequence;
    const Known item = is_known ? Known{Kind::tensor, known.dtype, known.shape} : Known();
    out_.message(key, [&] {
      out_.message(type_field::item_type,
                   [&] { write_type(item, field_bytes(container, type_field::item_type)); });
    });
  };
  if (declared.empty() && known.dtype != DType::unknown) {
    if (known.kind == Kind::sequence) return write_items(type_field::sequence, {});
    return out_.message(type_field::tensor, [&] { write_tensor_type(known, {}); });
  }
  for (Fields fields(declared); fields.next();) {
    if (fields.key() == type_field::tensor) {
      out_.message(fields.key(), [&] {
        write_tensor_type(known.kind == Kind::sequence ? Known() : known, fields.bytes());
      });
    } else if (fields.key() == type_field::sequence || fields.key() == type_field::optional) {
      write_items(fields.key(), fields.bytes());
    } else {
      out_.refer(fields.whole());
    }
  }
}

void TypeWriter::write_tensor_type(const Known& known, std::string_view declared) {
  if (known.dtype != DType::unknown) {
    out_.integer(type_field::element_type, static_cast<std::int64_t>(known.dtype));
  }
  std::string_view shape;
  for (Fields fields(declared); fields.next();) {
    if (fields.key() == type_field::shape) {
      shape = fields.bytes();
    } else if (fields.key() != type_field::element_type || known.dtype == DType::unknown) {
      out_.refer(fields.whole());
    }
  }
  if (!known.shape && shape.data() == nullptr) return;
  out_.message(type_field::shape, [&] { write_shape(known, shape); });
}

void TypeWriter::write_shape(const Known& known, std::string_view declared) {
  boost::container::small_vector<std::string_view, 8> sizes;
  for (Fields fields(declared); fields.next(type_field::dim);) sizes.push_back(fields.bytes());
  if (known.shape && known.shape->size() != sizes.size()) sizes.assign(known.shape->size(), {});
  for (std::size_t i = 0; i < sizes.size(); ++i) {
    out_.message(type_field::dim, [&] {
      known.shape ? write_size((*known.shape)[i], sizes[i]) : write_declared_size(sizes[i]);
      for (Fields fields(sizes[i]); fields.next();) {
        if (!is_size_field(fields.key())) out_.refer(fields.whole());
      }
    });
  }
}

void TypeWriter::write_size(Dim size, std::string_view declared) {
  if (size.is_fixed()) return out_.integer(type_field::dim_value, size.fixed());
  const std::string& text = text_of(size);
  if (text.empty()) {
    if (role_ != Role::input || !declared_size(declared)) write_declared_size(declared);
    return;
  }
  const std::optional<Size> earlier =
      role_ == Role::output ? declared_size(declared) : std::nullopt;
  const auto* name = earlier ? std::get_if<std::string>(&*earlier) : nullptr;
  out_.text(type_field::dim_param, name != nullptr && keeps_name(*name, text) ? *name : text);
}

// A name of the output's own contradicts nothing, and a broadcast is one of its operands.
bool TypeWriter::keeps_name(std::string_view name, std::string_view inferred) const {
  if (state_.has_stale_shapes || state_.sizes.contains(name)) return false;
  return !input_sizes_.contains(name) ||
         (inferred.starts_with("broadcast(") && inferred.find(name) != std::string_view::npos);
}

void TypeWriter::write_declared_size(std::string_view declared) {
  if (state_.has_stale_shapes || !state_.sizes.empty()) {
    const std::optional<Size> size = declared_size(declared);
    const auto* name = size ? std::get_if<std::string>(&*size) : nullptr;
    const auto changed = name != nullptr ? state_.sizes.find(*name) : state_.sizes.end();
    if (size && state_.has_stale_shapes) return;
    if (changed != state_.sizes.end()) {
      const auto* number = std::get_if<std::int64_t>(&changed->second);
      return number != nullptr
                 ? out_.integer(type_field::dim_value, *number)
                 : out_.text(type_field::dim_param, std::get<std::string>(changed->second));
    }
  }
  for (Fields fields(declared); fields.next();) {
    if (is_size_field(fields.key())) out_.refer(fields.whole());
  }
}

}  // namespace graft::onnx
