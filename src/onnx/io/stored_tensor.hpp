// Tensors that stay in a model's files until a rule reads them.
#pragma once

#include <memory>
#include <mutex>
#include <span>
#include <string_view>
#include <vector>

#include <graft/tensor.hpp>

#include "onnx/io/input_file.hpp"
#include "onnx/io/wire.hpp"

namespace graft {
class StreamedSource;
}

namespace graft::onnx {

/// A TensorProto that fits its shape.
class StoredTensor final : public TensorSource {
 public:
  std::span<const std::byte> load() const override;

  /// Whether its external elements are more than none.
  bool has_external_bytes() const { return unmapped || !elements.empty(); }

  std::string_view message;
  std::string_view name;
  /// The packed elements, if a file holds them so; otherwise a null view.
  std::string_view elements;
  DType dtype = DType::unknown;
  std::size_t byte_size = 0;
  std::shared_ptr<const void> owner;           ///< Of `message`.
  std::shared_ptr<const InputFile> data_file;  ///< If the elements are external.
  std::string_view location;                   ///< Of `data_file`.
  /// In place of `elements`, where `data_file` is not mapped.
  std::shared_ptr<const StreamedSource> unmapped;

 private:
  std::vector<std::byte> decode() const;

  // Copies of a model share this object, and may be on different threads.
  mutable std::mutex mutex_;
  mutable std::vector<std::byte> decoded_;
};

struct ReadTensor {
  std::shared_ptr<const StoredTensor> stored;
  /// None if graft cannot read the elements: a newer type, a segment, or data without a folder.
  Tensor tensor;
};

/// Throws Error if the data does not fit the shape.
ReadTensor read_tensor(std::string_view message, std::shared_ptr<const void> owner,
                       DataFiles& data_files);

Tensor string_tensor(Tensor::Shape shape, std::span<const std::string_view> strings);

/// Whether a field of a TensorProto holds elements or says where they are.
bool is_data_field(Key key);

}  // namespace graft::onnx
