// Lets graft rewrite MLIR in place.
#pragma once

#include <string>
#include <vector>

#include <llvm/ADT/DenseMap.h>
#include <mlir/IR/Operation.h>

#include <graft/host.hpp>

namespace graft_mlir {

/// One block. Values from elsewhere are its inputs, and what other blocks use are its outputs.
/// `arith.addi` keeps its name in rules; an operation `g.Name` is plain `Name`, and is pure.
class Adapter final : public graft::Host {
 public:
  explicit Adapter(mlir::Block& block);

  void create_constant(graft::ValueId value, const graft::Origin& origin) override;
  void create_node(graft::NodeId node, const graft::Origin& origin) override;
  void replace(graft::ValueId from, graft::ValueId to) override;
  void erase_node(graft::NodeId node) override;
  void erase_constant(graft::ValueId value) override;
  void finish() override;
  std::string node_name(graft::NodeId node) const override;

 private:
  void index(mlir::Operation& operation);
  graft::ValueId index(mlir::Value value);
  graft::OpId index(mlir::OperationName name);
  graft::ValueType index(mlir::Type type);
  mlir::Type mlir_type(graft::DType type) const;
  void bind(graft::ValueId id, mlir::Value value);
  void bind(graft::NodeId id, mlir::Operation* operation);
  bool stands_after(graft::ValueId value, graft::NodeId node) const;
  void hoist_if_constant(graft::ValueId value);

  mlir::Block& block_;
  mlir::MLIRContext* context_;
  graft::RegionId region_;
  graft::DimList scalar_shape_;
  bool out_of_order_ = false;
  // By graft's ids.
  std::vector<mlir::Value> values_;
  std::vector<mlir::Operation*> operations_;
  // By address, whose hash keeps neighbours close; that of mlir::Value misses the cache each time.
  llvm::DenseMap<void*, graft::ValueId> value_ids_;
  llvm::DenseMap<mlir::OperationName, graft::OpId> op_ids_;
};

}  // namespace graft_mlir
