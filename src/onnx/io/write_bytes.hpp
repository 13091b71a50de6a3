// Getting an encoder's bytes into an open file at the speed of a copy.
#pragma once

#include <map>

#include "onnx/io/encoder.hpp"
#include "onnx/io/input_file.hpp"

namespace graft::onnx {

/// The mapped files that are so large that the kernel should copy from them.
class LargeInputs {
 public:
  void add(const InputFile& file);
  /// Null if none has these bytes.
  const InputFile* holding(std::string_view bytes) const;

 private:
  std::map<const char*, const InputFile*> by_end_;
};

/// Writes from the file's position on. If it `may_seek`, weights are computed on several cores.
void write_all(const Descriptor& file, const Encoder& bytes, const LargeInputs& inputs,
               bool may_seek = false);

}  // namespace graft::onnx
