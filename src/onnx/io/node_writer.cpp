// Writes nodes and their attributes.
#include <algorithm>

#include "onnx/io/writer.hpp"

namespace graft::onnx {

void Writer::write_node(Key key, NodeId node) {
  if (!source_.has(node)) return out_.message(key, [&] { write_new_node(node); });
  if (is_unchanged(node)) return tensors_.copy(source_.field(node));
  out_.message(key, [&] { write_changed_node(node); });
}

bool Writer::is_unchanged(NodeId id) const {
  const Node& node = graph_[id];
  if (node.has_regions || state_.notes.changed(id) != nullptr || has_unsorted_axes(id))
    return false;
  const ValueId* original = source_.operands.data() + node.first_operand;
  for (const ValueId operand : graph_.operands(id)) {
    if (operand == ValueId::none
            ? *original != operand
            : *original == ValueId::none || names_.holder(*original) != operand) {
      return false;
    }
    ++original;
  }
  for (std::uint32_t i = 0; i < node.result_count; ++i) {
    if (names_.holder(graph_.result(id, i)) != graph_.result(id, i)) return false;
  }
  return true;
}

// Before opset 11, ONNX's inference misreads a Squeeze whose axes are out of order, and its checker
// then rejects the right shape that the file declares.
bool Writer::has_unsorted_axes(NodeId node) const {
  constexpr int first_sound_opset = 11;
  if (graph_[node].attribute_count != 1) return false;
  const auto* axes = std::get_if<std::span<const std::int64_t>>(&graph_.attributes(node)[0].value);
  if (axes == nullptr || std::is_sorted(axes->begin(), axes->end())) return false;
  const OpName op = graph_.op_name(graph_[node].op);
  return op.name == "Squeeze" && op.domain.empty() &&
         graph_.opset(graph_[node].region, "") < first_sound_opset;
}

void Writer::write_sorted(const Attribute& axes) {
  const auto given = std::get<std::span<const std::int64_t>>(axes.value);
  std::vector<std::int64_t> sorted(given.begin(), given.end());
  std::sort(sorted.begin(), sorted.end());
  write_attribute({axes.name, std::span<const std::int64_t>(sorted)});
}

void Writer::write_values(NodeId node, std::size_t operand_count) {
  for (const ValueId operand : graph_.operands(node).first(operand_count)) {
    out_.text(node_field::input, operand == ValueId::none ? std::string_view() : name(operand));
  }
  for (std::uint32_t i = 0; i < graph_[node].result_count; ++i) {
    out_.text(node_field::output, name(graph_.result(node, i)));
  }
}

void Writer::write_changed_node(NodeId node) {
  write_values(node, graph_[node].operand_count);
  const Notes* notes = state_.notes.changed(node);
  const Attribute* attribute = graph_.attributes(node).data();
  for (Fields fields(source_.message(node)); fields.next();) {
    const Key key = fields.key();
    if (key == node_field::input || key == node_field::output) continue;
    if (notes != nullptr && (key == node_field::metadata || key == node_field::doc_string))
      continue;
    if (key == node_field::attribute && has_unsorted_axes(node)) {
      write_sorted(*attribute);
      continue;
    }
    const RegionId* body =
        key == node_field::attribute ? std::get_if<RegionId>(&attribute++->value) : nullptr;
    if (body == nullptr) {
      tensors_.copy(fields.whole());
      continue;
    }
    out_.message(key, [&] {
      for (Fields inner(fields.bytes()); inner.next();) {
        if (inner.bytes().data() == source_[*body].message.data()) {
          out_.message(inner.key(), [&] { write_graph(*body); });
        } else if (inner.key() != attribute_field::graph) {
          out_.refer(inner.whole());
        }
      }
    });
  }
  if (notes != nullptr) write_notes(*notes);
}

void Writer::write_new_node(NodeId node) {
  std::span<const ValueId> operands = graph_.operands(node);
  while (!operands.empty() && operands.back() == ValueId::none) {
    operands = operands.first(operands.size() - 1);
  }
  write_values(node, operands.size());
  out_.text(node_field::name, names_.spell(graph_, node, buffer_));
  const OpName op = graph_.op_name(graph_[node].op);
  const auto overload = source_.overloads.find(index_of(graph_[node].op));
  const bool is_overload = overload != source_.overloads.end();
  out_.text(node_field::op_type, is_overload ? overload->second.op_type : op.name);
  for (const Attribute& attribute : graph_.attributes(node)) {
    has_unsorted_axes(node) ? write_sorted(attribute) : write_attribute(attribute);
  }
  if (!op.domain.empty()) out_.text(node_field::domain, op.domain);
  if (is_overload) out_.text(node_field::overload, overload->second.overload);
  if (const Notes* notes = state_.notes.changed(node)) write_notes(*notes);
  use_domain(op.domain);
}

void Writer::write_notes(const Notes& notes) {
  if (!notes.doc_string.empty()) out_.lasting_text(node_field::doc_string, notes.doc_string);
  for (const Host::Annotation& entry : notes.metadata) {
    out_.message(node_field::metadata, [&] {
      out_.text(entry_field::key, entry.key);
      out_.lasting_text(entry_field::value, entry.value);
    });
  }
}

void Writer::write_attribute(const Attribute& attribute) {
  namespace field = attribute_field;
  using Kind = AttributeKind;
  const Attribute::Payload& value = attribute.value;
  out_.message(node_field::attribute, [&] {
    out_.text(field::name, attribute.name);
    Kind kind = Kind::undefined;
    if (const auto* integer = std::get_if<std::int64_t>(&value)) {
      kind = Kind::integer;
      out_.integer(field::integer, *integer);
    } else if (const auto* real = std::get_if<double>(&value)) {
      kind = Kind::real;
      out_.real(field::real, *real);
    } else if (const auto* text = std::get_if<std::string_view>(&value)) {
      kind = Kind::text;
      out_.lasting_text(field::text, *text);
    } else if (const auto* integers = std::get_if<std::span<const std::int64_t>>(&value)) {
      kind = Kind::integers;
      for (const std::int64_t item : *integers) out_.integer(field::integers, item);
    } else if (const auto* reals = std::get_if<std::span<const double>>(&value)) {
      kind = Kind::reals;
      for (const double item : *reals) out_.real(field::reals, item);
    } else if (const auto* texts = std::get_if<std::span<const std::string_view>>(&value)) {
      kind = Kind::texts;
      for (const std::string_view item : *texts) out_.text(field::texts, item);
    } else if (const auto* tensor = std::get_if<Tensor>(&value)) {
      kind = Kind::tensor;
      tensors_.write(field::tensor, *tensor);
    } else if (const auto* body = std::get_if<RegionId>(&value)) {
      kind = Kind::graph;
      out_.message(field::graph, [&] { write_graph(*body); });
    } else {
      // The bytes are a whole attribute, which may have had another name.
      for (Fields fields(std::get<Opaque>(value).bytes); fields.next();) {
        if (fields.key() != field::name) tensors_.copy(fields.whole());
      }
      return;
    }
    out_.integer(field::type, static_cast<std::int64_t>(kind));
  });
}

// No tensor can hold a sequence, so one is put together from its items.
void Writer::write_constant_node(Key key, const Tensor& tensor, const std::string& name) {
  std::vector<std::string> items;
  for (const Tensor& item : tensor.items()) {
    items.push_back(names_.invent(name, "sequence.item", items.size()));
    write_constant_node(key, item, items.back());
  }
  out_.message(key, [&] {
    for (const std::string& item : items) out_.text(node_field::input, item);
    out_.text(node_field::output, name);
    if (!tensor.is_sequence()) {
      out_.text(node_field::op_type, "Constant");
      write_attribute({"value", tensor});
    } else if (items.empty()) {
      out_.text(node_field::op_type, "SequenceEmpty");
      write_attribute({"dtype", static_cast<std::int64_t>(tensor.dtype())});
    } else {
      out_.text(node_field::op_type, "SequenceConstruct");
    }
  });
  use_domain({});
}

void Writer::write_identity(Key key, ValueId value, std::string_view output) {
  out_.message(key, [&] {
    out_.text(node_field::input, name(value));
    out_.text(node_field::output, output);
    out_.text(node_field::op_type, "Identity");
  });
  use_domain({});
}

}  // namespace graft::onnx
