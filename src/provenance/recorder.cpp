// Following a run, to write its history.
#include <algorithm>

#include <boost/unordered/unordered_flat_map.hpp>

#include "base/hash.hpp"
#include "provenance/history.hpp"
#include "provenance/words.hpp"

namespace graft {
namespace {

template <class Table>
std::uint32_t count_of(const Table& table) {
  return static_cast<std::uint32_t>(table.size());
}

std::uint32_t& slot(std::vector<std::uint32_t>& table, std::uint32_t index) {
  if (index >= table.size()) table.resize(index + index / 2 + 1, no_index);
  return table[index];
}

}  // namespace

struct ProvenanceRecorder::State {
  explicit State(const Host& watched);

  std::uint32_t entity_of(NodeId node);
  std::uint32_t entity_of(ValueId value);
  void name_outputs(NodeId node, bool keeps_former);
  void rename(History::Name& name, std::string_view now, std::uint32_t former_of = no_index);
  void note_stack_trace(NodeId node);
  std::uint32_t pass_of(const Rewrite& rewrite);
  void note_sources(const Rewrite& rewrite);
  void note_constants_read(const Rewrite& rewrite);
  /// True the first time that it is asked about an entity since `stamp` was last raised.
  bool is_first(std::uint32_t entity) {
    return std::exchange(slot(stamps, entity), stamp) != stamp;
  }
  void update_names();

  const Host* host;
  History history;
  std::vector<std::uint32_t> nodes, values, targets;  // by NodeId, ValueId and OpId
  std::uint32_t input_count = 0;                      // the entities that were there at first
  boost::unordered_flat_map<std::size_t, std::uint32_t> traces_by_hash, passes_by_hash;

