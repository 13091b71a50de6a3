// Computed weights that must exist whole go to a temporary file, once memory holds enough of them.
#pragma once

#include <graft/tensor.hpp>

namespace graft {

class StreamedSource;

/// A smaller tensor is never counted, spilled or left as a recipe.
inline constexpr std::size_t large_weight_bytes = std::size_t{256} << 10;

/// The bytes of the large tensors that the process has allocated.
std::atomic<std::size_t>& large_bytes_in_memory();

/// The bytes of `source`, as a tensor of u8.
Tensor whole(const StreamedSource& source);
/// The tensor, or the same elements in a file.
Tensor spilled_if_needed(const Tensor& tensor);

}  // namespace graft
