#include "python/foreign_host.hpp"

#include <algorithm>
#include <unordered_map>

namespace graft::python {

struct ForeignHost::Objects {
  Objects(const Dialect& dialect, const Graph& graph) : converter(dialect, graph) {}

  Converter converter;
  py::object host, description, infer, compute, region_class;
  py::dict values;  // the id of each key
  std::vector<py::object> value_keys, node_keys, region_keys;
  std::unordered_map<PyObject*, ValueType> types;  // Hosts give one object to many values.
};

namespace {

// The fields of the named tuples of `graft.host`.
enum RegionField { region_key, inputs, constants, nodes, outputs, mutated };
enum NodeField {
  node_key,
  op,
  operands,
  results,
  types,
  attributes,
  name,
  annotations,
  reads,
  writes
};

py::tuple fields_of(py::handle given, std::size_t count, const char* wanted) {
  if (!py::isinstance<py::tuple>(given) || py::len(given) != count)
    throw py::type_error(std::string("expected a graft.host.") + wanted + ", and found " +
                         Py_TYPE(given.ptr())->tp_name);
  return py::reinterpret_borrow<py::tuple>(given);
}

template <class Id, class Item>
Item& at(std::vector<Item>& items, Id id) {
  items.resize(std::max<std::size_t>(items.size(), index_of(id) + 1));
  return items[index_of(id)];
}

}  // namespace

ForeignHost::ForeignHost(const py::object& dialect, const py::object& host)
    : dialect_(dialect.attr("_compiled").cast<Dialect>()),
      aliases_(dialect_, graph()),
      objects_(new Objects(dialect_, graph()), [](Objects* objects) {
        const py::gil_scoped_acquire held;
        delete objects;
      }) {
  objects_->host = host;
  objects_->infer = dialect.attr("_infer");
  objects_->compute = dialect.attr("_compute");
  objects_->region_class = py::module_::import("graft.host").attr("Region");
  if (host.is_none()) {
    graph().add_region();
    return;
  }
  objects_->description = py::list(host.attr("describe")());
  for (const py::handle region : objects_->description) read_region(region, RegionId::none);
  if (graph().region_count() == 0)
    throw py::value_error("'describe' must give at least one region");
  objects_->types.clear();
  // No node of the description ever moves, so the host only needs to insert and erase.
  graph().keep_order();
  described_nodes_ = graph().node_count();
  described_values_ = graph().value_count();
}

const py::object& ForeignHost::python_host() const { return objects_->host; }

void ForeignHost::define(py::handle key, ValueId value, py::handle type) {
  if (objects_->values.contains(key))
    throw py::value_error("the value " + py::repr(key).cast<std::string>() + " is defined twice");
  objects_->values[key] = index_of(value);
  at(objects_->value_keys, value) = py::reinterpret_borrow<py::object>(key);
  if (type.is_none()) return;
  const auto [known, is_new] = objects_->types.try_emplace(type.ptr());
  if (is_new) known->second = type_from(type, graph());
  graph().set_type(value, known->second);
}

std::vector<ValueId> ForeignHost::values_of(py::handle keys) const {
  std::vector<ValueId> values;
  for (const py::handle key : keys) {
    PyObject* id = key.is_none() ? nullptr : PyDict_GetItem(objects_->values.ptr(), key.ptr());
    if (id == nullptr && !key.is_none())
      throw py::value_error("the value " + py::repr(key).cast<std::string>() +
                            " is used before it is defined");
    values.push_back(id != nullptr ? ValueId{py::handle(id).cast<std::uint32_t>()} : ValueId::none);
  }
  return values;
}

RegionId ForeignHost::read_region(py::handle given, RegionId parent) {
  const py::tuple fields = fields_of(given, mutated + 1, "Region");
  const RegionId region = graph().add_region(parent);
  at(objects_->region_keys, region) = fields[region_key];
  const auto define_named = [&](py::handle key, ValueId value, py::handle type) {
    define(key, value, type);
    at(value_names_, value) = py::str(key);
  };
  const py::dict inputs_given(fields[inputs]), constants_given(fields[constants]);
  for (const auto [key, type] : inputs_given)
    define_named(key, graph().add_input(region, {}), type);
  for (const auto [key, constant] : constants_given)
    define_named(key, graph().add_constant(region, constant_from(constant)), py::none());
  for (const py::handle node : fields[nodes]) read_node(node, region);
  const std::vector<ValueId> results = values_of(fields[outputs]);
  if (std::count(results.begin(), results.end(), ValueId::none) > 0)
    throw py::value_error("an output cannot be None");
  graph().set_outputs(region, results);
  for (const ValueId value : values_of(fields[mutated])) {
    if (value != ValueId::none) aliases_.set_mutated(value);
  }
  for (const NodeId node : graph()[region].nodes) aliases_.add(node, false);
  for (const ValueId value : results) aliases_.add_output(value);
  return region;
}

void ForeignHost::read_node(py::handle given, RegionId region) {
  const py::tuple fields = fields_of(given, writes + 1, "Node");
  std::vector<Attribute> stored;
  const py::dict attributes_given(fields[attributes]), annotations_given(fields[annotations]);
  for (const auto [key, value] : attributes_given) {
    stored.push_back(
        {graph().keep(key.cast<std::string>()), py::isinstance(value, objects_->region_class)
                                                    ? Attribute::Payload(read_region(value, region))
                                                    : payload_from(value, graph())});
  }
  const auto full_name = fields[op].cast<std::string>();
  const std::size_t dot = full_name.rfind('.');
  const OpId id = graph().intern_op(full_name.substr(0, dot != std::string::npos ? dot : 0),
                                    full_name.substr(dot + 1));
  const py::tuple keys(fields[results]), kinds(fields[types]);
  const NodeId node =
      graph().add_node(region, id, values_of(fields[operands]), keys.size(), stored);
  for (std::uint32_t i = 0; i < keys.size(); ++i)
    define(keys[i], graph().result(node, i), i < kinds.size() ? py::object(kinds[i]) : py::none());
  at(objects_->node_keys, node) = fields[node_key];
  at(node_names_, node) = fields[name].cast<std::string>();
  for (const auto [key, value] : annotations_given)
    at(metadata_, node)
        .push_back(
            {graph().keep(key.cast<std::string>()), graph().keep(value.cast<std::string>())});
  if (fields[reads].cast<bool>()) graph().set_reads(node);
  if (fields[writes].cast<bool>()) graph().set_has_effects(node);
}

void ForeignHost::create_node(NodeId node, const Origin& origin) {
  // Without a bound, a chain of rewrites would take quadratic time.
  constexpr std::size_t most_sources = 16;
  aliases_.add(node, true);
  Made& made = made_[node];
  made.rule = graph().keep(origin.rule);
  for (const NodeId source : origin.sources) {
    const auto earlier = made_.find(source);
    for (const NodeId first :
         earlier != made_.end() ? earlier->second.sources : std::vector{source}) {
      if (made.sources.size() < most_sources &&
          std::count(made.sources.begin(), made.sources.end(), first) == 0)
        made.sources.push_back(first);
    }
  }
}

void ForeignHost::replace(ValueId from, ValueId to) {
  aliases_.replace(from, to);
  replaced_[from] = to;
  replaced_.erase(to);
}

py::object ForeignHost::key_of(ValueId value) {
  if (value == ValueId::none) return py::none();
  py::object& key = at(objects_->value_keys, value);
  if (!key) key = objects_->host.attr("create_constant")(*graph().constant(value));
  return key;
}

void ForeignHost::write_node(NodeId node, NodeId before) {
  const Converter& converter = objects_->converter;
  const Made& made = made_.at(node);
  py::list keys, tensors, kinds, sources, replaced;
  for (const ValueId operand : graph().operands(node)) {
    keys.append(key_of(operand));
    const Tensor* tensor = operand != ValueId::none ? graph().constant(operand) : nullptr;
    tensors.append(tensor != nullptr ? py::cast(*tensor) : py::none());
  }
  for (std::uint32_t i = 0; i < graph()[node].result_count; ++i)
    kinds.append(converter.type(graph().type(graph().result(node, i))));
  for (const NodeId source : made.sources) sources.append(at(objects_->node_keys, source));
  for (const ValueId value : made.replaced) replaced.append(key_of(value));
  const OpId id = graph()[node].op;
  const py::tuple created(objects_->host.attr("_create_node")(
      converter.op(id), keys, tensors, converter.attributes(id, graph().attributes(node)), kinds,
      at(objects_->region_keys, graph()[node].region),
      before != NodeId::none ? at(objects_->node_keys, before) : py::none(), to_str(made.rule),
      sources, replaced));
  if (created.size() != kinds.size())
    throw py::value_error("'create_node' must give a key for each result");
  for (std::uint32_t i = 0; i < created.size(); ++i)
    at(objects_->value_keys, graph().result(node, i)) = created[i];
}

void ForeignHost::write_back() {
  for (const auto& [node, made] : made_) {
    if (graph()[node].life == Life::live && graph()[node].has_regions)
      throw py::value_error("'" + std::string(made.rule) +
                            "' builds a node with a body, which a host in Python cannot take");
  }
  // A value is mostly replaced by a later one, so from the back each chain is short.
  for (auto entry = replaced_.rbegin(); entry != replaced_.rend(); ++entry) {
    for (auto next = replaced_.find(entry->second); next != replaced_.end();
         next = replaced_.find(entry->second))
      entry->second = next->second;
  }
  for (const auto& [from, to] : replaced_) {
    const auto made = made_.find(graph()[to].producer);
    if (index_of(from) < described_values_ && made != made_.end())
      made->second.replaced.push_back(from);
  }
  for (std::uint32_t region = 0; region < graph().region_count() && !made_.empty(); ++region) {
    std::vector<NodeId> waiting;
    std::vector<NodeId> order = graph().sorted_nodes(RegionId{region});
    order.push_back(NodeId::none);
    for (const NodeId node : order) {
      if (made_.contains(node)) {
        waiting.push_back(node);
        continue;
      }
      for (const NodeId earlier : std::exchange(waiting, {})) write_node(earlier, node);
    }
  }
  const py::object replace = objects_->host.attr("replace"),
                   erase = objects_->host.attr("erase_node");
  for (const auto& [from, to] : replaced_) {
    if (index_of(from) < described_values_ && graph()[to].life == Life::live)
      replace(key_of(from), key_of(to));
  }
  for (std::uint32_t id = described_nodes_; id-- > 0;) {
    const Node& node = graph()[NodeId{id}];
    if (node.life == Life::erased && node.op != OpId::none) erase(objects_->node_keys[id]);
  }
  objects_->host.attr("finish")();
}

// A node of the description has the types that came with it.
void ForeignHost::infer(const graft::Call& call, std::span<ValueType> results) {
  if (objects_->infer.is_none() || call.version == 0 || (call.always_runs && described_nodes_ > 0))
    return;
  const py::gil_scoped_acquire held;
  const py::object found = objects_->infer(objects_->converter.call(call));
  if (py::isinstance<py::str>(found) && call.fault != nullptr)
    *call.fault = found.cast<std::string>();
  if (found.is_none() || py::isinstance<py::str>(found)) return;
  const py::tuple kinds(found);
  for (std::size_t i = 0; i < std::min(results.size(), kinds.size()); ++i)
    results[i] = type_from(kinds[i], graph());
}

bool ForeignHost::compute(const graft::Call& call, Computation& computation,
                          std::span<Tensor> results) {
  if (objects_->compute.is_none()) return false;
  const py::gil_scoped_acquire held;
  const py::object found = objects_->compute(objects_->converter.call(call),
                                             computation.byte_limit(), computation.is_folding());
  if (found.is_none() || py::len(found) < results.size()) return false;
  const py::tuple tensors(found);
  for (std::size_t i = 0; i < results.size(); ++i) results[i] = constant_from(tensors[i]);
  return true;
}

std::string ForeignHost::node_name(NodeId node) const {
  const bool is_named = index_of(node) < node_names_.size() && !node_names_[index_of(node)].empty();
  return is_named ? node_names_[index_of(node)] : Host::node_name(node);
}

std::string ForeignHost::value_name(ValueId value) const {
  const NodeId node = graph()[value].producer;
  if (node == NodeId::none)
    return index_of(value) < value_names_.size() ? value_names_[index_of(value)]
                                                 : Host::value_name(value);
  return node_name(node) + (graph()[node].result_count > 1
                                ? '[' + std::to_string(graph().result_position(value)) + ']'
                                : "");
}

std::vector<Host::Annotation> ForeignHost::metadata(NodeId node) const {
  return index_of(node) < metadata_.size() ? metadata_[index_of(node)] : std::vector<Annotation>();
}

std::string_view ForeignHost::stack_trace(NodeId node) const {
  for (const Annotation& entry : metadata(node)) {
    if (entry.key == "stack_trace") return entry.value;
  }
  return {};
}

}  // namespace graft::python