  // The rewrite under way.
  std::array<std::vector<std::uint32_t>, History::part_count> parts;
  std::vector<ValueId> new_constants;
  std::vector<NodeId> new_nodes, old_nodes;
  bool gives_constant = false;
  std::vector<std::uint32_t> stamps;
  std::uint32_t stamp = 0;
};

// Names are taken now, since they pass from one value to another, and an erased node may have none.
ProvenanceRecorder::State::State(const Host& watched) : host(&watched) {
  constexpr std::size_t usual_name_bytes = 160;
  const Graph& graph = host->graph();
  history.text.reserve(usual_name_bytes * graph.value_count());
  history.entities.reserve(2 * std::size_t{graph.value_count()});
  history.outputs.reserve(2 * std::size_t{graph.value_count()});
  history.steps.reserve(2 * std::size_t{graph.value_count()});
  history.members.reserve(8 * std::size_t{graph.value_count()});
  for (std::uint32_t id = 0; id < graph.value_count(); ++id) {
    const GraphValue& value = graph[ValueId{id}];
    if (value.life == Life::live && value.producer == NodeId::none) entity_of(ValueId{id});
  }
  for (std::uint32_t id = 0; id < graph.node_count(); ++id) {
    if (!graph.is_operation(NodeId{id})) continue;
    name_outputs(NodeId{id}, false);
    note_stack_trace(NodeId{id});
  }
  input_count = count_of(history.entities);
}

std::uint32_t ProvenanceRecorder::State::entity_of(NodeId node) {
  std::uint32_t& known = slot(nodes, index_of(node));
  if (known != no_index) return known;
  const Graph& graph = host->graph();
  std::uint32_t& target = slot(targets, index_of(graph[node].op));
  if (target == no_index) {
    target = count_of(history.targets);
    history.targets.push_back(full_name(graph.op_name(graph[node].op)));
  }
  known = count_of(history.entities);
  history.entities.push_back(
      {history.add(host->node_name(node)), {}, target, index_of(graph[node].region)});
  return known;
}

std::uint32_t ProvenanceRecorder::State::entity_of(ValueId value) {
  const Graph& graph = host->graph();
  if (graph[value].producer != NodeId::none) return entity_of(graph[value].producer);
  std::uint32_t& known = slot(values, index_of(value));
  if (known != no_index) return known;
  known = count_of(history.entities);
  // A new constant is named once it has taken its place.
  const bool is_new = !new_constants.empty() && new_constants.back() == value;
  history.entities.push_back(
      {is_new ? History::Name() : history.add(host->value_name(value)),
       {},
       graph.constant(value) != nullptr ? History::constant_target : History::input_target,
       index_of(graph[value].region)});
  return known;
}

void ProvenanceRecorder::State::rename(History::Name& name, std::string_view now,
                                       std::uint32_t former_of) {
  if (history[name] == now) return;
  if (former_of != no_index) history.former_names.push_back({name, former_of});
  name = history.add(now);
}

void ProvenanceRecorder::State::name_outputs(NodeId node, bool keeps_former) {
  const Graph& graph = host->graph();
  const std::uint32_t entity = entity_of(node);
  Slice& outputs = history.entities[entity].outputs;
  if (outputs.count == 0) {
    outputs = {count_of(history.outputs), graph[node].result_count};
    history.outputs.resize(history.outputs.size() + outputs.count);
  }
  for (std::uint32_t i = 0; i < outputs.count; ++i) {
    rename(history.outputs[outputs.first + i], host->value_name(graph.result(node, i)),
           keeps_former ? entity : no_index);
  }
}

void ProvenanceRecorder::State::note_stack_trace(NodeId node) {
  const std::string_view trace = host->stack_trace(node);
  if (trace.empty()) return;
  const std::uint32_t entity = entity_of(node), next = count_of(history.stack_traces);
  // Neighbours mostly come from one line.
  std::uint32_t index = entity > 0 ? history.entities[entity - 1].stack_trace : no_index;
  if (index == no_index || history[history.stack_traces[index]] != trace) {
    index = traces_by_hash.try_emplace(hash_text(trace), next).first->second;
    if (index == next || history[history.stack_traces[index]] != trace) {
      index = next;
      history.stack_traces.push_back(history.add(trace));
    }
  }
  history.entities[entity].stack_trace = index;
}

std::uint32_t ProvenanceRecorder::State::pass_of(const Rewrite& rewrite) {
  for (std::size_t hash = hash_text(rewrite.rule);; ++hash) {
    const auto [entry, is_new] = passes_by_hash.try_emplace(hash, count_of(history.passes));
    if (is_new) {
      history.passes.push_back({std::string(rewrite.pack), std::string(rewrite.rule),
                                std::string(rewrite.file), rewrite.line});
    }
    const History::Pass& pass = history.passes[entry->second];
    if (pass.line == rewrite.line && pass.rule == rewrite.rule && pass.pack == rewrite.pack &&
        pass.file == rewrite.file) {
      return entry->second;
    }
  }
}

// The replacement also stands for the nodes that it leaves unused, such as `shared` ones.
void ProvenanceRecorder::State::note_sources(const Rewrite& rewrite) {
  const Graph& graph = host->graph();
  for (const NodeId node : rewrite.sources) {
    is_first(entity_of(node));
    parts[History::from].push_back(entity_of(node));
  }
  if (rewrite.sources.empty() || parts[History::replace].empty()) return;
  for (const std::uint32_t entity : parts[History::create]) is_first(entity);
  for (const NodeId node : old_nodes) {
    if (graph[node].region == graph[rewrite.sources.front()].region &&
        graph[node].operand_count > 0 && is_first(entity_of(node))) {
      parts[History::from].push_back(entity_of(node));
    }
  }
}

// A constant that the replacement passes on as it is did not go into a new one.
void ProvenanceRecorder::State::note_constants_read(const Rewrite& rewrite) {
  const Graph& graph = host->graph();
  const auto is_new_constant = [&](ValueId value) {
    return value != ValueId::none && graph.constant(value) != nullptr && is_first(entity_of(value));
  };
  for (const NodeId node : new_nodes) {
    for (const ValueId operand : graph.operands(node)) is_new_constant(operand);
  }
  for (const NodeId node : rewrite.sources) {
    for (const ValueId operand : graph.operands(node)) {
      if (is_new_constant(operand)) parts[History::read].push_back(entity_of(operand));
    }
  }
}

void ProvenanceRecorder::State::update_names() {
  const Graph& graph = host->graph();
  for (std::uint32_t id = 0; id < std::min(graph.node_count(), count_of(nodes)); ++id) {
    if (nodes[id] == no_index || !graph.is_operation(NodeId{id})) continue;
    const bool is_input = nodes[id] < input_count;
    if (!is_input) rename(history.entities[nodes[id]].name, host->node_name(NodeId{id}));
    name_outputs(NodeId{id}, is_input);
  }
  for (std::uint32_t id = 0; id < std::min(graph.value_count(), count_of(values)); ++id) {
    if (values[id] == no_index || graph[ValueId{id}].life != Life::live) continue;
    rename(history.entities[values[id]].name, host->value_name(ValueId{id}),
           values[id] < input_count ? values[id] : no_index);
  }
}

ProvenanceRecorder::ProvenanceRecorder(const Host& host) : state_(std::make_unique<State>(host)) {}
ProvenanceRecorder::ProvenanceRecorder(const ProvenanceRecorder& other)
    : Observer(other), state_(std::make_unique<State>(*other.state_)) {}
ProvenanceRecorder::ProvenanceRecorder(ProvenanceRecorder&& other) noexcept = default;
ProvenanceRecorder& ProvenanceRecorder::operator=(ProvenanceRecorder&& other) noexcept = default;
ProvenanceRecorder::~ProvenanceRecorder() = default;

Provenance ProvenanceRecorder::provenance() {
  state_->update_names();
  return Provenance(std::make_shared<const Provenance::State>(state_->history));
}

void ProvenanceRecorder::write_json(const std::function<void(std::string_view)>& write) {
  state_->update_names();
  graft::write_json(state_->history, write);
}

void ProvenanceRecorder::constant_created(const Rewrite& /*rewrite*/, ValueId value) {
  state_->new_constants.push_back(value);
  state_->parts[History::create].push_back(state_->entity_of(value));
  state_->gives_constant = true;
}

void ProvenanceRecorder::node_created(const Rewrite& rewrite, NodeId node) {
  State& state = *state_;
  const NodeId original = state.host->copied_from(node, {rewrite.rule, rewrite.sources});
  const std::uint32_t copied = original != NodeId::none ? state.entity_of(original) : no_index;
  const std::uint32_t entity = state.entity_of(node);
  state.history.entities[entity].copy_of = copied;
  state.new_nodes.push_back(node);
  state.parts[History::create].push_back(entity);
}

void ProvenanceRecorder::value_replaced(const Rewrite& rewrite, ValueId from, ValueId to) {
  State& state = *state_;
  if (rewrite.sources.empty()) state.parts[History::from].push_back(state.entity_of(from));
  const std::uint32_t entity = state.entity_of(to);
  if (state.is_first(entity)) state.parts[History::replace].push_back(entity);
  state.gives_constant |= state.host->graph().constant(to) != nullptr;
}

void ProvenanceRecorder::node_erased(const Rewrite& /*rewrite*/, NodeId node) {
  state_->parts[History::remove].push_back(state_->entity_of(node));
  state_->old_nodes.push_back(node);
}

void ProvenanceRecorder::constant_erased(const Rewrite& /*rewrite*/, ValueId value) {
  state_->parts[History::remove].push_back(state_->entity_of(value));
}

void ProvenanceRecorder::finished(const Rewrite& rewrite) {
  State& state = *state_;
  History& history = state.history;
  state.note_sources(rewrite);
  for (const ValueId constant : state.new_constants) {
    history.entities[state.entity_of(constant)].name =
        history.add(state.host->value_name(constant));
  }
  if (state.gives_constant) state.note_constants_read(rewrite);

  History::Step step{state.pass_of(rewrite)};
  step.bounds[0] = count_of(history.members);
  for (std::size_t i = 0; i < state.parts.size(); ++i) {
    for (const std::uint32_t entity : state.parts[i]) history.members.push_back(entity);
    step.bounds[i + 1] = count_of(history.members);
    state.parts[i].clear();
  }
  history.steps.push_back(step);
  state.new_constants.clear();
  state.new_nodes.clear();
  state.old_nodes.clear();
  state.gives_constant = false;
  ++state.stamp;
}

MetadataScope::MetadataScope(Host& host, RunOptions& options, std::string key, std::string value)
    : host_(host), options_(options), key_(std::move(key)), value_(std::move(value)) {
  options_.observers.push_back(this);
}

MetadataScope::~MetadataScope() { std::erase(options_.observers, static_cast<Observer*>(this)); }

void MetadataScope::node_created(const Rewrite& /*rewrite*/, NodeId node) {
  host_.set_metadata(node, {key_, value_});
}

}  // namespace graft
