#include "onnx/notes.hpp"

#include <algorithm>

#include "onnx/io/wire.hpp"

namespace graft::onnx {
namespace {

// Returns the doc string.
template <class Visit>
std::string_view read_notes(const Source& source, NodeId node, Visit visit_entry) {
  std::string_view doc_string;
  if (!source.has_notes || !source.has(node)) return doc_string;
  for (Fields fields(source.message(node)); fields.next();) {
    if (fields.key() == node_field::doc_string) doc_string = fields.bytes();
    if (fields.key() != node_field::metadata) continue;
    try {
      Host::Annotation entry;
      for (Fields parts(fields.bytes()); parts.next();) {
        if (parts.key() == entry_field::key) entry.key = parts.bytes();
        if (parts.key() == entry_field::value) entry.value = parts.bytes();
      }
      visit_entry(entry);
    } catch (const protozero::exception&) {
      continue;  // loading does not look inside entries, and a damaged one says nothing
    }
  }
  return doc_string;
}

}  // namespace

Notes NoteTable::of(NodeId node) const {
  if (const Notes* notes = changed(node)) return *notes;
  Notes notes;
  notes.doc_string = read_notes(
      *source_, node, [&](const Host::Annotation& entry) { notes.metadata.push_back(entry); });
  return notes;
}

std::string_view NoteTable::stack_trace(NodeId node) const {
  std::string_view trace;
  const std::string_view doc_string =
      read_notes(*source_, node, [&](const Host::Annotation& entry) {
        if (entry.key == "pkg.torch.onnx.stack_trace") trace = entry.value;
      });
  return trace.empty() ? doc_string : trace;
}

std::shared_ptr<const Notes> NoteTable::merge(std::span<const NodeId> sources) const {
  Notes merged;
  NameSet keys;
  for (const NodeId source : sources) {
    const Notes notes = of(source);
    if (merged.doc_string.empty()) merged.doc_string = notes.doc_string;
    for (const Host::Annotation& entry : notes.metadata) {
      if (keys.insert(entry.key).second) merged.metadata.push_back(entry);
    }
  }
  if (merged.doc_string.empty() && merged.metadata.empty()) return nullptr;
  return std::make_shared<const Notes>(std::move(merged));
}

void NoteTable::inherit(NodeId node, std::span<const NodeId> sources) {
  if (!source_->has_notes && changed_.empty()) return;
  if (!std::equal(sources.begin(), sources.end(), last_sources_.begin(), last_sources_.end())) {
    last_sources_.assign(sources.begin(), sources.end());
    last_merged_ = merge(sources);
  }
  if (last_merged_) changed_[index_of(node)] = last_merged_;
}

void NoteTable::set(NodeId node, const Host::Annotation& annotation) {
  Notes notes = of(node);
  bool is_new = true;
  for (Host::Annotation& entry : notes.metadata) {
    if (entry.key != annotation.key) continue;
    entry.value = annotation.value;
    is_new = false;
  }
  if (is_new) notes.metadata.push_back(annotation);
  changed_[index_of(node)] = std::make_shared<const Notes>(std::move(notes));
  if (std::find(last_sources_.begin(), last_sources_.end(), node) != last_sources_.end()) {
    last_sources_.clear();
    last_merged_.reset();
  }
}

}  // namespace graft::onnx
