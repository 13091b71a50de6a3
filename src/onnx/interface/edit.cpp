// Changes what a model takes and gives.
#include <fmt/ranges.h>

#include <algorithm>
#include <set>

#include "explain/lookup.hpp"
#include "interp/infer.hpp"
#include "ir/transaction.hpp"
#include "onnx/interface/input_sizes.hpp"
#include "onnx/interface/input_value.hpp"
#include "onnx/interface/value_index.hpp"
#include "onnx/io/part_reader.hpp"
#include "onnx/state.hpp"
#include "provenance/words.hpp"

namespace graft::onnx {
namespace {

bool contains(std::span<const ValueId> values, ValueId value) {
  return std::find(values.begin(), values.end(), value) != values.end();
}

class InterfaceEdit {
 public:
  InterfaceEdit(Model& model, Model::State& state, const Interface& interface,
                std::span<Observer* const> observers)
      : model_(model),
        graph_(model.graph()),
        state_(state),
        interface_(interface),
        index_(model, state),
        sizes_(graph_, state, interface),
        transaction_(model, observers),
        inputs_(graph_[main_region].inputs) {}

  void run() {
    state_.touch(graph_, main_region);
    find_outputs();
    find_cuts();
    resize_inputs();
    transaction_.begin({.rule = "interface"}, false);
    cut_inputs();
    transaction_.set_outputs(main_region, current(outputs_));
    for (const auto& [name, given] : interface_.values) give_value(name, given);
    if (interface_.freezes_initializers) freeze_initializers();
    rename();
    remove_unused_inputs();
    transaction_.commit();
    if (state_.source->has(main_region)) state_.output_names = output_names_;
    if (!state_.has_stale_shapes && state_.sizes.empty()) return;
    for (const SourceFunction& function : state_.source->functions) {
      state_.touch(graph_, function.body);
    }
  }

 private:
  void find_outputs() {
    // A model that was built in memory calls these by their positions, which are about to change.
    for (const ValueId input : inputs_) state_.names.hold(graph_, input);
    const std::span<const ValueId> old = graph_.outputs(main_region);
    std::vector<ValueId> old_names = state_.output_names;
    for (const ValueId value : old.subspan(old_names.size())) {
      old_names.push_back(state_.names.hold(graph_, value));
    }
    if (interface_.outputs.empty()) {
      outputs_.assign(old.begin(), old.end());
      output_names_ = old_names;
    }
    const auto add = [&](std::string_view option, const std::string& text) {
      const ValueId value = index_.find(option, text);
      const auto same = std::find_if(old_names.begin(), old_names.end(),
                                     [&](ValueId name) { return state_.names.text(name) == text; });
      const ValueId name = same != old_names.end() ? *same : state_.names.hold(graph_, value);
      if (contains(output_names_, name)) return;
      outputs_.push_back(value);
      output_names_.push_back(name);
    };
    for (const std::string& name : interface_.outputs) add("--outputs", name);
    for (const std::string& name : interface_.added_outputs) add("--add-output", name);
  }

  // The named inputs come first, in their order.
  void find_cuts() {
    std::vector<ValueId> ordered;
    for (const std::string& name : interface_.inputs) {
      const ValueId value = index_.find("--inputs", name);
      if (contains(ordered, value)) continue;
      ordered.push_back(value);
      if (!contains(inputs_, value)) cuts_.push_back(value);
    }
    const auto named = static_cast<std::ptrdiff_t>(ordered.size());
    for (const ValueId input : inputs_) {
      if (!contains(std::span(ordered).first(named), input)) ordered.push_back(input);
    }
    inputs_ = std::move(ordered);
  }

  // This comes before the cut, so that the values there get their sizes from the new shapes.
  void resize_inputs() {
    for (const auto& [name, shape] : interface_.shapes) {
      shapes_[index_.find_among("--input-shape", name, inputs_, "input")] = &shape;
    }
    for (std::uint32_t id = 0; id < graph_.value_count(); ++id) {
      const ValueId value{id};
      ValueType type = graph_.type(value);
      const bool is_input = graph_[value].region == main_region &&
                            graph_[value].producer == NodeId::none && !graph_.constant(value);
      // Whatever was inferred from the old inputs may no longer hold.
      type.shape = is_input ? new_shape(value, type, sizes_.substituted(type.shape)) : DimList();
      type.elements = {};
      graph_.set_type(value, type);
    }
    for (const auto& [input, tensor] : state_.source->defaults) {
      if (graph_[input].life != Life::live || fits_shape(tensor.shape(), graph_.type(input)))
        continue;
      if (!shapes_.contains(input) && interface_.dims.empty()) continue;
      throw Error(fmt::format("the input {} cannot be {}: its initializer has the shape [{}]",
                              ticked(model_.value_name(input)),
                              text(graph_.type(input), graph_.dims()),
                              fmt::join(tensor.shape(), ", ")));
    }
  }

