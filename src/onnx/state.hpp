// What a Model keeps beside its Graph.
#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <vector>

#include <graft/onnx.hpp>

#include "onnx/io/source.hpp"
#include "onnx/names.hpp"
#include "onnx/notes.hpp"

namespace graft::onnx {

namespace ops {
struct Implementation;
}

/// The drafts that Model::inline_body last made.
struct Inlining {
  NodeId call = NodeId::none;
  NodeId first_draft = NodeId::none;
  std::vector<NodeId> originals;  ///< What each draft node copies.
};

/// Whether calling a function leads to one that calls itself.
enum class Recursion : std::uint8_t { unknown, no, yes };

/// The oldest IR version that has an opset of ONNX's own domain.
std::int64_t ir_version_for(int opset);

struct Model::State {
  explicit State(std::shared_ptr<const Source> read)
      : source(std::move(read)),
        names(*source),
        notes(*source),
        ir_version(source->ir_version),
        touched(source->regions.size()) {
    if (source->has(RegionId{0})) output_names = (*source)[RegionId{0}].outputs;
  }

  /// Says that a region, and so each around it, no longer is as the file has it.
  void touch(const Graph& graph, RegionId region);
  bool is_touched(RegionId region) const {
    return !source->has(region) || touched[index_of(region)];
  }

  /// Whether a save has types to write that are not inferred yet.
  bool lacks_types(const Graph& graph) const;

  std::shared_ptr<const Source> source;
  Names names;
  NoteTable notes;
  std::int64_t ir_version;
  std::vector<bool> touched;
  bool has_types = false;  ///< Nothing was touched since Model::infer_shapes.
  /// Of the main graph of a file, which need not be those that its values hold.
  std::vector<ValueId> output_names;
  /// What the file's named sizes have become.
  std::map<std::string, Size, std::less<>> sizes;
  /// An input can now have a shape that it could not, so no size that the file declares holds.
  bool has_stale_shapes = false;
  std::vector<std::optional<const ops::Implementation*>> operators;  ///< By OpId.
  std::vector<RegionId> new_functions;                               ///< Their bodies.
  Inlining inlining;
  std::vector<Recursion> recursion;  ///< By function.
  std::size_t inlined_nodes = 0;
  bool has_inlined = false;
};

}  // namespace graft::onnx
