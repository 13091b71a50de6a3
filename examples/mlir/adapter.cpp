#include "adapter.hpp"

#include <cstring>

#include <llvm/ADT/SetVector.h>
#include <mlir/Dialect/Arith/IR/Arith.h>
#include <mlir/IR/Builders.h>
#include <mlir/Interfaces/SideEffectInterfaces.h>
#include <mlir/Transforms/RegionUtils.h>

namespace graft_mlir {
namespace {

using graft::DType;
using graft::index_of;
using graft::NodeId;
using graft::ValueId;

constexpr llvm::StringLiteral plain_dialect = "g";

DType dtype_of(mlir::Type type) {
  if (type.isF32()) return DType::f32;
  if (type.isF64()) return DType::f64;
  if (type.isF16()) return DType::f16;
  if (type.isBF16()) return DType::bf16;
  if (type.isSignlessInteger(1)) return DType::boolean;
  for (const DType dtype : {DType::i8, DType::i16, DType::i32, DType::i64}) {
    if (type.isSignlessInteger(graft::bit_width(dtype))) return dtype;
  }
  return DType::unknown;
}

// No tensor unless the value is a constant number.
graft::Tensor constant_of(mlir::Value value) {
  auto constant = value.getDefiningOp<mlir::arith::ConstantOp>();
  if (!constant || dtype_of(value.getType()) == DType::unknown) return {};
  graft::Tensor tensor = graft::Tensor::allocate(dtype_of(value.getType()), {});
  if (const auto real = mlir::dyn_cast<mlir::FloatAttr>(constant.getValue())) {
    tensor.set_real(0, real.getValueAsDouble());
  } else {
    tensor.set_integer(0, mlir::cast<mlir::IntegerAttr>(constant.getValue()).getInt());
  }
  return tensor;
}

// Patterns are closed, so leaving these out lets `arith.addi(a, b)` match only without flags.
bool is_empty_flags(mlir::Attribute attribute) {
  if (const auto flags = mlir::dyn_cast<mlir::arith::FastMathFlagsAttr>(attribute)) {
    return flags.getValue() == mlir::arith::FastMathFlags::none;
  }
  const auto flags = mlir::dyn_cast<mlir::arith::IntegerOverflowFlagsAttr>(attribute);
  return flags && flags.getValue() == mlir::arith::IntegerOverflowFlags::none;
}

// MLIR keeps each attribute and type once, so its address stands for it.
graft::Opaque to_opaque(graft::Graph& graph, mlir::Attribute attribute) {
  const void* address = attribute.getAsOpaquePointer();
  return {graph.keep(std::string_view(reinterpret_cast<const char*>(&address), sizeof(address)))};
}

mlir::Attribute from_opaque(graft::Opaque opaque) {
  const void* address = nullptr;
  std::memcpy(static_cast<void*>(&address), opaque.bytes.data(), sizeof(address));
  return mlir::Attribute::getFromOpaquePointer(address);
}

// An operation whose result types do not follow from its last operand carries them in this
// attribute, so that `extsi` to i32 and to i64 are not taken for duplicates.
constexpr std::string_view result_types = "graft.result_types";

bool has_plain_type(mlir::Operation& operation) {
  return operation.getNumResults() == 1 && operation.getNumOperands() > 0 &&
         operation.getResult(0).getType() == operation.getOperands().back().getType();
}

}  // namespace

Adapter::Adapter(mlir::Block& block)
    : block_(block),
      context_(block.getParentOp()->getContext()),
      region_(graph().add_region()),
      scalar_shape_(graph().dims().list({})) {
  // With room for the rewrites.
  const std::size_t count = block.getOperations().size(), room = count + count / 4;
  graph().reserve(room, room, 2 * room);
  values_.reserve(room);
  operations_.reserve(room);
  value_ids_.reserve(count);
  for (const mlir::Value argument : block.getArguments()) index(argument);
  for (mlir::Operation& operation : block) index(operation);

  std::vector<ValueId> outputs;
  if (!block.getParent()->hasOneBlock()) {
    for (mlir::Operation& operation : block) {
      for (const mlir::Value result : operation.getResults()) {
        if (result.isUsedOutsideOfBlock(&block)) outputs.push_back(index(result));
      }
    }
  }
  graph().set_outputs(region_, outputs);
}

void Adapter::index(mlir::Operation& operation) {
  if (operation.getNumResults() == 1 && constant_of(operation.getResult(0))) return;

  llvm::SmallVector<ValueId> operands;
  for (const mlir::Value operand : operation.getOperands()) operands.push_back(index(operand));
  // What its regions read must stay alive, and stay before it.
  if (operation.getNumRegions() > 0 && !operation.hasTrait<mlir::OpTrait::IsIsolatedFromAbove>()) {
    llvm::SetVector<mlir::Value> captured;
    mlir::getUsedValuesDefinedAbove(operation.getRegions(), captured);
    for (const mlir::Value value : captured) operands.push_back(index(value));
  }

  llvm::SmallVector<graft::Attribute, 2> attributes;
  for (const mlir::NamedAttribute attribute : operation.getAttrDictionary()) {
    if (is_empty_flags(attribute.getValue())) continue;
    attributes.push_back({attribute.getName().strref(), to_opaque(graph(), attribute.getValue())});
  }
  if (!has_plain_type(operation)) {
    const auto types = mlir::TupleType::get(context_, operation.getResultTypes());
    attributes.push_back({result_types, to_opaque(graph(), mlir::TypeAttr::get(types))});
  }

  const graft::OpId op = index(operation.getName());
  const NodeId node =
      graph().add_node(region_, op, operands, operation.getNumResults(), attributes);
  bind(node, &operation);
  const bool pure = graph().op_name(op).domain.empty() || mlir::isMemoryEffectFree(&operation);
  if (!pure || operation.getNumRegions() > 0 || operation.hasTrait<mlir::OpTrait::IsTerminator>()) {
    graph().set_has_effects(node);
  }
  for (const mlir::OpResult result : operation.getResults()) {
    const ValueId id = graph().result(node, result.getResultNumber());
    graph().set_type(id, index(result.getType()));
    value_ids_[result.getAsOpaquePointer()] = id;
    bind(id, result);
  }
}

ValueId Adapter::index(mlir::Value value) {
  const auto [entry, is_new] = value_ids_.try_emplace(value.getAsOpaquePointer());
  if (is_new) {
    graft::Tensor constant = constant_of(value);
    entry->second = constant ? graph().add_constant(region_, std::move(constant))
                             : graph().add_input(region_, index(value.getType()));
    bind(entry->second, value);
  }
  return entry->second;
}

graft::OpId Adapter::index(mlir::OperationName name) {
  const auto [entry, is_new] = op_ids_.try_emplace(name);
  if (is_new) {
    const auto [dialect, rest] = name.getStringRef().split('.');
    entry->second = graph().intern_op(dialect == plain_dialect ? "" : dialect, rest);
  }
  return entry->second;
}

graft::ValueType Adapter::index(mlir::Type type) {
  const DType dtype = dtype_of(type);
  if (dtype == DType::unknown) return {graft::ValueType::Kind::other};
  return {graft::ValueType::Kind::tensor, dtype, scalar_shape_};
}

mlir::Type Adapter::mlir_type(DType type) const {
  mlir::Builder builder(context_);
  if (type == DType::f16) return builder.getF16Type();
  if (type == DType::bf16) return builder.getBF16Type();
  if (type == DType::f32) return builder.getF32Type();
  if (type == DType::f64) return builder.getF64Type();
  return builder.getIntegerType(type == DType::boolean ? 1 : graft::bit_width(type));
}

void Adapter::bind(ValueId id, mlir::Value value) {
  values_.resize(graph().value_count());
  values_[index_of(id)] = value;
}

void Adapter::bind(NodeId id, mlir::Operation* operation) {
  operations_.resize(graph().node_count());
  operations_[index_of(id)] = operation;
}

bool Adapter::stands_after(ValueId value, NodeId node) const {
  const NodeId producer = graph()[value].producer;
  return producer != NodeId::none && graph()[producer].position > graph()[node].position;
}

// The engine gives constants no place, so one that gains a user must come before them all.
void Adapter::hoist_if_constant(ValueId value) {
  if (graph().constant(value) == nullptr) return;
  mlir::Operation* constant = values_[index_of(value)].getDefiningOp();
  if (constant->getBlock() == &block_) constant->moveBefore(&block_, block_.begin());
}

void Adapter::create_constant(ValueId value, const graft::Origin& origin) {
  const graft::Tensor& tensor = *graph().constant(value);
  mlir::OpBuilder builder = mlir::OpBuilder::atBlockBegin(&block_);
  const mlir::Type type = mlir_type(tensor.dtype());
  llvm::SmallVector<mlir::Attribute> elements;
  for (std::int64_t i = 0; i < tensor.size(); ++i) {
    elements.push_back(mlir::isa<mlir::FloatType>(type)
                           ? mlir::Attribute(builder.getFloatAttr(type, tensor.real(i)))
                           : builder.getIntegerAttr(type, tensor.integer(i)));
  }
  const llvm::ArrayRef shape(tensor.shape().data(), tensor.shape().size());
  const mlir::Attribute attribute =
      shape.empty()
          ? elements.front()
          : mlir::DenseElementsAttr::get(mlir::RankedTensorType::get(shape, type), elements);
  const mlir::Location location = operations_[index_of(origin.sources.front())]->getLoc();
  bind(value,
       builder.create<mlir::arith::ConstantOp>(location, mlir::cast<mlir::TypedAttr>(attribute)));
}

void Adapter::create_node(NodeId node, const graft::Origin& origin) {
  const NodeId root = origin.sources.front();
  mlir::Operation* replaced = operations_[index_of(root)];
  const graft::OpName op = graph().op_name(graph()[node].op);
  const std::string dialect(op.domain.empty() ? std::string_view(plain_dialect) : op.domain);
  mlir::OperationState state(replaced->getLoc(), dialect + "." + std::string(op.name));
  for (const ValueId operand : graph().operands(node)) {
    state.operands.push_back(values_[index_of(operand)]);
    out_of_order_ = out_of_order_ || stands_after(operand, root);
    hoist_if_constant(operand);
  }
  for (const graft::Attribute& attribute : graph().attributes(node)) {
    const mlir::Attribute value = from_opaque(std::get<graft::Opaque>(attribute.value));
    if (attribute.name == result_types) {
      const mlir::Type types = mlir::cast<mlir::TypeAttr>(value).getValue();
      state.addTypes(mlir::cast<mlir::TupleType>(types).getTypes());
    } else {
      state.addAttribute(attribute.name, value);
    }
  }
  if (state.types.empty()) state.types.push_back(state.operands.back().getType());

  mlir::Operation* operation = mlir::OpBuilder(replaced).create(state);
  bind(node, operation);
  for (const mlir::OpResult result : operation->getResults()) {
    bind(graph().result(node, result.getResultNumber()), result);
  }
}

void Adapter::replace(ValueId from, ValueId to) {
  const NodeId producer = graph()[from].producer;
  out_of_order_ = out_of_order_ || (producer != NodeId::none && stands_after(to, producer));
  // A constant may belong to an outer block, whose other users cannot see `to`.
  mlir::Value old = values_[index_of(from)];
  const bool is_own = old.getParentBlock() == &block_;
  old.replaceUsesWithIf(values_[index_of(to)], [&](mlir::OpOperand& use) {
    return is_own || block_.findAncestorOpInBlock(*use.getOwner()) != nullptr;
  });
  hoist_if_constant(to);
}

void Adapter::erase_node(NodeId node) { operations_[index_of(node)]->erase(); }

void Adapter::erase_constant(ValueId value) {
  mlir::Operation* constant = values_[index_of(value)].getDefiningOp();
  if (constant->use_empty()) constant->erase();
}

// A rule with several roots may have put a user before its operand.
void Adapter::finish() {
  if (!out_of_order_) return;
  for (const NodeId node : graph().sorted_nodes(region_)) {
    operations_[index_of(node)]->moveBefore(&block_, block_.end());
  }
  out_of_order_ = false;
}

std::string Adapter::node_name(NodeId node) const {
  if (graph()[node].life != graft::Life::live) return Host::node_name(node);
  std::string name;
  llvm::raw_string_ostream(name) << operations_[index_of(node)]->getLoc();
  return name;
}

}  // namespace graft_mlir
