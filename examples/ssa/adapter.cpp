#include "adapter.hpp"

#include <algorithm>
#include <unordered_map>

namespace ssa {
namespace {

using graft::DType;
using graft::index_of;
using graft::NodeId;
using graft::ValueId;

DType dtype_of(Type type) {
  return type == Type::boolean ? DType::boolean : type == Type::i32 ? DType::i32 : DType::i64;
}

Type type_of(DType type) {
  if (type == DType::unknown) return Type::ptr;
  return type == DType::boolean ? Type::boolean : type == DType::i32 ? Type::i32 : Type::i64;
}

/// The names that dialect.rule has for an instruction's words.
std::vector<std::string_view> word_names(Opcode opcode) {
  if (opcode == Opcode::cmp) return {"predicate"};
  if (opcode == Opcode::call) return {"callee"};
  if (opcode == Opcode::jump) return {"to"};
  if (opcode == Opcode::branch) return {"then", "otherwise"};
  return {};
}

std::vector<graft::Attribute> attributes_of(graft::Graph& graph, const Instruction& instruction) {
  std::vector<graft::Attribute> attributes;
  for (const std::string_view name : word_names(instruction.opcode)) {
    attributes.push_back({name, graph.keep(instruction.words[attributes.size()])});
  }
  // The result's type is an attribute where it does not follow from the operands.
  const Opcode opcode = instruction.opcode;
  if (opcode != Opcode::convert && opcode != Opcode::load && opcode != Opcode::call) {
    return attributes;
  }
  attributes.push_back({"type", std::string_view("ptr")});
  if (instruction.type != Type::ptr) {
    attributes.back().value = static_cast<std::int64_t>(dtype_of(instruction.type));
  }
  return attributes;
}

}  // namespace

Adapter::Adapter(Function& function) : function_(function), scalar_shape_(graph().dims().list({})) {
  const graft::RegionId region = graph().add_region();
  for (Instruction& parameter : function.parameters) {
    bind(graph().add_input(region, value_type(parameter.type)), parameter);
  }
  for (Instruction& constant : function.constants) {
    graft::Tensor tensor = graft::Tensor::allocate(dtype_of(constant.type), {});
    tensor.set_integer(0, sign_extended(constant.bits, constant.type));
    bind(graph().add_constant(region, std::move(tensor)), constant);
  }

  std::unordered_map<std::string_view, graft::BlockId> blocks;
  for (const Block& block : function.blocks) blocks[block.name] = graph().add_block(region);
  for (Block& block : function.blocks) {
    const graft::BlockId id = blocks.at(block.name);
    for (const std::string& next : block.successors()) graph().add_edge(id, blocks.at(next));
    for (auto at = block.code.begin(); at != block.code.end(); ++at) add_node(id, {&block, at});
  }

  // Operands come last, since a phi may use a value from further down.
  std::unordered_map<const Instruction*, ValueId> ids(values_.size());
  for (std::uint32_t id = 0; id < values_.size(); ++id) {
    ids[values_[id]] = ValueId{id};
    while (values_[id]->name.starts_with(name_prefix_)) name_prefix_ += 't';
  }
  for (std::uint32_t id = 0; id < places_.size(); ++id) {
    const std::vector<Instruction*>& operands = places_[id].instruction->operands;
    for (std::uint32_t i = 0; i < operands.size(); ++i) {
      graph().set_operand(NodeId{id}, i, ids.at(operands[i]));
    }
  }
  // Return is a node that uses the result, so the region needs no output.
  graph().set_outputs(region, {});
}

void Adapter::add_node(graft::BlockId block, Place place) {
  const Instruction& instruction = *place.instruction;
  const graft::OpId op = graph().intern_op("", opcode_names[static_cast<int>(instruction.opcode)]);
  const std::vector<ValueId> operands(instruction.operands.size(), ValueId::none);
  if (instruction.opcode == Opcode::phi) {
    return bind(graph().add_phi(block, op, operands, value_type(instruction.type)), place);
  }
  const bool has_result = instruction.type != Type::none;
  const NodeId node = graph().add_node(graph()[block].region, op, operands, has_result ? 1 : 0,
                                       attributes_of(graph(), instruction));
  graph().set_block(node, block);
  if (has_result) graph().set_type(graph().result(node), value_type(instruction.type));
  bind(node, place);
}

graft::ValueType Adapter::value_type(Type type) {
  if (type == Type::ptr) return graph().host_type("ptr");
  return {graft::ValueType::Kind::tensor, dtype_of(type), scalar_shape_};
}

void Adapter::bind(NodeId node, Place place) {
  places_.resize(graph().node_count());
  places_[index_of(node)] = place;
  if (graph()[node].result_count > 0) bind(graph().result(node), *place.instruction);
}

void Adapter::bind(ValueId value, Instruction& instruction) {
  values_.resize(graph().value_count());
  values_[index_of(value)] = &instruction;
}

void Adapter::create_constant(ValueId value, const graft::Origin& /*origin*/) {
  const graft::Tensor& tensor = *graph().constant(value);
  const Type type = type_of(tensor.dtype());
  bind(value, function_.constants.emplace_back(
                  Instruction{.type = type, .bits = truncated(tensor.integer(0), type)}));
}

void Adapter::create_node(NodeId node, const graft::Origin& origin) {
  const std::string_view name = graph().op_name(graph()[node].op).name;
  Instruction instruction{static_cast<Opcode>(
      std::find(opcode_names.begin(), opcode_names.end(), name) - opcode_names.begin())};
  if (graph()[node].result_count > 0) {
    instruction.type = type_of(graph().type(graph().result(node)).dtype);
    instruction.name = name_prefix_ + std::to_string(index_of(node));
  }
  for (const ValueId operand : graph().operands(node)) {
    instruction.operands.push_back(values_[index_of(operand)]);
  }
  for (const std::string_view word : word_names(instruction.opcode)) {
    const graft::Attribute* attribute = graft::find_attribute(graph().attributes(node), word);
    instruction.words.emplace_back(std::get<std::string_view>(attribute->value));
  }
  const Place next = places_[index_of(origin.before)];
  bind(node, {next.block, next.block->code.insert(next.instruction, std::move(instruction))});
}

// This IR has no use lists, so the engine's serve.
void Adapter::replace(ValueId from, ValueId to) {
  for (auto use = graph()[from].first_use; use != graft::UseId::none; use = graph().next_use(use)) {
    for (Instruction*& operand : places_[index_of(graph().user(use))].instruction->operands) {
      if (operand == values_[index_of(from)]) operand = values_[index_of(to)];
    }
  }
}

void Adapter::erase_node(NodeId node) {
  const Place place = places_[index_of(node)];
  place.block->code.erase(place.instruction);
}

// A report may also name what is erased, or what is not made yet.
std::string Adapter::node_name(NodeId node) const {
  if (graph()[node].life != graft::Life::live) return Host::node_name(node);
  const Place place = places_[index_of(node)];
  if (place.instruction->type != Type::none) return place.instruction->name;
  return Host::node_name(node) + " in " + place.block->name;
}

std::string Adapter::value_name(ValueId value) const {
  const bool has_name =
      graph()[value].life == graft::Life::live && graph().constant(value) == nullptr;
  return has_name ? values_[index_of(value)]->name : Host::value_name(value);
}

}  // namespace ssa
