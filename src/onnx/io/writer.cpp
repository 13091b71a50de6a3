// The model's own fields, its functions and their imports.
#include "onnx/io/writer.hpp"

#include <algorithm>

#include <graft/diagnostic.hpp>

#include "ir/main_region.hpp"

namespace graft::onnx {
namespace {

const Opset* find_opset(const std::vector<Opset>& opsets, std::string_view domain) {
  const auto found = std::find_if(opsets.begin(), opsets.end(),
                                  [domain](const Opset& opset) { return opset.domain == domain; });
  return found != opsets.end() ? &*found : nullptr;
}

}  // namespace

EncodedModel encode(const Graph& graph, const Model::State& state, const DataPlan& plan) {
  EncodedModel encoded;
  try {
    Writer(graph, state, plan, encoded).write_model();
  } catch (const protozero::exception&) {
    throw Error(state.source->label + " is damaged, or changed while it was open");
  }
  return encoded;
}

Writer::Writer(const Graph& graph, const Model::State& state, const DataPlan& plan,
               EncodedModel& encoded)
    : graph_(graph),
      state_(state),
      source_(*state.source),
      names_(state.names),
      out_(encoded.model),
      tensors_(source_, plan, encoded),
      types_(graph, state, encoded.model) {}

void Writer::write_model() {
  if (!source_.has(main_region)) {
    out_.integer(model_field::ir_version, state_.ir_version);
    out_.text(model_field::producer_name, "graft");
    out_.message(model_field::graph, [&] { write_graph(main_region); });
  }
  const std::vector<bool> in_use = functions_in_use();
  std::size_t next_function = 0;
  for (Fields fields(source_.bytes); fields.next();) {
    if (fields.key() == model_field::ir_version && state_.ir_version != source_.ir_version) {
      out_.integer(fields.key(), state_.ir_version);
    } else if (fields.key() == model_field::graph && state_.is_touched(main_region)) {
      out_.message(fields.key(), [&] { write_graph(main_region); });
    } else if (fields.key() == model_field::opset_import) {
      copy_import(fields, main_region);
    } else if (fields.key() != model_field::function) {
      tensors_.copy(fields.whole());
    } else if (const SourceFunction& function = source_.functions[next_function++];
               in_use[index_of(function.body)]) {
      if (state_.is_touched(function.body)) {
        out_.message(fields.key(), [&] { write_function(function); });
      } else {
        tensors_.copy(fields.whole());
      }
    }
  }
  for (const RegionId body : state_.new_functions) {
    if (in_use[index_of(body)])
      out_.message(model_field::function, [&] { write_new_function(body); });
  }

  std::vector<Opset> imported;
  if (source_.has(main_region)) imported = source_[main_region].imports;
  for (const std::vector<Opset>* opsets :
       {&graph_[main_region].opsets, &std::as_const(function_imports_)}) {
    for (const Opset& opset : *opsets) {
      if (find_opset(imported, opset.domain) != nullptr) continue;
      // The nodes that brought a new import may be gone again.
      if (source_.has(main_region) && !used_domains_.contains(opset.domain)) continue;
      imported.push_back(opset);
      write_import(model_field::opset_import, opset);
    }
  }
}

void Writer::write_function(const SourceFunction& function) {
  const SourceRegion& read = source_[function.body];
  std::set<std::string_view> used_elsewhere = std::exchange(used_domains_, {});
  write_nodes(function_field::node, function.body, plan_outputs(function.body));
  auto value_info = read.value_infos.begin();
  for (Fields fields(read.message); fields.next();) {
    if (fields.key() == function_field::value_info) {
      const ValueId named = *value_info++;
      const ValueId holder = named != ValueId::none ? names_.holder(named) : named;
      if (holder == ValueId::none || graph_[holder].life != Life::live) continue;
      types_.write(fields.key(), holder, name(holder), TypeWriter::Role::inner, fields.bytes());
    } else if (fields.key() == function_field::opset_import) {
      copy_import(fields, function.body);
    } else if (fields.key() != function_field::node) {
      tensors_.copy(fields.whole());
    }
  }
  for (const Opset& opset : graph_[function.body].opsets) {
    if (find_opset(read.imports, opset.domain) != nullptr) continue;
    if (!used_domains_.contains(opset.domain)) continue;
    write_import(function_field::opset_import, opset);
    function_imports_.push_back(opset);
  }
  used_domains_.merge(used_elsewhere);
}

void Writer::write_new_function(RegionId body) {
  std::set<std::string_view> used_elsewhere = std::exchange(used_domains_, {});
  const OpName op = graph_.op_name(graph_[body].function);
  out_.text(function_field::name, op.name);
  for (const ValueId input : graph_[body].inputs) out_.text(function_field::input, name(input));
  const std::vector<Output> outputs = plan_outputs(body);
  for (const Output& output : outputs) out_.text(function_field::output, output.name);
  write_nodes(function_field::node, body, outputs);
  for (const std::string_view domain : used_domains_) {
    const Opset* opset = find_opset(graph_[body].opsets, domain);
    if (opset == nullptr) opset = find_opset(graph_[main_region].opsets, domain);
    if (opset == nullptr) continue;
    write_import(function_field::opset_import, *opset);
    function_imports_.push_back(*opset);
  }
  out_.text(function_field::domain, op.domain);
  used_domains_.merge(used_elsewhere);
}

void Writer::write_import(Key key, const Opset& opset) {
  out_.message(key, [&] {
    out_.text(opset_field::domain, opset.domain);
    out_.integer(opset_field::version, opset.version);
  });
}

void Writer::copy_import(const Fields& field, RegionId root) {
  const std::string_view spelling = field_bytes(field.bytes(), opset_field::domain);
  const Opset* before = find_opset(source_[root].imports, plain_domain(spelling));
  const Opset* after = find_opset(graph_[root].opsets, plain_domain(spelling));
  if (before == nullptr || after == nullptr || before->version == after->version) {
    out_.refer(field.whole());
  } else {
    write_import(field.key(), {spelling, after->version});
  }
}

// A function that nothing called in the file is there for its own sake, and stays.
std::vector<bool> Writer::functions_in_use() const {
  std::vector<RegionId> roots{main_region};
  for (const SourceFunction& function : source_.functions) {
    if (!state_.has_inlined || !function.is_called || function.is_called_unseen)
      roots.push_back(function.body);
  }
  return graph_.with_callees(std::move(roots));
}

}  // namespace graft::onnx
