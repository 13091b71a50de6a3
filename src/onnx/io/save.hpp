// What can be known of a save before there is a model to save.
#pragma once

#include <filesystem>
#include <string_view>

namespace graft::onnx {

/// Throws the Error that Model::save would throw for these names, whatever the model.
void check_model_path(const std::filesystem::path& path, std::string_view data_file);

}  // namespace graft::onnx
