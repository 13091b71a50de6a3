#include "sema/signature.hpp"

#include <algorithm>
#include <utility>
#include <vector>

#include <fmt/format.h>

#include "sema/sources.hpp"

namespace graft::sema {

OperatorName::OperatorName(Ref callee) {
  if (!callee.is(Kind::path)) {
    name = spelled(callee);
    is_quoted = callee.is(Kind::string);
    return;
  }
  for (const Ref piece : callee) {
    is_quoted |= piece.is(Kind::string);
    if (piece != callee[0]) domain += (domain.empty() ? "" : ".") + name;
    name = spelled(piece);
  }
}

std::optional<std::uint32_t> find_operator(const Compilation& compilation, Ref callee) {
  const OperatorName written(callee);
  const auto op = compilation.find_operator(written.domain, written.name);
  const ProgramDraft& draft = compilation.draft;
  if (op && draft.operators[*op].versions.count > 0)
    compilation.refer(callee, part(draft.versions, draft.operators[*op].versions).back().range);
  return op;
}

std::optional<std::uint32_t> require_operator(Compilation& compilation, const Site& site,
                                              Ref name) {
  const auto op = find_operator(compilation, name);
  if (!op) unknown_callee(compilation, site, name, "operator", {}, "declare it with 'op'");
  return op;
}

void unknown_callee(Compilation& compilation, const Site& site, Ref callee, std::string_view what,
                    Names others, std::string_view hint, std::string_view keyword) {
  const std::string word = spelled(callee);
  if (compilation.explains_absence(site, callee)) return;
  const OperatorName written(callee);
  std::vector<std::string> operators;
  std::string elsewhere;
  for (const std::uint32_t index : compilation.draft.operator_order) {
    if (operators.size() > most_candidates) break;
    const OperatorDeclaration& op = compilation.draft.operators[index];
    const std::string_view domain = compilation.text(op.domain), name = compilation.text(op.name);
    operators.push_back(fmt::format("{}{}{}", domain, domain.empty() ? "" : ".", name));
    const bool is_likely = written.domain.empty() || domain.empty();
    if (name == written.name && is_likely && elsewhere.empty()) elsewhere = operators.back();
  }
  others.insert(others.end(), operators.begin(), operators.end());
  std::string label =
      elsewhere.empty() ? suggestion(word, others) : fmt::format("did you mean '{}'?", elsewhere);
  const std::string pack =
      keyword.empty() ? "" : builtin_pack_with(compilation.library, keyword, word);
  if (!pack.empty()) {
    label += fmt::format("{} 'use {}', which has it", label.empty() ? "add" : " Or add", pack);
  }
  if (label.empty()) label = hint;
  compilation.error(
      callee.range(), site.frame,
      fmt::format("there is no {} named '{}'", callee.is(Kind::name) ? what : "operator", word),
      std::move(label));
}

bool is_list(AttributeType type) {
  return type == AttributeType::integers || type == AttributeType::reals ||
         type == AttributeType::texts;
}

bool can_hold(AttributeType type, Literal::Kind kind, bool in_list) {
  using enum Literal::Kind;
  if (type == AttributeType::any || type == AttributeType::tensor) return true;
  if (kind == none) return !in_list;
  if (is_list(type) != in_list) return false;
  switch (type) {
    case AttributeType::integer:
    case AttributeType::integers:
      return kind == integer || kind == boolean || kind == dtype;
    case AttributeType::boolean:
      return kind == boolean;
    case AttributeType::wide_real:
    case AttributeType::real:
    case AttributeType::reals:
      return kind == integer || kind == real;
    case AttributeType::text:
    case AttributeType::texts:
      return kind == text;
    case AttributeType::dtype:
      return kind == dtype || kind == host_type || kind == integer;
    default:
      return false;
  }
}

std::string_view described(AttributeType type) {
  constexpr std::string_view descriptions[] = {
      "an integer",        "a number",  "a string",           "an element type",
      "a tensor",          "a graph",   "a list of integers", "a list of numbers",
      "a list of strings", "any value", "true or false",      "a number"};
  return descriptions[static_cast<std::size_t>(type)];
}

Signature::Signature(Compilation& compilation, const Site& site, std::uint32_t op)
    : compilation_(compilation),
      frame_(site.frame),
      op_(compilation.draft.operators[op]),
      newest_(part(compilation.draft.versions, op_.versions).back()) {
  if (op_.input_count > 0 && placement(op_.input_count - 1).variadic) {
    variadic_ = op_.input_count - 1;
  }
}

const Placement& Signature::placement(std::uint32_t parameter) const {
  return compilation_.draft.placements[newest_.placements.first + parameter];
}

std::string_view Signature::parameter_name(std::uint32_t parameter) const {
  return compilation_.text(compilation_.draft.parameters[op_.parameters.first + parameter].name);
}

AttributeType Signature::type_of(std::uint32_t parameter) const {
  const Placement& place = placement(parameter);
  return place.kind == Placement::Kind::attribute ? place.type : AttributeType::any;
}

bool Signature::is_ever_attribute(std::uint32_t parameter) const {
  const auto versions = part(compilation_.draft.versions, op_.versions);
  return std::any_of(versions.begin(), versions.end(), [&](const OperatorVersion& version) {
    return compilation_.draft.placements[version.placements.first + parameter].kind ==
           Placement::Kind::attribute;
  });
}

bool Signature::give_position(std::uint32_t position, Ref argument) {
  const std::uint32_t parameter = std::min(position, variadic_);
  if (parameter < op_.input_count) {
    given_ |= std::uint64_t{1} << parameter;
    return true;
  }
  if (position > op_.input_count) return false;
  const bool has_attributes = op_.parameters.count > op_.input_count;
  compilation_.error(argument.range(), frame_,
                     fmt::format("{} takes {}", name(), counted(op_.input_count, "input")),
                     has_attributes ? fmt::format("an attribute goes by name, as in '{}=…'",
                                                  parameter_name(op_.input_count))
                                    : "this is one too many");
  has_unknown_name_ = true;
  return false;
}

std::optional<std::uint32_t> Signature::give_name(Ref word) {
  compilation_.refer(word, newest_.range);
  for (std::uint32_t parameter = 0; parameter < op_.parameters.count; ++parameter) {
    if (parameter_name(parameter) != word.text()) continue;
    const std::uint64_t bit = std::uint64_t{1} << parameter;
    if ((given_ & bit) != 0) {
      compilation_.error(word.range(), frame_, fmt::format("'{}' is given twice", word.text()));
      return std::nullopt;
    }
    given_ |= bit;
    return parameter;
  }
  Names names;
  std::string attributes;
  for (std::uint32_t parameter = 0; parameter < op_.parameters.count; ++parameter) {
    names.push_back(parameter_name(parameter));
    attributes += fmt::format("{} '{}'", parameter == 0 ? "it takes" : ",", names.back());
  }
  compilation_.error(word.range(), frame_,
                     fmt::format("{} has no attribute '{}'", name(), word.text()),
                     suggestion(word.text(), names, attributes));
  has_unknown_name_ = true;
  return std::nullopt;
}

void Signature::require_the_rest(Ref callee, bool open_inputs, bool open_attributes,
                                 bool is_pattern) {
  if (has_unknown_name_) return;
  for (std::uint32_t parameter = 0; parameter < op_.parameters.count; ++parameter) {
    const Placement& place = placement(parameter);
    const bool is_input = place.kind == Placement::Kind::input;
    if ((given_ >> parameter & 1) != 0 || place.kind == Placement::Kind::missing) continue;
    if (place.optional || place.variadic || (is_input && open_inputs)) continue;
    if (open_attributes && is_ever_attribute(parameter)) continue;
    const std::string_view missing = parameter_name(parameter);
    compilation_.error(
        callee.range(), frame_,
        fmt::format("{} needs its {} '{}'", name(), is_input ? "input" : "attribute", missing),
        is_pattern ? fmt::format("write '{}=_' to match any", missing) : "");
    return;
  }
}

void Signature::wrong_type(std::uint32_t parameter, SourceRange range) {
  compilation_.error(range, frame_,
                     fmt::format("{}'s attribute '{}' is {}", name(), parameter_name(parameter),
                                 described(type_of(parameter))));
}

void Signature::check_choice(std::uint32_t parameter, const Literal& literal, SourceRange range) {
  if (literal.kind != Literal::Kind::text || placement(parameter).choices.count == 0) return;
  const std::string_view text = compilation_.text(literal.text);
  for (const OperatorVersion& version : part(compilation_.draft.versions, op_.versions)) {
    const Placement& place = compilation_.draft.placements[version.placements.first + parameter];
    for (const Text choice : part(compilation_.draft.names, place.choices)) {
      if (compilation_.text(choice) == text) return;
    }
  }
  std::string choices;
  for (const Text choice : part(compilation_.draft.names, placement(parameter).choices)) {
    choices +=
        fmt::format("{} \"{}\"", choices.empty() ? "it is one of" : ",", compilation_.text(choice));
  }
  compilation_.error(
      range, frame_,
      fmt::format("{}'s attribute '{}' is never \"{}\"", name(), parameter_name(parameter), text),
      std::move(choices));
}

void Signature::check_result_count(std::size_t count, SourceRange range) {
  std::uint32_t most = 0;
  for (const OperatorVersion& version : part(compilation_.draft.versions, op_.versions)) {
    const auto results = part(compilation_.draft.results, version.results);
    if (!results.empty() && results.back().variadic) return;
    most = std::max(most, version.results.count);
  }
  if (count <= most) return;
  compilation_.error(range, frame_,
                     fmt::format("{} has {}, not {}", name(), counted(most, "output"), count));
}

}  // namespace graft::sema
