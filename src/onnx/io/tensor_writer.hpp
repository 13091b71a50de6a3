// Writes tensors, and copies the parts of a file that may hold some.
#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include "onnx/io/encoder.hpp"
#include "onnx/io/source.hpp"
#include "onnx/io/stored_tensor.hpp"

namespace graft::onnx {

/// Where the elements of tensors go.
struct DataPlan {
  /// Of the data file; empty to put everything in the model.
  std::string location;
  /// Large tensors that the input held inline go to the data file too.
  bool moves_all = false;
  /// The input's data files stay in use, as they are.
  bool keeps_references = false;
};

struct EncodedModel {
  Encoder model, data;
};

class TensorWriter {
 public:
  TensorWriter(const Source& source, const DataPlan& plan, EncodedModel& encoded);

  /// Copies whole fields of the source, but for the tensors in them that must move.
  void copy(std::string_view fields) {
    if (relocates_) {
      copy_relocating(fields);
    } else {
      out_.refer(fields);
    }
  }
  /// An initializer of the source under another name.
  void write_renamed(Key key, std::string_view message, std::string_view name);
  void write(Key key, const Tensor& tensor, std::string_view name = {});

 private:
  const StoredTensor* first_movable_in(std::string_view bytes) const;
  void copy_relocating(std::string_view fields);
  void write_stored(const StoredTensor& stored, bool is_new,
                    const std::function<bool(Key)>& is_written);
  void write_elements(const Encoder::Piece& elements, bool is_external);

  const Source& source_;
  const DataPlan& plan_;
  Encoder& out_;
  Encoder& data_;
  bool relocates_;
  /// Tensors that share their bytes go on sharing them.
  std::map<std::pair<const void*, std::size_t>, std::size_t> offsets_;
};

}  // namespace graft::onnx
