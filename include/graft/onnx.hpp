// The ONNX host.
#pragma once

#include <filesystem>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include <graft/host.hpp>
#include <graft/job.hpp>
#include <graft/pack.hpp>
#include <graft/rewrite.hpp>

namespace graft::onnx {

/// The ONNX operators of every opset, and the `std.*` packs.
Dialect dialect();

inline constexpr int newest_opset = 27;

inline constexpr std::string_view default_pack = "std.cleanup";

/// A number or a name. The name "?" stands for any size, and equals no other.
using Size = std::variant<std::int64_t, std::string>;

/// Changes to what a model takes and gives. They are made in this order, and each names values as
/// the model did before any of them.
struct Interface {
  /// Cuts the model at these values. All that is then unused goes, inputs too.
  std::vector<std::string> inputs, outputs;
  std::vector<std::string> added_outputs;
  /// By input.
  std::map<std::string, std::vector<Size>, std::less<>> shapes;
  /// What each named size becomes, wherever it stands.
  std::map<std::string, Size, std::less<>> dims;
  /// By input: a number, a list, a Tensor, or a string with an expression or a `.npy` file's path.
  std::map<std::string, Argument, std::less<>> values;
  /// Initializers that are also inputs become constants.
  bool freezes_initializers = false;
  /// New names for inputs and outputs.
  std::map<std::string, std::string, std::less<>> names;

  bool empty() const;
  bool changes_sizes() const { return !shapes.empty() || !dims.empty() || !values.empty(); }
};

/// An ONNX model. Region 0 is its main graph. A copy shares only the weights, which never change,
/// so each copy may be used on a thread of its own.
class Model final : public Host {
 public:
  /// Maps the file; weights are read only when a rule asks. "-" is standard input. Throws Error,
  /// naming file and cause.
  static Model load(const std::filesystem::path& path);
  /// From a serialized ModelProto. `owner` keeps the bytes alive; `name` is for messages.
  static Model parse(std::string_view bytes, std::shared_ptr<const void> owner,
                     std::string_view name = "the model");
  /// A model whose main graph is then filled through `graph()`.
  static Model empty(int opset = newest_opset);

  /// The file, and any external data beside it, appear whole or not at all. "-" is standard output.
  /// With `data_file`, all large tensors go to a file of that name beside it. Throws Error.
  void save(const std::filesystem::path& path, std::string_view data_file = {}) const;
  std::string serialize() const;
  /// A model that has changed is saved with the type and shape of each value. This infers them in
  /// place, which spares the next save a copy of the graph.
  void infer_shapes();

  /// Throws UsageError for a wrong name, or Error if the model could not run as asked, and then
  /// changes nothing. Observers are told of each edit, and have no veto.
  void edit_interface(const Interface& interface, std::span<Observer* const> observers = {});
  /// The initializers that a caller may override.
  Feed default_inputs() const;
  /// Throws Error naming the first node of the main graph that provably cannot run.
  void check_shapes() const;

  /// Converts every node to a newer opset. Throws Error naming one that it cannot convert, and then
  /// changes nothing. Observers are told of each edit, and have no veto.
  void raise_opset(int opset, std::span<Observer* const> observers = {});
  /// Converts every node to another opset, newer or older. Throws Error naming each kind of node
  /// that it cannot convert, and then changes nothing. Observers are told of each edit, and have no
  /// veto.
  void convert_opset(int opset, std::span<Observer* const> observers = {});

  Model(const Model& other);
  Model(Model&& other) noexcept;
  Model& operator=(Model&& other) noexcept;
  ~Model() override;

  bool lacks_types() const override;
  void types_completed() override;
  void create_constant(ValueId value, const Origin& origin) override;
  void create_node(NodeId node, const Origin& origin) override;
  void replace(ValueId from, ValueId to) override;
  void erase_node(NodeId node) override;
  void erase_constant(ValueId value) override;
  bool edits_interfaces() const override { return true; }
  void restate(ValueId from, ValueId to) override;
  std::string_view why_fixed(ValueId value) const override;
  void create_function(RegionId body) override;
  bool copies_own_their_ir() const override { return true; }
  bool can_replace(ValueId from, ValueId to) const override;
  void infer(const Call& call, std::span<ValueType> results) override;
  ValueType infer_body_input(const Call& call, std::size_t position) override;
  bool compute(const Call& call, Computation& computation, std::span<Tensor> results) override;
  std::optional<std::vector<ValueId>> inline_body(NodeId node) override;
  std::string node_name(NodeId node) const override;
  std::string value_name(ValueId value) const override;
  std::vector<Annotation> metadata(NodeId node) const override;
  void set_metadata(NodeId node, const Annotation& annotation) override;
  std::string_view stack_trace(NodeId node) const override;
  NodeId copied_from(NodeId node, const Origin& origin) const override;

  struct State;

 private:
  Model();
  std::unique_ptr<State> state_;
};

/// All that `graft apply` does. The host that it is given must be a Model.
///
///   job.check_outputs("in.onnx");
///   Model model = Model::load("in.onnx");
///   job.run(model);
///   job.save(model);
class Job final : public graft::Job {
 public:
  Interface interface;
  std::optional<std::uint64_t> opset;
  /// "ort-cpu", "ort-cuda", "ort-webgpu", or a pack with a `target` block.
  std::optional<std::string> target_name;
  std::optional<std::string> output, data_file, provenance_file;

  std::vector<Option> option_table(Purpose purpose) override;
  /// Sets `target` from `target_name`, unless it is set, and `legalizers` to its own rules and
  /// `std.legalize`. `validate` does this with the default options.
  void load_target(const PackOptions& settings);
  void validate() override;
  /// Reports before the work what would keep `save` from writing. `input` may be empty.
  void check_outputs(const std::filesystem::path& input) const;
  /// Writes the model and its provenance. Without an `output`, it returns the model's bytes.
  std::string save(Model& model);

 private:
  bool records_provenance() const override;
  void edit_interface(Host& host, std::span<Observer* const> observers) override;
  void accept(Host& host) override;
  void convert(Host& host, std::span<Observer* const> observers) override;
  Feed default_inputs(const Host& host) const override;
  std::unique_ptr<Host> copy(const Host& host) const override;
};

}  // namespace graft::onnx
