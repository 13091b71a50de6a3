// Lets graft rewrite MLIR in place.
#pragma once

#include <string>
#include <vector>

#include <llvm/ADT/DenseMap.h>
#include <mlir/IR/Operation.h>

#include "translator.hpp"

namespace graft_mlir {

/// The body of a function, with its blocks and the regions within it. `arith.addi` keeps its name
/// in rules; an operation `g.Name` is plain `Name`, and has only the effects that it declares.
class Adapter final : public Translator {
 public:
  /// It must use no value from outside.
  explicit Adapter(mlir::Region& body);

  void create_constant(graft::ValueId value, const graft::Origin& origin) override;
  void create_node(graft::NodeId node, const graft::Origin& origin) override;
  void replace(graft::ValueId from, graft::ValueId to) override;
  void erase_node(graft::NodeId node) override;
  void erase_constant(graft::ValueId value) override;
  void infer(const graft::Call& call, std::span<graft::ValueType> results) override;
  std::string node_name(graft::NodeId node) const override;

 private:
  struct Operator {
    graft::OpId id = graft::OpId::none;
    bool is_plain = false, is_cast = false;
  };
  struct ForwardUse {
    graft::NodeId user;
    std::uint32_t position;
  };

  graft::RegionId add_region(mlir::Region& region, graft::RegionId parent);
  void index(graft::RegionId region);
  void index(mlir::Operation& operation, graft::BlockId block);
  Operator index(mlir::OperationName name);
  llvm::SmallVector<graft::Attribute, 2> attributes_of(mlir::Operation& operation, Operator op,
                                                       graft::RegionId region);
  void define(graft::ValueId id, mlir::Value value);
  void bind(graft::ValueId id, mlir::Value value);
  void bind(graft::NodeId id, mlir::Operation* operation);
  mlir::Value use(graft::ValueId value);

  graft::OpId load_;
  // By graft's ids.
  std::vector<mlir::Value> values_;
  std::vector<mlir::Operation*> operations_;
  std::vector<mlir::Block*> blocks_;
  std::vector<mlir::Region*> regions_;
  // By address, whose hash keeps neighbours close; that of mlir::Value misses the cache each time.
  llvm::DenseMap<void*, graft::ValueId> value_ids_;
  llvm::DenseMap<mlir::Block*, graft::BlockId> block_ids_;
  llvm::DenseMap<mlir::OperationName, Operator> operators_;
  std::vector<ForwardUse> forward_uses_;
};

}  // namespace graft_mlir
