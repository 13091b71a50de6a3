// MLIR's types, constants and attributes as rules see them, and back.
#pragma once

#include <optional>

#include <llvm/ADT/DenseMap.h>
#include <mlir/IR/Builders.h>

#include <graft/host.hpp>

namespace graft_mlir {

/// The half of the adapter that knows nothing of blocks and edits.
class Translator : public graft::Host {
 protected:
  explicit Translator(mlir::MLIRContext* context)
      : builder_(context), scalar_shape_(graph().dims().list({})) {}

  /// A float or a signless integer is a scalar. Any other type is a host type, as MLIR spells it.
  graft::ValueType to_graft(mlir::Type type);
  /// Null if the type is unknown.
  mlir::Type to_mlir(const graft::ValueType& type);

  /// As the value of a `dtype` attribute.
  graft::Attribute::Payload type_attribute(mlir::Type type);
  /// Nothing for flags of which none is set.
  std::optional<graft::Attribute::Payload> to_graft(mlir::OperationName owner,
                                                    mlir::NamedAttribute attribute);
  mlir::Attribute to_mlir(mlir::OperationName owner, const graft::Attribute& attribute);

  /// No tensor unless the operation is a constant scalar.
  static graft::Tensor constant_of(mlir::Operation& operation);
  mlir::Value build_constant(mlir::OpBuilder builder, mlir::Location location,
                             const graft::Tensor& tensor);

  mlir::Builder builder_;

 private:
  mlir::Type to_mlir(graft::DType type);
  mlir::Attribute to_mlir(const graft::Tensor& tensor);
  mlir::Attribute enum_attribute(mlir::OperationName owner, llvm::StringRef name,
                                 llvm::StringRef text);

  graft::DimList scalar_shape_;
  llvm::DenseMap<mlir::Type, graft::ValueType> host_types_;
};

}  // namespace graft_mlir
