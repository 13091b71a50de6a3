// The metadata and doc strings of nodes.
#pragma once

#include <memory>
#include <span>
#include <string_view>
#include <vector>

#include <graft/host.hpp>

#include "onnx/io/source.hpp"

namespace graft::onnx {

/// Views of the file's text, so passing them on copies none of it.
struct Notes {
  std::string_view doc_string;
  std::vector<Host::Annotation> metadata;
};

class NoteTable {
 public:
  explicit NoteTable(const Source& source) : source_(&source) {}

  Notes of(NodeId node) const;
  /// What PyTorch's dynamo exporter notes, or else the doc string, which its older one uses.
  std::string_view stack_trace(NodeId node) const;
  /// Null if the node has just what the file gives it.
  const Notes* changed(NodeId node) const {
    if (changed_.empty()) return nullptr;
    const auto found = changed_.find(index_of(node));
    return found != changed_.end() ? found->second.get() : nullptr;
  }
  /// Gives `node` what the first source has, and the keys that only the others have.
  void inherit(NodeId node, std::span<const NodeId> sources);
  /// The views must last as long as the model.
  void set(NodeId node, const Host::Annotation& annotation);

 private:
  std::shared_ptr<const Notes> merge(std::span<const NodeId> sources) const;

  const Source* source_;
  boost::unordered_flat_map<std::uint32_t, std::shared_ptr<const Notes>> changed_;
  // All the nodes of one rewrite share one record.
  std::vector<NodeId> last_sources_;
  std::shared_ptr<const Notes> last_merged_;
};

}  // namespace graft::onnx
