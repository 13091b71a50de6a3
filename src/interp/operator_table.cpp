#include "interp/operator_table.hpp"

namespace graft {

Operator& OperatorTable::link(OpId id) {
  Operator& op = operators_.emplace_back();
  op.id = id;
  op.name = graph_.op_name(id);
  if (const auto index = program_.find_operator(op.name.domain, op.name.name)) {
    op.index = *index;
    op.declaration = &program_.operators[*index];
    op.parameters = part(program_.parameters, op.declaration->parameters);
    op.input_count = op.declaration->input_count;
    op.newest = make_form(op, part(program_.versions, op.declaration->versions).back());
  }
  by_id_.resize(graph_.op_count());
  by_id_[index_of(id)] = &op;
  return op;
}

Operator& OperatorTable::declared(std::uint32_t index) {
  by_index_.resize(program_.operators.size());
  if (by_index_[index] == nullptr) {
    const OperatorDeclaration& declaration = program_.operators[index];
    by_index_[index] =
        &(*this)[graph_.intern_op(program_[declaration.domain], program_[declaration.name])];
  }
  return *by_index_[index];
}

Form OperatorTable::make_form(const Operator& op, const OperatorVersion& version) const {
  Form form{&version, part(program_.placements, version.placements)};
  for (std::uint32_t i = 0; i < op.input_count; ++i) {
    const Placement& placement = form.placements[i];
    if (placement.kind == Placement::Kind::attribute ||
        (placement.kind == Placement::Kind::input && placement.position != i)) {
      form.is_direct = false;
    }
  }
  for (const Placement& placement : form.placements.subspan(op.input_count)) {
    const bool is_defaulted =
        placement.kind == Placement::Kind::attribute && placement.default_value != no_index;
    if (is_defaulted && !placement.has_newest_default) form.has_newest_defaults = false;
  }
  return form;
}

std::optional<int> OperatorTable::opset(RegionId region, std::string_view domain) const {
  const auto own = graph_.opset(region, domain);
  // A function's opsets must agree with those of the main graph.
  return own ? own : graph_.opset(RegionId{0}, domain);
}

void OperatorTable::look_up_form(Operator& op, RegionId region) {
  // A draft's region id can be given out again, under another root.
  const RegionId root = graph_[region].root;
  if (op.cached_region == root) return;
  op.cached_region = root;
  op.cached_form = form_at(op, opset(region, op.name.domain));
}

const Lowering& OperatorTable::lowering(Primitive primitive) {
  lowerings_.resize(std::size(primitive_signatures));
  std::optional<Lowering>& known = lowerings_[static_cast<std::size_t>(primitive)];
  return known ? *known : known.emplace(find_lowering(program_, primitive));
}

Form OperatorTable::form_at(const Operator& op, std::optional<int> imported) const {
  if (op.declaration == nullptr) return {};
  const OperatorVersion* found = nullptr;
  for (const OperatorVersion& version : part(program_.versions, op.declaration->versions)) {
    if (!imported || version.since <= *imported) found = &version;
  }
  if (found == nullptr || (imported && found->until != 0 && found->until <= *imported)) return {};
  return make_form(op, *found);
}

void OperatorTable::import_domain(NodeId node) {
  const RegionId region = graph_[node].region;
  const Operator& op = of(node);
  const std::string_view domain = op.name.domain;
  const bool has_opsets = !graph_[graph_[region].root].opsets.empty();
  if (!has_opsets || graph_.opset(region, domain)) return;
  // Nodes were built in their newest forms, so the import must be as new as any of them.
  int newest = 1;
  for (const Operator& other : operators_) {
    if (other.newest && other.name.domain == domain) newest = std::max(newest, other.newest->since);
  }
  const int version = opset(region, domain).value_or(newest);
  graph_.set_opset(region, domain, version);
  if (!graph_.opset(RegionId{0}, domain)) graph_.set_opset(RegionId{0}, domain, version);
  for (Operator& other : operators_) other.cached_region = RegionId::none;
}

std::uint32_t OperatorTable::parameter_named(const Operator& op, std::string_view name) const {
  for (std::uint32_t i = 0; i < op.parameters.size(); ++i) {
    if (program_[op.parameters[i].name] == name) return i;
  }
  return no_index;
}

std::uint32_t OperatorTable::parameter_stored_as(const Form& form,
                                                 std::string_view attribute) const {
  for (std::uint32_t i = 0; i < form.placements.size(); ++i) {
    const Placement& placement = form.placements[i];
    if (placement.kind == Placement::Kind::attribute && program_[placement.name] == attribute) {
      return i;
    }
  }
  return no_index;
}

}  // namespace graft