  DimList new_shape(ValueId value, const ValueType& old, DimList otherwise) {
    const auto given = shapes_.find(value);
    if (given == shapes_.end()) return otherwise;
    if (old.kind != ValueType::Kind::tensor) {
      throw UsageError(
          fmt::format("--input-shape: {} is not a tensor", ticked(model_.value_name(value))));
    }
    return sizes_.replaced(old.shape, *given->second);
  }

  void cut_inputs() {
    if (cuts_.empty()) return;
    // The nodes that are cut away must prove nothing about the sizes of what stays.
    Model whole(model_);
    infer_types(Pack::compile(dialect(), {"types", ""}), whole);
    for (const ValueId value : cuts_) {
      const ValueType& inferred = whole.graph().type(value);
      if (inferred.dtype == DType::unknown || inferred.kind == ValueType::Kind::other) {
        throw Error(fmt::format("cannot cut at {}: it is not a tensor of a known element type",
                                ticked(model_.value_name(value))));
      }
      ValueType type{inferred.kind, inferred.dtype};
      if (type.kind == ValueType::Kind::unknown) type.kind = ValueType::Kind::tensor;
      if (inferred.shape && type.kind == ValueType::Kind::tensor) {
        std::vector<Dim> sizes;
        for (const Dim size : inferred.shape) {
          sizes.push_back(to_dim(size_of(size, whole.graph().dims()), graph_.dims()));
        }
        type.shape = graph_.dims().list(sizes);
      }
      type.shape = new_shape(value, type, type.shape);
      substitute(value, transaction_.add_input(main_region, type));
    }
  }

  void give_value(const std::string& name, const Argument& given) {
    const ValueId input = current(index_.find_among("--input-value", name, inputs_, "input"));
    try {
      substitute(input, transaction_.add_constant(main_region, input_value(model_, input, given)));
    } catch (const Error& error) {
      std::vector<Diagnostic> diagnostics = error.diagnostics();
      std::string& message = diagnostics.front().message;
      message = fmt::format("cannot give {} its value: {}", ticked(name), message);
      throw Error(std::move(diagnostics));
    }
  }

  void freeze_initializers() {
    for (const auto& [input, tensor] : state_.source->defaults) {
      if (graph_[input].life != Life::live || successors_.contains(input)) continue;
      substitute(input, transaction_.add_constant(main_region, tensor));
    }
  }

  void substitute(ValueId from, ValueId to) {
    state_.names.hold(graph_, from);
    state_.names.pass(from, to);
    transaction_.replace(from, to);
    successors_[from] = to;
  }

  /// What stands for a value that the model had before this edit.
  ValueId current(ValueId value) const {
    const auto found = successors_.find(value);
    return found != successors_.end() ? current(found->second) : value;
  }
  std::vector<ValueId> current(std::vector<ValueId> values) const {
    for (ValueId& value : values) value = current(value);
    return values;
  }

  void rename() {
    if (interface_.names.empty()) return;
    Names& names = state_.names;
    std::vector<ValueId> nameable = inputs_, all_names = output_names_;
    nameable.insert(nameable.end(), outputs_.begin(), outputs_.end());
    for (const ValueId input : current(inputs_)) all_names.push_back(names.held_by(input));
    // All the old names are found first, so that two can be swapped.
    std::map<ValueId, std::string_view> renamed;
    for (const auto& [old_text, text] : interface_.names) {
      index_.find_among("--rename", old_text, nameable, "input or output");
      if (text.empty()) throw UsageError("--rename: a name cannot be empty");
      for (const ValueId name : all_names) {
        if (names.text(name) == old_text) renamed[name] = text;
      }
    }
    std::map<std::string_view, ValueId> owners;
    for (const ValueId name : all_names) {
      const auto found = renamed.find(name);
      const std::string_view text = found != renamed.end() ? found->second : names.text(name);
      const ValueId owner = owners.try_emplace(text, name).first->second;
      if (names.text(owner) == names.text(name)) continue;
      throw UsageError(fmt::format("--rename: {} and {} would both be called {}",
                                   ticked(names.text(owner)), ticked(names.text(name)),
                                   ticked(text)));
    }
    free_names(renamed);
    for (const auto& [name, text] : renamed) {
      require_unpinned(name);
      const ValueId new_name = names.rename(name, text);
      std::replace(output_names_.begin(), output_names_.end(), name, new_name);
    }
  }

