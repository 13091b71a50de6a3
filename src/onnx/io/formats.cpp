#include "onnx/io/formats.hpp"

#include <fmt/format.h>

#include <algorithm>

#include <graft/diagnostic.hpp>

namespace graft::onnx {
namespace {

using namespace std::string_view_literals;

struct Signature {
  std::size_t offset;
  std::string_view bytes, what;
};

constexpr Signature signatures[] = {
    {0, "version https://git-lfs", "a Git LFS pointer (`git lfs pull` fetches the model)"},
    {0, "PK\x03\x04", "a zip archive"},
    {0, "\x1f\x8b", "a gzip archive"},
    {0, "\x89HDF", "an HDF5 file"},
    {0, "GGUF", "a GGUF file"},
    {4, "ORTM", "in ONNX Runtime's own .ort format"},
    {4, "TFL3", "a TFLite model"},
    // The upper half of the header's length, and the start of that JSON header.
    {4, "\0\0\0\0{"sv, "a safetensors file, which holds only weights"},
};

bool is_text(std::string_view bytes) {
  return std::all_of(bytes.begin(), bytes.end(),
                     [](unsigned char c) { return c >= ' ' || (c >= '\t' && c <= '\r'); });
}

}  // namespace

void reject_other_format(std::string_view bytes) {
  if (bytes.empty()) throw Error("it is empty");
  const std::string_view start = bytes.substr(0, 4096);
  for (const Signature& signature : signatures) {
    if (!start.substr(std::min(signature.offset, start.size())).starts_with(signature.bytes)) {
      continue;
    }
    throw Error(fmt::format("it is {}, not an ONNX model", signature.what));
  }
  if (!is_text(start.substr(0, 512))) return;
  for (const std::string_view word : {"ir_version", "irVersion", "opset_import"}) {
    if (start.find(word) == std::string_view::npos) continue;
    throw Error(
        "it is ONNX text, not a binary model; Python's onnx.load and onnx.save can convert it");
  }
  throw Error("it is text, not a binary ONNX model");
}

void reject_other_extension(const std::filesystem::path& path) {
  // The onnx package and ONNX Runtime choose a file's format by these.
  const std::string extension = path.extension().string();
  for (const std::string_view text : {".onnxtxt", ".onnxtext", ".txtpb", ".textproto", ".prototxt",
                                      ".pbtxt", ".json", ".onnxjson"}) {
    if (extension != text) continue;
    throw Error(fmt::format("{} stands for ONNX text, and graft writes binary models", extension));
  }
  if (extension == ".ort") {
    throw Error(".ort stands for ONNX Runtime's own format, and graft writes ONNX models");
  }
}

}  // namespace graft::onnx
