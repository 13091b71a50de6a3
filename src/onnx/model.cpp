// Loading a model, and following the engine's edits.
#include <fmt/format.h>

#include <algorithm>

#include <graft/onnx.hpp>

#include "base/activity.hpp"
#include "base/text.hpp"
#include "interp/infer.hpp"
#include "onnx/io/formats.hpp"
#include "onnx/ops/ops.hpp"
#include "onnx/state.hpp"

namespace graft::onnx {
namespace {

// Runs `work`, and puts the model's name before the cause of an Error that it throws.
template <class Work>
void loading(const Source& source, Work work) {
  try {
    Activity("reading " + printable(source.label)).run(work);
  } catch (const Error& error) {
    throw Error(
        fmt::format("cannot load {}: {}", source.label, error.diagnostics().front().message));
  }
}

void read_or_identify(Source& source, Graph& graph) {
  try {
    read_model(source, graph);
  } catch (const Error&) {
    reject_other_format(source.bytes);
    throw;
  }
}

// False if a save replaced the model meanwhile, so that the data files may be another model's.
bool read_file(const std::filesystem::path& path, Source& source, Graph& graph) {
  const auto file = std::make_shared<const InputFile>(path);
  source.owner = file;
  source.file = file.get();
  source.bytes = file->bytes();
  source.data_files = DataFiles(path);
  std::error_code no_working_folder;
  if (!is_standard_stream(path)) source.path = std::filesystem::absolute(path, no_working_folder);
  const auto is_replaced = [&] { return file->is_mapped() && !file->is_at(path); };
  try {
    read_or_identify(source, graph);
  } catch (const Error&) {
    if (is_replaced()) return false;
    throw;
  }
  return source.data_files.opened().empty() || !is_replaced();
}

const ops::Implementation* implementation(Model::State& state, const Graph& graph, OpId op) {
  if (index_of(op) >= state.operators.size()) state.operators.resize(index_of(op) + 1);
  std::optional<const ops::Implementation*>& known = state.operators[index_of(op)];
  if (!known) known = ops::find(graph.op_name(op));
  return *known;
}

NodeId root_of(const Origin& origin) {
  return origin.sources.empty() ? NodeId::none : origin.sources.front();
}

}  // namespace

std::int64_t ir_version_for(int opset) {
  // The first opset of each IR version from 4 on.
  constexpr int first_opsets[] = {9, 10, 11, 12, 15, 19, 21, 23, 24, 25};
  return 3 + (std::upper_bound(std::begin(first_opsets), std::end(first_opsets), opset) -
              std::begin(first_opsets));
}

void Model::State::touch(const Graph& graph, RegionId region) {
  has_types = false;
  for (; region != RegionId::none; region = graph[region].parent) {
    if (!source->has(region)) continue;
    if (touched[index_of(region)]) return;
    touched[index_of(region)] = true;
    // Once values and nodes move, an inner name could hide an outer value from a new user.
    for (const ValueId value : (*source)[region].shadowing) {
      if (!source->pinned.contains(index_of(value))) names.release(value);
    }
  }
}

bool Model::State::lacks_types(const Graph& graph) const {
  const RegionId main{0};
  // The graph of a model that was built in memory changes without a word to this.
  if (!source->has(main)) return true;
  const auto is_as_read = [&](const Opset& opset) {
    return graph.opset(main, opset.domain) == opset.version;
  };
  const std::vector<Opset>& imports = (*source)[main].imports;
  return !has_types && (std::find(touched.begin(), touched.end(), true) != touched.end() ||
                        !std::all_of(imports.begin(), imports.end(), is_as_read));
}

Feed Model::default_inputs() const {
  Feed defaults;
  for (const auto& [input, tensor] : state_->source->defaults) {
    if (graph()[input].life == Life::live) defaults.emplace(value_name(input), tensor);
  }
  return defaults;
}

bool Model::lacks_types() const { return state_->lacks_types(graph()); }

void Model::types_completed() {
  state_->touch(graph(), RegionId{0});
  state_->has_types = true;
}

void Model::infer_shapes() {
  if (lacks_types()) infer_types(Pack::compile(dialect(), {"types", ""}), *this);
}

Model::Model() = default;
Model::Model(const Model& other) : Host(other), state_(std::make_unique<State>(*other.state_)) {}
Model::Model(Model&& other) noexcept = default;
Model& Model::operator=(Model&& other) noexcept = default;
Model::~Model() = default;

Model Model::load(const std::filesystem::path& path) {
  for (int attempts_left = 100;; --attempts_left) {
    auto source = std::make_shared<Source>();
    source->label = is_standard_stream(path) ? "standard input" : path.string();
    Model model;
    loading(*source, [&] {
      if (attempts_left == 0) throw Error("it is replaced each time that it is read");
      if (read_file(path, *source, model.graph())) model.state_ = std::make_unique<State>(source);
    });
    if (model.state_) return model;
  }
}

Model Model::parse(std::string_view bytes, std::shared_ptr<const void> owner,
                   std::string_view name) {
  auto source = std::make_shared<Source>();
  source->label = name;
  source->bytes = bytes;
  source->owner = std::move(owner);
  Model model;
  loading(*source, [&] { read_or_identify(*source, model.graph()); });
  model.state_ = std::make_unique<State>(std::move(source));
  return model;
}

Model Model::empty(int opset) {
  auto source = std::make_shared<Source>();
  source->label = "the model";
  source->ir_version = std::max(ir_version_for(opset), ir_with_plain_initializers);
  Model model;
  model.state_ = std::make_unique<State>(std::move(source));
  model.graph().set_opset(model.graph().add_region(), "", opset);
  return model;
}

void Model::create_constant(ValueId value, const Origin& origin) {
  state_->touch(graph(), graph()[value].region);
  state_->names.derive(value, root_of(origin), origin.rule);
}

void Model::create_node(NodeId node, const Origin& origin) {
  State& state = *state_;
  state.touch(graph(), graph()[node].region);
  const NodeId original = copied_from(node, origin);
  if (original == NodeId::none) {
    state.names.derive(graph(), node, root_of(origin), origin.rule);
    state.notes.inherit(node, origin.sources);
    return;
  }
  ++state.inlined_nodes;
  const NodeId sources[] = {original, state.inlining.call};
  state.names.derive(graph(), node, original, origin.rule);
  state.notes.inherit(node, sources);
}

bool Model::can_replace(ValueId from, ValueId to) const {
  const GraphValue& old_value = graph()[from];
  const GraphValue& new_value = graph()[to];
  if (old_value.output_count == 0) return true;
  const bool is_input = new_value.producer == NodeId::none && graph().constant(to) == nullptr;
  return new_value.region == old_value.region && new_value.output_count == 0 && !is_input;
}

void Model::replace(ValueId from, ValueId to) {
  if (from == to) return;
  State& state = *state_;
  const GraphValue& old_value = graph()[from];
  state.touch(graph(), old_value.region);
  if (old_value.output_count > 0) {
    // Where the name cannot pass, the writer adds an Identity to bear it.
    if (can_replace(from, to)) {
      state.names.pass(from, to);
    } else {
      state.names.release(from);
    }
  } else if (!state.source->has(to) && graph()[to].region == old_value.region &&
             state.names.held_by(to) == ValueId::none) {
    state.names.pass(from, to);
  }
}

void Model::erase_node(NodeId node) {
  state_->touch(graph(), graph()[node].region);
  if (node == state_->inlining.call) state_->has_inlined = true;
}

void Model::erase_constant(ValueId value) { state_->touch(graph(), graph()[value].region); }

void Model::create_function(RegionId body) {
  constexpr std::int64_t ir_with_functions = 8;
  state_->touch(graph(), RegionId{0});
  state_->new_functions.push_back(body);
  state_->ir_version = std::max(state_->ir_version, ir_with_functions);
}

void Model::infer(const Call& call, std::span<ValueType> results) {
  const ops::Implementation* op = implementation(*state_, graph(), call.op);
  if (op != nullptr) ops::infer(*op, graph(), call, results);
}

ValueType Model::infer_body_input(const Call& call, std::size_t position) {
  return ops::body_input_type(graph(), call, position);
}

bool Model::compute(const Call& call, Computation& computation, std::span<Tensor> results) {
  const ops::Implementation* op = implementation(*state_, graph(), call.op);
  return op != nullptr && ops::compute(*op, call, computation, results);
}

std::string Model::node_name(NodeId node) const {
  std::string buffer;
  return std::string(state_->names.spell(graph(), node, buffer));
}

std::string Model::value_name(ValueId value) const {
  std::string buffer;
  return std::string(state_->names.spell(graph(), value, buffer));
}

std::vector<Host::Annotation> Model::metadata(NodeId node) const {
  return state_->notes.of(node).metadata;
}

void Model::set_metadata(NodeId node, const Annotation& annotation) {
  state_->touch(graph(), graph()[node].region);
  state_->notes.set(node, {graph().keep(annotation.key), graph().keep(annotation.value)});
}

std::string_view Model::stack_trace(NodeId node) const { return state_->notes.stack_trace(node); }

NodeId Model::copied_from(NodeId node, const Origin& origin) const {
  const Inlining& inlining = state_->inlining;
  // After a veto, a rule's nodes get the ids that the drafts had.
  if (inlining.call != root_of(origin) || origin.rule != "inlining") return NodeId::none;
  const std::size_t index = index_of(node) - index_of(inlining.first_draft);
  return index < inlining.originals.size() ? inlining.originals[index] : NodeId::none;
}

}  // namespace graft::onnx
