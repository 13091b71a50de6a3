#include "sema/operators.hpp"

#include <algorithm>
#include <iterator>
#include <limits>
#include <map>
#include <utility>

#include <fmt/format.h>

#include "base/limits.hpp"
#include "sema/literals.hpp"
#include "sema/locals.hpp"
#include "sema/parameters.hpp"
#include "sema/signature.hpp"

namespace graft::sema {
namespace {

bool is_attribute(Ref parameter) { return parameter.find(Kind::attribute_type).has_value(); }
Ref parameters_of(Ref declaration) { return *declaration.find(Kind::parameters); }

std::uint32_t index_of(const std::vector<Ref>& names, Ref parameter) {
  const std::string_view word = declared_name(parameter).text();
  return static_cast<std::uint32_t>(
      std::find_if(names.begin(), names.end(), [&](Ref name) { return name.text() == word; }) -
      names.begin());
}

std::int32_t opset_in(Compilation& compilation, Ref declaration, Kind kind,
                      std::int32_t otherwise) {
  const auto clause = declaration.find(kind);
  if (!clause) return otherwise;
  return static_cast<std::int32_t>(
      read_integer(compilation, (*clause)[0], 1, std::numeric_limits<std::int32_t>::max()));
}

AttributeType attribute_type(Compilation& compilation, Ref word) {
  // In the order of AttributeType.
  const Names names{"int",  "float",  "string",  "dtype", "tensor", "graph",
                    "ints", "floats", "strings", "any",   "bool",   "double"};
  const auto found = std::find(names.begin(), names.end(), word.text());
  if (found != names.end()) return static_cast<AttributeType>(found - names.begin());
  compilation.error(word.range(), no_index,
                    fmt::format("'{}' is not an attribute type", word.text()),
                    suggestion(word.text(), names, "an input has no type, or 'in [f32, …]'"));
  return AttributeType::any;
}

TypeSet type_set(Compilation& compilation, Ref list) {
  TypeSet types = 0;
  for (const Ref entry : list) {
    const bool is_sequence = entry.is(Kind::call) && entry[0].text() == "seq";
    const Ref word = is_sequence ? entry[1] : entry;
    // To a set of types, each of the host's own is one more `other`.
    const auto literal = compilation.named_literal(word.text());
    const bool is_other =
        word.text() == "other" || (literal && literal->kind == Literal::Kind::host_type);
    const auto type = is_other ? DType::unknown : dtype_named(word.text());
    if (type) {
      types |= TypeSet{1} << (static_cast<int>(*type) + (is_sequence ? 32 : 0));
      continue;
    }
    if (compilation.is_hopeless()) break;
    Names names{"other"};
    add_dtype_names(names);
    compilation.error(word.range(), no_index,
                      fmt::format("'{}' is not an element type", word.text()),
                      suggestion(word.text(), names));
  }
  return types;
}

// The strings that a list holds, or the host's own types among its types.
Slice choices_in(Compilation& compilation, Ref list) {
  std::vector<Text> choices;
  for (const Ref entry : list) {
    const auto type = compilation.named_literal(entry.text());
    if (type && type->kind == Literal::Kind::host_type) choices.push_back(type->text);
    if (entry.is(Kind::string)) choices.push_back(text_of(compilation, entry));
  }
  return add_all(compilation.draft.names, choices);
}

struct TypeVariables {
  TypeVariables(Compilation& compilation, Ref declaration) {
    for (const Ref child : declaration) {
      if (!child.is(Kind::type_variable)) continue;
      if (names.size() == limits::operator_parameters) {
        compilation.error(
            child[0].range(), no_index,
            fmt::format("an operator can have at most {} type variables", names.size()));
        break;
      }
      names.push_back(child[0].text());
      sets.push_back(type_set(compilation, child[1]));
      choices.push_back(choices_in(compilation, child[1]));
    }
  }

