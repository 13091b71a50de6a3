// The other formats that users mistake for a binary ONNX model. These throw Error with the cause.
#pragma once

#include <filesystem>
#include <string_view>

namespace graft::onnx {

/// Throws if the bytes are recognizably something else.
void reject_other_format(std::string_view bytes);
/// Throws if other tools would read a file of this name as something else.
void reject_other_extension(const std::filesystem::path& path);

}  // namespace graft::onnx
