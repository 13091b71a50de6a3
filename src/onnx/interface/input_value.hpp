// The constant that takes the place of an input.
#pragma once

#include <graft/onnx.hpp>

namespace graft::onnx {

/// `given` is a value of Interface::values. Throws Error if it does not fit the input.
Tensor input_value(Model& model, ValueId input, const Argument& given);

/// Whether a tensor of this shape may be passed for a value of that type.
bool fits_shape(Tensor::Shape shape, const ValueType& type);

}  // namespace graft::onnx