  // An inner value, in any subgraph, gives up a name that an input or an output is to get.
  void free_names(const std::map<ValueId, std::string_view>& renamed) {
    std::set<std::string_view> wanted;
    for (const auto& entry : renamed) wanted.insert(entry.second);
    for (std::uint32_t id = 0; id < graph_.value_count(); ++id) {
      const ValueId name = state_.names.held_by(ValueId{id});
      if (name == ValueId::none || graph_[graph_[ValueId{id}].region].root != main_region) continue;
      if (renamed.contains(name) || !wanted.contains(state_.names.text(name))) continue;
      require_unpinned(name);
      state_.names.release(ValueId{id});
    }
  }

  void require_unpinned(ValueId name) const {
    if (!state_.source->pinned.contains(index_of(state_.names.in_file(name)))) return;
    throw Error(
        fmt::format("the name {} must stay: an annotation, a sparse initializer or a "
                    "training graph has it too",
                    ticked(state_.names.text(name))));
  }

  void remove_unused_inputs() {
    const bool is_cut = !interface_.inputs.empty() || !interface_.outputs.empty();
    if (is_cut) transaction_.erase_dead(main_region);
    std::vector<ValueId> inputs = current(inputs_);
    std::erase_if(inputs, [&](ValueId input) {
      return graph_.constant(input) != nullptr || (is_cut && graph_[input].use_count == 0);
    });
    transaction_.set_inputs(main_region, inputs);
  }

  Model& model_;
  Graph& graph_;
  Model::State& state_;
  const Interface& interface_;
  const ValueIndex index_;
  InputSizes sizes_;
  Transaction transaction_;

  // These are values of the model as it was before the edit.
  std::vector<ValueId> inputs_, cuts_, outputs_;
  std::vector<ValueId> output_names_;
  std::map<ValueId, const std::vector<Size>*> shapes_;
  std::map<ValueId, ValueId> successors_;
};

}  // namespace

bool Interface::empty() const {
  return inputs.empty() && outputs.empty() && added_outputs.empty() && !changes_sizes() &&
         !freezes_initializers && names.empty();
}

void Model::edit_interface(const Interface& interface, std::span<Observer* const> observers) {
  if (interface.empty()) return;
  Model edited(*this);
  InterfaceEdit(edited, *edited.state_, interface, {}).run();
  if (interface.changes_sizes()) edited.check_shapes();
  if (observers.empty()) {
    *this = std::move(edited);
    return;
  }
  // Observers watch this model, and hear only of edits that are sure to last.
  InterfaceEdit(*this, *state_, interface, observers).run();
}

void Model::check_shapes() const {
  Model typed(*this);
  const auto invalid = first_invalid_node(Pack::compile(dialect(), {"types", ""}), typed);
  if (!invalid) return;
  const Graph& graph = typed.graph();
  Diagnostic fault{.message = fmt::format("the model cannot run with these inputs: {} fails, as {}",
                                          node_title(typed, invalid->node), invalid->reason)};
  for (const ValueId operand : graph.operands(invalid->node)) {
    if (operand == ValueId::none) continue;
    fault.notes.push_back({fmt::format("its operand {} is {}", ticked(typed.value_name(operand)),
                                       text(graph.type(operand), graph.dims()))});
  }
  throw Error(std::move(fault));
}

std::string_view Model::why_fixed(ValueId value) const {
  if (!contains(graph()[main_region].inputs, value)) return {};
  if (graph()[value].output_count > 0) return "it is both an input and an output";
  return graph()[value].has_default
             ? "it has an initializer, which --freeze-initializers makes a constant"
             : "";
}

void Model::restate(ValueId from, ValueId to) {
  State& state = *state_;
  Names& names = state.names;
  state.touch(graph(), main_region);
  const auto is_input = [&](ValueId value) { return contains(graph()[main_region].inputs, value); };
  // The new name has no declaration, since the file's is of another value.
  if (is_input(from) && is_input(to) && names.held_by(to) == ValueId::none) {
    const std::string text = value_name(from);
    names.release(from);
    names.add(text, to);
    return;
  }
  const std::span<const ValueId> outputs = graph().outputs(main_region);
  const auto position = std::find(outputs.begin(), outputs.end(), from) - outputs.begin();
  if (position >= std::ssize(state.output_names)) return;
  const ValueId old = state.output_names[position];
  // An output may be listed twice, and then only the first time counts.
  if (std::count(state.output_names.begin(), state.output_names.begin() + position, old) > 0)
    return;
  if (names.held_by(from) == old && !is_input(from)) names.release(from);
  const ValueId name = names.add(names.text(old), can_replace(from, to) ? to : ValueId::none);
  std::replace(state.output_names.begin(), state.output_names.end(), old, name);
}

}  // namespace graft::onnx