  /// For a Placement or a ResultDeclaration. Gives the choices that it lists.
  template <class Holder>
  Slice constrain(Compilation& compilation, Ref parameter, Holder& holder) const {
    holder.optional = parameter.has_symbol("?");
    holder.variadic = parameter.has_symbol("*");
    const auto clause = parameter.find(Kind::type_set);
    if (!clause) return {};
    const Ref set = (*clause)[0];
    const auto found = std::find(names.begin(), names.end(), set.text());
    if (set.is(Kind::list)) {
      const auto type = parameter.find(Kind::attribute_type);
      const bool lists_strings = type && (*type)[0].text().starts_with("string");
      if (!lists_strings) holder.types = type_set(compilation, set);
      for (const Ref entry : set) {
        if (lists_strings && !entry.is(Kind::string))
          compilation.error(entry.range(), no_index, "expected a string in quotes");
      }
      return choices_in(compilation, set);
    }
    if (found != names.end()) {
      holder.type_variable = static_cast<std::uint32_t>(found - names.begin());
      holder.types = sets[holder.type_variable];
      return choices[holder.type_variable];
    }
    if (!compilation.is_hopeless()) {
      compilation.error(set.range(), no_index,
                        fmt::format("unknown type variable '{}'", set.text()),
                        suggestion(set.text(), names, "declare it with 'for T in [f32, …]'"));
    }
    return {};
  }

