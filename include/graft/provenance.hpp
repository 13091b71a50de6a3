// Where each node came from, and what became of those that are gone.
#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include <graft/rewrite.hpp>

namespace graft {

/// The history of one model. Immutable, cheap to copy, and safe to use from many threads at once.
class Provenance {
 public:
  /// Of the JSON form. Every later release reads the earlier versions.
  static constexpr int version = 1;

  struct State;
  class Record;

  /// These throw Error, naming the file and what is wrong with it.
  static Provenance load(const std::filesystem::path& path);
  static Provenance from_json(std::string_view json, std::string_view name = "the provenance");
  std::string to_json() const;

  /// The latest record of each node, constant and input that is still there.
  std::vector<Record> records() const;
  /// The latest record of whatever has, or had, this name or an output of this name.
  std::vector<Record> find(std::string_view name) const;
  /// What became of those, and their histories. Throws Error, suggesting names, if there is none.
  std::string why(std::string_view name, bool colour = false) const;

  explicit Provenance(std::shared_ptr<const State> state) : state_(std::move(state)) {}

 private:
  std::shared_ptr<const State> state_;
};

/// A node, constant or input, as it was in the input or as one rewrite left it. A small handle.
class Provenance::Record {
 public:
  enum Action : std::uint8_t { none = 0, create = 1, replace = 2, create_and_replace = 3 };

  std::string_view name() const;
  /// The operator, with its domain; or "constant" or "input".
  std::string_view target() const;
  /// Its region: 0 for a model's main graph.
  std::uint32_t graph_id() const;
  std::vector<std::string_view> outputs() const;
  /// "pack.rule (file:line)". Empty for the input.
  std::string pass_name() const;
  Action action() const;
  /// Its own earlier record or the node that it copies, if any, and then what it stands for.
  std::vector<Record> from_node() const;
  /// Only nodes of the input have one.
  std::string_view stack_trace() const;
  /// As `pass_name`, for the rewrite that removed the node. Empty if it is still there.
  std::string removed_by() const;
  /// What took the place of a removed node.
  std::vector<Record> became() const;

  /// The whole history, indented. A part that it shares is printed once.
  std::string tree(bool colour = false) const;
  /// These cover name, target, graph, pass, action and all the history, also across Provenances.
  friend bool operator==(const Record& a, const Record& b);
  std::size_t hash() const;

  Record(std::shared_ptr<const State> state, std::uint32_t index)
      : state_(std::move(state)), index_(index) {}

 private:
  std::shared_ptr<const State> state_;
  std::uint32_t index_;
};

/// Put it among RunOptions::observers of each run on `host`. It takes the graph as it is now for
/// the input. A copy goes on from the same point, for the same host.
class ProvenanceRecorder final : public Observer {
 public:
  explicit ProvenanceRecorder(const Host& host);
  ProvenanceRecorder(const ProvenanceRecorder& other);
  ProvenanceRecorder(ProvenanceRecorder&& other) noexcept;
  ProvenanceRecorder& operator=(ProvenanceRecorder&& other) noexcept;
  ~ProvenanceRecorder() override;

  /// The history so far, with the names that the host has now.
  Provenance provenance();
  /// The same as `provenance().to_json()`, in pieces and without the copy.
  void write_json(const std::function<void(std::string_view)>& write);

  void constant_created(const Rewrite& rewrite, ValueId value) override;
  void node_created(const Rewrite& rewrite, NodeId node) override;
  void value_replaced(const Rewrite& rewrite, ValueId from, ValueId to) override;
  void node_erased(const Rewrite& rewrite, NodeId node) override;
  void constant_erased(const Rewrite& rewrite, ValueId value) override;
  void input_created(const Rewrite& rewrite, ValueId value) override {
    constant_created(rewrite, value);
  }
  void input_erased(const Rewrite& rewrite, ValueId value) override {
    constant_erased(rewrite, value);
  }
  void finished(const Rewrite& rewrite) override;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

/// While it lives, each node made by a run with `options` gets this metadata. Of two scopes with
/// the same key, the inner wins.
class MetadataScope final : Observer {
 public:
  MetadataScope(Host& host, RunOptions& options, std::string key, std::string value);
  MetadataScope(const MetadataScope&) = delete;
  MetadataScope& operator=(const MetadataScope&) = delete;
  ~MetadataScope() override;

 private:
  void node_created(const Rewrite& rewrite, NodeId node) override;

  Host& host_;
  RunOptions& options_;
  std::string key_, value_;
};

}  // namespace graft

template <>
struct std::hash<graft::Provenance::Record> {
  std::size_t operator()(const graft::Provenance::Record& record) const { return record.hash(); }
};
