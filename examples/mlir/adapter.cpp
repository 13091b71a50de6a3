#include "adapter.hpp"

#include <mlir/IR/BuiltinTypes.h>
#include <mlir/Interfaces/CastInterfaces.h>
#include <mlir/Interfaces/SideEffectInterfaces.h>

namespace graft_mlir {
namespace {

using graft::BlockId;
using graft::index_of;
using graft::NodeId;
using graft::RegionId;
using graft::ValueId;

constexpr llvm::StringLiteral plain_dialect = "g";

// Rules see as attributes these parts of an operation, and its regions as `region0` and so on.
constexpr std::string_view cast_type = "to", successors = "successors";

void add_effects(graft::Graph& graph, NodeId node, mlir::Operation& operation) {
  const bool transfers_control =
      operation.getNumRegions() > 0 || operation.hasTrait<mlir::OpTrait::IsTerminator>();
  if (!transfers_control && mlir::isMemoryEffectFree(&operation)) return;
  auto effects = mlir::dyn_cast<mlir::MemoryEffectOpInterface>(operation);
  if (!transfers_control && effects && effects.onlyHasEffect<mlir::MemoryEffects::Read>()) {
    graph.set_reads(node);
  } else {
    graph.set_has_effects(node);
  }
}

}  // namespace

Adapter::Adapter(mlir::Region& body)
    : Translator(body.getContext()), load_(graph().intern_op("memref", "load")) {
  std::size_t count = 0;
  for (mlir::Block& block : body) count += block.getOperations().size();
  const std::size_t room = count + count / 4;  // for the rewrites too
  graph().reserve(room, room, 2 * room);
  values_.reserve(room);
  operations_.reserve(room);
  value_ids_.reserve(count);

  index(add_region(body, RegionId::none));
  for (const auto [user, position] : forward_uses_) {
    const mlir::Value value = operations_[index_of(user)]->getOperand(position);
    graph().set_operand(user, position, value_ids_.at(value.getAsOpaquePointer()));
  }
}

RegionId Adapter::add_region(mlir::Region& region, RegionId parent) {
  regions_.push_back(&region);
  const RegionId id = graph().add_region(parent);
  // A terminator is a node that uses what its region yields, so the region needs no output.
  graph().set_outputs(id, {});
  return id;
}

void Adapter::index(RegionId region) {
  mlir::Region& blocks = *regions_[index_of(region)];
  for (mlir::Block& block : blocks) {
    const BlockId id = block_ids_[&block] = graph().add_block(region);
    blocks_.push_back(&block);
    for (const mlir::Value argument : block.getArguments()) {
      const graft::ValueType type = to_graft(argument.getType());
      define(block.isEntryBlock() ? graph().add_input(region, type)
                                  : graph().add_block_argument(id, type),
             argument);
    }
  }
  for (mlir::Block& block : blocks) {
    const BlockId id = block_ids_.at(&block);
    for (mlir::Block* next : block.getSuccessors()) graph().add_edge(id, block_ids_.at(next));
    for (mlir::Operation& operation : block) index(operation, id);
  }
}

void Adapter::index(mlir::Operation& operation, BlockId block) {
  const RegionId region = graph()[block].region;
  if (graft::Tensor constant = constant_of(operation)) {
    return define(graph().add_constant(region, std::move(constant)), operation.getResult(0));
  }

  const Operator op = index(operation.getName());
  const auto attributes = attributes_of(operation, op, region);
  llvm::SmallVector<ValueId> operands;
  for (const mlir::Value operand : operation.getOperands()) {
    // A block may stand before one that dominates it.
    const auto known = value_ids_.find(operand.getAsOpaquePointer());
    if (known == value_ids_.end()) {
      forward_uses_.push_back(
          {NodeId{graph().node_count()}, static_cast<std::uint32_t>(operands.size())});
    }
    operands.push_back(known != value_ids_.end() ? known->second : ValueId::none);
  }
  const NodeId node =
      graph().add_node(region, op.id, operands, operation.getNumResults(), attributes);
  graph().set_block(node, block);
  bind(node, &operation);
  if (!op.is_plain) add_effects(graph(), node, operation);
  for (const mlir::OpResult result : operation.getResults()) {
    const ValueId id = graph().result(node, result.getResultNumber());
    graph().set_type(id, to_graft(result.getType()));
    define(id, result);
  }

  // The engine would let an isolated region use the constants around it, so that one stays empty.
  if (!graph()[node].has_regions || operation.hasTrait<mlir::OpTrait::IsIsolatedFromAbove>())
    return;
  for (const RegionId body : graph().bodies(node)) index(body);
}

Adapter::Operator Adapter::index(mlir::OperationName name) {
  const auto [entry, is_new] = operators_.try_emplace(name);
  if (is_new) {
    const auto [dialect, rest] = name.getStringRef().split('.');
    const bool is_plain = dialect == plain_dialect;
    entry->second = {graph().intern_op(is_plain ? "" : dialect, rest), is_plain,
                     name.hasInterface<mlir::CastOpInterface>()};
  }
  return entry->second;
}

llvm::SmallVector<graft::Attribute, 2> Adapter::attributes_of(mlir::Operation& operation,
                                                              Operator op, RegionId region) {
  llvm::SmallVector<graft::Attribute, 2> attributes;
  for (const mlir::NamedAttribute attribute : operation.getAttrDictionary()) {
    if (auto value = to_graft(operation.getName(), attribute)) {
      attributes.push_back({attribute.getName().strref(), std::move(*value)});
    }
  }
  if (op.is_cast && operation.getNumResults() == 1) {
    attributes.push_back({cast_type, type_attribute(operation.getResult(0).getType())});
  }
  if (operation.hasSuccessors()) {
    std::vector<std::int64_t> ids;
    for (mlir::Block* next : operation.getSuccessors())
      ids.push_back(index_of(block_ids_.at(next)));
    attributes.push_back({successors, graph().keep(std::span<const std::int64_t>(ids))});
  }
  for (mlir::Region& body : operation.getRegions()) {
    attributes.push_back({graph().keep("region" + std::to_string(body.getRegionNumber())),
                          add_region(body, region)});
  }
  return attributes;
}

void Adapter::define(ValueId id, mlir::Value value) {
  value_ids_[value.getAsOpaquePointer()] = id;
  bind(id, value);
}

void Adapter::bind(ValueId id, mlir::Value value) {
  values_.resize(graph().value_count());
  values_[index_of(id)] = value;
}

void Adapter::bind(NodeId id, mlir::Operation* operation) {
  operations_.resize(graph().node_count());
  operations_[index_of(id)] = operation;
}

// To the engine a constant exists all through its region, so one that gains a user goes first.
mlir::Value Adapter::use(ValueId value) {
  if (graph().constant(value) != nullptr) {
    mlir::Block& entry = regions_[index_of(graph()[value].region)]->front();
    values_[index_of(value)].getDefiningOp()->moveBefore(&entry, entry.begin());
  }
  return values_[index_of(value)];
}

void Adapter::create_constant(ValueId value, const graft::Origin& origin) {
  mlir::Block& entry = regions_[index_of(graph()[value].region)]->front();
  bind(value, build_constant(mlir::OpBuilder::atBlockBegin(&entry),
                             operations_[index_of(origin.sources.front())]->getLoc(),
                             *graph().constant(value)));
}

void Adapter::create_node(NodeId node, const graft::Origin& origin) {
  const graft::OpName op = graph().op_name(graph()[node].op);
  const std::string dialect(op.domain.empty() ? std::string_view(plain_dialect) : op.domain);
  mlir::OperationState state(operations_[index_of(origin.sources.front())]->getLoc(),
                             dialect + "." + std::string(op.name));
  for (const ValueId operand : graph().operands(node)) state.operands.push_back(use(operand));
  for (const graft::Attribute& attribute : graph().attributes(node)) {
    if (const auto* body = std::get_if<RegionId>(&attribute.value)) {
      state.addRegion()->takeBody(*regions_[index_of(*body)]);
    } else if (attribute.name == successors) {
      for (const std::int64_t id : std::get<std::span<const std::int64_t>>(attribute.value)) {
        state.addSuccessors(blocks_.at(id));
      }
    } else if (attribute.name != cast_type || !index(state.name).is_cast) {
      state.addAttribute(attribute.name, to_mlir(state.name, attribute));
    }
  }
  for (std::uint32_t i = 0; i < graph()[node].result_count; ++i) {
    // Where no declaration gives a type, the verifier will object to `none`.
    const mlir::Type type = to_mlir(graph().type(graph().result(node, i)));
    state.types.push_back(type ? type : builder_.getNoneType());
  }

  mlir::Operation* operation = mlir::OpBuilder(operations_[index_of(origin.before)]).create(state);
  bind(node, operation);
  for (const mlir::OpResult result : operation->getResults()) {
    bind(graph().result(node, result.getResultNumber()), result);
  }
  for (mlir::Region& body : operation->getRegions()) {
    regions_[index_of(graph().bodies(node)[body.getRegionNumber()])] = &body;
  }
}

void Adapter::replace(ValueId from, ValueId to) {
  values_[index_of(from)].replaceAllUsesWith(use(to));
}

void Adapter::erase_node(NodeId node) {
  // A body is erased block by block, and an earlier block may use what a later one defines.
  operations_[index_of(node)]->dropAllUses();
  operations_[index_of(node)]->erase();
}

void Adapter::erase_constant(ValueId value) { values_[index_of(value)].getDefiningOp()->erase(); }

// A declaration cannot look into a host type, so it cannot tell what a memref holds.
void Adapter::infer(const graft::Call& call, std::span<graft::ValueType> results) {
  if (call.op != load_ || call.operands.empty()) return;
  const mlir::Type buffer = to_mlir(call.operands[0].type);
  if (const auto memref = mlir::dyn_cast_if_present<mlir::MemRefType>(buffer)) {
    results[0] = to_graft(memref.getElementType());
  }
}

std::string Adapter::node_name(NodeId node) const {
  if (graph()[node].life != graft::Life::live) return Host::node_name(node);
  std::string name;
  llvm::raw_string_ostream(name) << operations_[index_of(node)]->getLoc();
  return name;
}

}  // namespace graft_mlir