  Names names;
  std::vector<TypeSet> sets;
  std::vector<Slice> choices;
};

bool has_same_default(Ref parameter, Ref newest) {
  const auto own = parameter.find(Kind::default_value);
  for (const Ref other : parameters_of(newest)) {
    if (declared_name(other).text() != declared_name(parameter).text()) continue;
    const auto theirs = other.find(Kind::default_value);
    return own && theirs ? same_tokens(*own, *theirs) : own == theirs;
  }
  return !own;
}

void check_variadic(Compilation& compilation, Ref list) {
  std::optional<Ref> variadic;
  for (const Ref parameter : list) {
    if (parameter.has_symbol("*") && is_attribute(parameter)) {
      compilation.error(parameter.range(), no_index, "an attribute cannot be variadic");
    }
    if (is_attribute(parameter)) continue;
    if (variadic) compilation.error(variadic->range(), no_index, "only the last can be variadic");
    variadic = parameter.has_symbol("*") ? std::optional(parameter) : std::nullopt;
  }
}

}  // namespace

void OperatorCompiler::declare() {
  for (Module* module : compilation_.loaded) declare(*module);
  if (by_name_.empty()) return;
  ProgramDraft& draft = compilation_.draft;
  const auto key = [&](std::uint32_t index) {
    const OperatorDeclaration& op = draft.operators[index];
    return std::pair(compilation_.text(op.name), compilation_.text(op.domain));
  };
  std::vector<std::uint32_t> own, order;
  own.reserve(by_name_.size());
  for (const auto& entry : by_name_) own.push_back(entry.second);
  // A pack's own word on an operator of another domain takes the place of the dialect's.
  std::set_union(own.begin(), own.end(), draft.operator_order.begin(), draft.operator_order.end(),
                 std::back_inserter(order),
                 [&](std::uint32_t a, std::uint32_t b) { return key(a) < key(b); });
  draft.operator_order = std::move(order);
}

void OperatorCompiler::declare(Module& module) {
  std::map<std::string, std::size_t> groups;
  std::vector<std::vector<Ref>> operators;
  for (const Ref declaration : module.declarations) {
    if (!declaration.is(Kind::op)) continue;
    const auto [group, is_new] = groups.emplace(spelled(declared_name(declaration)), groups.size());
    if (is_new) operators.emplace_back();
    operators[group->second].push_back(declaration);
  }
  for (std::vector<Ref>& versions : operators) add_operator(module, std::move(versions));
}

void OperatorCompiler::add_operator(Module& module, std::vector<Ref> versions) {
  ProgramDraft& draft = compilation_.draft;
  if (versions.size() > limits::operator_versions) {
    compilation_.error(
        declared_name(versions[limits::operator_versions]).range(), no_index,
        fmt::format("an operator can have at most {} versions", limits::operator_versions));
    versions.erase(versions.begin() + limits::operator_versions, versions.end());
  }
  const auto since = [this](Ref version) {
    return opset_in(compilation_, version, Kind::since, 1);
  };
  std::stable_sort(versions.begin(), versions.end(),
                   [&](Ref a, Ref b) { return since(a) < since(b); });
  for (std::size_t i = 1; i < versions.size(); ++i) {
    if (since(versions[i]) != since(versions[i - 1])) continue;
    return compilation_.duplicate(declared_name(versions[i]), "the operator",
                                  declared_name(versions[i - 1]).range());
  }

  const Ref name = declared_name(versions.back());
  const OperatorName written(name);
  if (const auto earlier = by_name_.find({written.name, written.domain});
      earlier != by_name_.end()) {
    const Declared& first = declared_[earlier->second - declared_.front().op];
    if (std::equal(versions.begin(), versions.end(), first.versions.begin(), first.versions.end(),
                   syntax::same_tokens)) {
      return;
    }
    return compilation_.duplicate(name, "the operator", declared_name(first.versions[0]).range());
  }
  if (written.domain.empty() && compilation_.find_operator({}, written.name)) {
    return compilation_.error(name.range(), no_index,
                              fmt::format("the host already declares {}", written.name),
                              "give yours a domain, as in 'my.domain.Name'");
  }

  Declared declared{&module, next_index(draft.operators), std::move(versions), {}};
  if (!gather_parameters(declared)) return;
  OperatorDeclaration op{draft.add_text(written.domain), draft.add_text(written.name)};
  op.parameters = {next_index(draft.parameters), next_index(declared.parameters)};
  for (const Ref parameter : declared.parameters) {
    draft.parameters.push_back(
        {parameter.run(), parameter.text() == "axis" || parameter.text() == "axes"});
  }
  for (const Ref parameter : parameters_of(declared.versions.back())) {
    op.input_count += is_attribute(parameter) ? 0 : 1;
    if (parameter.has_symbol("axis")) {
      draft.parameters[op.parameters.first + index_of(declared.parameters, parameter)].is_axis =
          true;
    }
  }
  for (std::size_t bit = 0; bit < trait_names.size(); ++bit) {
    if (declared.versions.back().has_symbol(trait_names[bit])) op.traits |= std::uint64_t{1} << bit;
  }
  // A node without results is there only for what it does.
  if (declared.versions.back().find(Kind::results)->size() == 0)
    op.traits |= 1U << static_cast<int>(Trait::writes);
  op.versions = {next_index(draft.versions), next_index(declared.versions)};
  for (const Ref declaration : declared.versions) {
    draft.versions.push_back(version(declared, declaration));
  }
  draft.operators.push_back(op);
  by_name_[{written.name, written.domain}] = declared.op;
  declared_.push_back(std::move(declared));
}

bool OperatorCompiler::gather_parameters(Declared& declared) {
  std::vector<Ref>& names = declared.parameters;
  const auto add_new = [&](Ref declaration, bool attributes) {
    for (const Ref parameter : parameters_of(declaration)) {
      if (is_attribute(parameter) != attributes || names.size() > limits::operator_parameters)
        continue;
      if (index_of(names, parameter) < names.size()) continue;
      names.push_back(declared_name(parameter));
      if (attributes || declaration == declared.versions.back()) continue;
      compilation_.error(names.back().range(), no_index,
                         fmt::format("the newest form has no input '{}'", names.back().text()));
    }
  };
  for (auto version = declared.versions.rbegin(); version != declared.versions.rend(); ++version) {
    check_distinct(compilation_, parameters_of(*version));
    add_new(*version, false);
    add_new(*version, true);
  }
  if (names.size() <= limits::operator_parameters) return true;
  compilation_.error(
      names.back().range(), no_index,
      fmt::format("an operator can have at most {} parameters", limits::operator_parameters));
  return false;
}

OperatorVersion OperatorCompiler::version(const Declared& declared, Ref declaration) {
  ProgramDraft& draft = compilation_.draft;
  OperatorVersion made;
  made.since = opset_in(compilation_, declaration, Kind::since, 1);
  made.until = opset_in(compilation_, declaration, Kind::until, 0);
  made.commutative = declaration.has_symbol("commutative");
  made.broadcasting = declaration.has_symbol("broadcasting");
  made.random = declaration.has_symbol("random");
  made.constant = declaration.has_symbol("constant");
  made.expanding = declaration.has_symbol("expanding");
  made.front_axes = declaration.has_symbol("front_axes");
  made.function = declaration.has_symbol("function");
  made.range = declared_name(declaration).range();

  const TypeVariables variables(compilation_, declaration);
  std::vector<Placement> placements(declared.parameters.size());
  std::uint32_t position = 0;
  check_variadic(compilation_, parameters_of(declaration));
  for (const Ref parameter : parameters_of(declaration)) {
    Placement& place = placements[index_of(declared.parameters, parameter)];
    place.choices = variables.constrain(compilation_, parameter, place);
    if (const auto type = parameter.find(Kind::attribute_type)) {
      place.kind = Placement::Kind::attribute;
      place.type = attribute_type(compilation_, (*type)[0]);
    } else {
      place.kind = Placement::Kind::input;
      place.position = position++;
    }
    place.optional |= parameter.find(Kind::default_value).has_value();
    place.written = parameter.has_symbol("written");
    place.has_newest_default = has_same_default(parameter, declared.versions.back());
    const auto was = parameter.find(Kind::was);
    place.name = text_of(compilation_, was ? (*was)[0] : declared_name(parameter));
  }
  made.placements = add_all(draft.placements, placements);

  const Ref results = *declaration.find(Kind::results);
  check_variadic(compilation_, results);
  made.results = {next_index(draft.results), results.size()};
  for (const Ref result : results) {
    if (is_attribute(result)) {
      compilation_.error(result.range(), no_index, "a result has no attribute type",
                         "give its type as in 'y = f32[2, 3]'");
    }
    variables.constrain(compilation_, result,
                        draft.results.emplace_back(ResultDeclaration{declared_name(result).run()}));
  }
  return made;
}

void OperatorCompiler::compile_expressions() {
  ProgramDraft& draft = compilation_.draft;
  for (const Declared& declared : declared_) {
    std::uint32_t index = draft.operators[declared.op].versions.first;
    for (const Ref declaration : declared.versions) {
      compile_expressions(declared, declaration, draft.versions[index++]);
    }
  }
}

void OperatorCompiler::compile_expressions(const Declared& declared, Ref declaration,
                                           OperatorVersion& version) {
  ProgramDraft& draft = compilation_.draft;
  const Site site{declared.module, declared_name(declaration).text()};
  Locals locals(compilation_, site);
  for (const Ref name : declared.parameters) locals.declare(name.text(), name.run());
  if (locals.has("outputs")) {
    locals.add_slot();
  } else {
    locals.declare("outputs", {});
  }
  ExpressionCompiler expressions(compilation_, site, locals);

  for (const Ref parameter : parameters_of(declaration)) {
    const auto value = parameter.find(Kind::default_value);
    if (!value) continue;
    Placement& place =
        draft.placements[version.placements.first + index_of(declared.parameters, parameter)];
    place.default_value = expressions.lower((*value)[0]);
    if (expressions.suits(place.type, place.default_value)) continue;
    compilation_.error((*value)[0].range(), no_index,
                       fmt::format("the default must be {}", described(place.type)));
  }
  if (const auto where = declaration.find(Kind::where)) {
    version.agrees = expressions.lower((*where)[0]);
  }
  expressions.declares_type = true;
  std::uint32_t index = version.results.first;
  const Ref results = *declaration.find(Kind::results);
  for (const Ref result : results) {
    const auto type = result.find(Kind::default_value);
    draft.results[index++].type = type ? expressions.lower((*type)[0]) : no_index;
  }
  version.slot_count = locals.slot_count();
}

}  // namespace graft::sema
