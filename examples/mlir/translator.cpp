#include "translator.hpp"

#include <cstring>

#include <mlir/AsmParser/AsmParser.h>
#include <mlir/Dialect/Arith/IR/Arith.h>

namespace graft_mlir {
namespace {

namespace arith = mlir::arith;
using graft::DType;
using Payload = graft::Attribute::Payload;

// To an adapter, a `bool` attribute is a number, so only its name tells it from an `int`.
bool is_boolean(llvm::StringRef name) { return name == "nontemporal"; }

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

// Empty if it is no enum that rules know.
std::string enum_text(mlir::OperationName owner, mlir::NamedAttribute attribute) {
  const llvm::StringRef operation = owner.getStringRef();
  const mlir::Attribute value = attribute.getValue();
  if (attribute.getName() == "predicate" && operation == "arith.cmpi") {
    return arith::stringifyEnum(mlir::cast<arith::CmpIPredicateAttr>(value).getValue()).str();
  }
  if (attribute.getName() == "predicate" && operation == "arith.cmpf") {
    return arith::stringifyEnum(mlir::cast<arith::CmpFPredicateAttr>(value).getValue()).str();
  }
  const auto fast = mlir::dyn_cast<arith::FastMathFlagsAttr>(value);
  if (fast && attribute.getName() == "fastmath") return arith::stringifyEnum(fast.getValue());
  const auto overflow = mlir::dyn_cast<arith::IntegerOverflowFlagsAttr>(value);
  if (!overflow || attribute.getName() != "overflowFlags") return {};
  return arith::stringifyEnum(overflow.getValue());
}

template <class Attribute, class Enum>
mlir::Attribute attribute_for(mlir::MLIRContext* context, std::optional<Enum> value) {
  return value ? mlir::Attribute(Attribute::get(context, *value)) : mlir::Attribute();
}

}  // namespace

graft::ValueType Translator::to_graft(mlir::Type type) {
  const DType dtype = dtype_of(type);
  if (dtype != DType::unknown) return {graft::ValueType::Kind::tensor, dtype, scalar_shape_};
  const auto [entry, is_new] = host_types_.try_emplace(type);
  if (is_new) {
    std::string spelling;
    llvm::raw_string_ostream(spelling) << type;
    entry->second = graph().host_type(spelling);
  }
  return entry->second;
}

mlir::Type Translator::to_mlir(const graft::ValueType& type) {
  if (type.host_type != nullptr) return mlir::parseType(type.host_type, builder_.getContext());
  return type.dtype != DType::unknown ? to_mlir(type.dtype) : mlir::Type();
}

mlir::Type Translator::to_mlir(DType type) {
  if (type == DType::f16) return builder_.getF16Type();
  if (type == DType::bf16) return builder_.getBF16Type();
  if (type == DType::f32) return builder_.getF32Type();
  if (type == DType::f64) return builder_.getF64Type();
  return builder_.getIntegerType(type == DType::boolean ? 1 : graft::bit_width(type));
}

Payload Translator::type_attribute(mlir::Type type) {
  const graft::ValueType seen = to_graft(type);
  if (seen.host_type != nullptr) return std::string_view(seen.host_type);
  return static_cast<std::int64_t>(seen.dtype);
}

std::optional<Payload> Translator::to_graft(mlir::OperationName owner,
                                            mlir::NamedAttribute attribute) {
  const mlir::Attribute value = attribute.getValue();
  if (const std::string text = enum_text(owner, attribute); !text.empty()) {
    return text == "none" ? std::nullopt : std::optional<Payload>(graph().keep(text));
  }
  const auto number = mlir::dyn_cast<mlir::IntegerAttr>(value);
  if (number && number.getType().isSignlessInteger(is_boolean(attribute.getName()) ? 1 : 64)) {
    return static_cast<std::int64_t>(number.getValue().getZExtValue());
  }
  if (const auto numbers = mlir::dyn_cast<mlir::DenseI32ArrayAttr>(value)) {
    const std::vector<std::int64_t> wide(numbers.asArrayRef().begin(), numbers.asArrayRef().end());
    return graph().keep(std::span(wide));
  }
  // Rules can pass on the rest. MLIR keeps each attribute once, so its address stands for it.
  const void* address = value.getAsOpaquePointer();
  return graft::Opaque{
      graph().keep(std::string_view(reinterpret_cast<const char*>(&address), sizeof(address)))};
}

mlir::Attribute Translator::enum_attribute(mlir::OperationName owner, llvm::StringRef name,
                                           llvm::StringRef text) {
  mlir::MLIRContext* context = builder_.getContext();
  if (name == "predicate" && owner.getStringRef() == "arith.cmpi") {
    return attribute_for<arith::CmpIPredicateAttr>(context, arith::symbolizeCmpIPredicate(text));
  }
  if (name == "predicate" && owner.getStringRef() == "arith.cmpf") {
    return attribute_for<arith::CmpFPredicateAttr>(context, arith::symbolizeCmpFPredicate(text));
  }
  if (name == "fastmath") {
    return attribute_for<arith::FastMathFlagsAttr>(context, arith::symbolizeFastMathFlags(text));
  }
  if (name != "overflowFlags") return {};
  return attribute_for<arith::IntegerOverflowFlagsAttr>(context,
                                                        arith::symbolizeIntegerOverflowFlags(text));
}

mlir::Attribute Translator::to_mlir(mlir::OperationName owner, const graft::Attribute& attribute) {
  const Payload& value = attribute.value;
  if (const auto* text = std::get_if<std::string_view>(&value)) {
    const mlir::Attribute known = enum_attribute(owner, attribute.name, *text);
    return known ? known : builder_.getStringAttr(*text);
  }
  if (const auto* number = std::get_if<std::int64_t>(&value)) {
    if (is_boolean(attribute.name)) return builder_.getBoolAttr(*number != 0);
    return builder_.getI64IntegerAttr(*number);
  }
  if (const auto* numbers = std::get_if<std::span<const std::int64_t>>(&value)) {
    return builder_.getDenseI32ArrayAttr(
        std::vector<std::int32_t>(numbers->begin(), numbers->end()));
  }
  if (const auto* numbers = std::get_if<std::span<const double>>(&value)) {
    return builder_.getF64ArrayAttr({numbers->data(), numbers->size()});
  }
  if (const auto* texts = std::get_if<std::span<const std::string_view>>(&value)) {
    return builder_.getStrArrayAttr(std::vector<llvm::StringRef>(texts->begin(), texts->end()));
  }
  if (const auto* number = std::get_if<double>(&value)) return builder_.getF64FloatAttr(*number);
  if (const auto* tensor = std::get_if<graft::Tensor>(&value)) return to_mlir(*tensor);
  const void* address = nullptr;
  std::memcpy(static_cast<void*>(&address), std::get<graft::Opaque>(value).bytes.data(),
              sizeof(address));
  return mlir::Attribute::getFromOpaquePointer(address);
}

graft::Tensor Translator::constant_of(mlir::Operation& operation) {
  auto constant = mlir::dyn_cast<arith::ConstantOp>(operation);
  if (!constant || dtype_of(constant.getType()) == DType::unknown) return {};
  graft::Tensor tensor = graft::Tensor::allocate(dtype_of(constant.getType()), {});
  if (const auto real = mlir::dyn_cast<mlir::FloatAttr>(constant.getValue())) {
    tensor.set_real(0, real.getValueAsDouble());
  } else {
    tensor.set_integer(0, mlir::cast<mlir::IntegerAttr>(constant.getValue()).getInt());
  }
  return tensor;
}

mlir::Attribute Translator::to_mlir(const graft::Tensor& tensor) {
  const mlir::Type type = to_mlir(tensor.dtype());
  llvm::SmallVector<mlir::Attribute> elements;
  for (std::int64_t i = 0; i < tensor.size(); ++i) {
    elements.push_back(mlir::isa<mlir::FloatType>(type)
                           ? mlir::Attribute(builder_.getFloatAttr(type, tensor.real(i)))
                           : builder_.getIntegerAttr(type, tensor.integer(i)));
  }
  if (tensor.rank() == 0) return elements.front();
  const llvm::ArrayRef shape(tensor.shape().data(), tensor.shape().size());
  return mlir::DenseElementsAttr::get(mlir::RankedTensorType::get(shape, type), elements);
}

mlir::Value Translator::build_constant(mlir::OpBuilder builder, mlir::Location location,
                                       const graft::Tensor& tensor) {
  return builder.create<arith::ConstantOp>(location, mlir::cast<mlir::TypedAttr>(to_mlir(tensor)));
}

}  // namespace graft_mlir
