#include "plain_matcher.hpp"

#include <functional>
#include <span>

namespace tiny {
namespace {

using Kind = Pattern::Kind;
using Then = std::function<void(const Found&)>;

std::string spell(const Pattern& pattern) {
  if (pattern.kind == Kind::variable) return pattern.name;
  if (pattern.kind == Kind::run) return "*" + pattern.name;
  std::string text = pattern.shared ? "shared (" : "";
  text += (pattern.exact ? "exact " : "") + pattern.name + "(";
  for (const Pattern& part : pattern.parts) {
    if (&part != pattern.parts.data()) text += pattern.kind == Kind::either ? " | " : ", ";
    text += spell(part);
  }
  return text + (pattern.shared ? "))" : ")");
}

struct Walk {
  const Program& program;

  static void bind(const std::string& name, const std::vector<int>& values, Found found,
                   const Then& then) {
    if (name == "_" || found.bindings.try_emplace(name, values).first->second == values)
      then(found);
  }

  void operands(std::span<const Pattern> patterns, std::span<const int> values, bool shared,
                const Found& found, const Then& then) const {
    if (patterns.empty()) {
      if (values.empty()) then(found);
      return;
    }
    const bool is_run = patterns[0].kind == Kind::run;
    for (std::size_t count = 0; count <= values.size(); ++count) {
      const Then rest = [&](const Found& more) {
        operands(patterns.subspan(1), values.subspan(count), shared, more, then);
      };
      if (is_run)
        bind(patterns[0].name,
             {values.begin(), values.begin() + static_cast<std::ptrdiff_t>(count)}, found, rest);
      if (!is_run && count == 1) match(patterns[0], values[0], shared, found, rest);
    }
  }

  void match(const Pattern& pattern, int value, bool shared, Found found, const Then& then) const {
    shared |= pattern.shared;
    if (pattern.kind == Kind::variable) return bind(pattern.name, {value}, found, then);
    if (pattern.kind == Kind::either) {
      for (const Pattern& alternative : pattern.parts)
        match(alternative, value, shared, found, then);
      return;
    }
    const Term& term = program.terms.at(value);
    if (term.op != pattern.name) return;
    (shared ? found.shared : found.nodes).insert(value);
    operands(pattern.parts, term.operands, shared, found, then);
    if ((term.op == "Add" || term.op == "Mul") && !pattern.exact) {
      operands(pattern.parts, std::vector{term.operands[1], term.operands[0]}, shared, found, then);
    }
  }

  void roots(std::span<const Pattern> patterns, int value, Found found, const Then& then) const {
    if (std::find(found.roots.begin(), found.roots.end(), value) != found.roots.end()) return;
    found.roots.push_back(value);
    match(patterns[0], value, false, found, [&](const Found& more) {
      if (patterns.size() == 1) return then(more);
      for (const auto& [other, term] : program.terms) roots(patterns.subspan(1), other, more, then);
    });
  }
};

}  // namespace

std::string spell(const std::vector<Rule>& rules) {
  std::string text;
  for (std::size_t i = 0; i < rules.size(); ++i) {
    std::string match, rewrite;
    for (const Pattern& root : rules[i].roots) {
      match += (match.empty() ? "" : ", ") + spell(root);
      rewrite += rewrite.empty() ? "Out(x)" : ", Out(x)";
    }
    text += "rule r" + std::to_string(i) + " priority " + std::to_string(rules[i].priority);
    text.append(" { match ").append(match).append(" rewrite ").append(rewrite).append(" }\n");
  }
  return text;
}

std::vector<Found> find_all(const Program& program, const Rule& rule, int root) {
  std::vector<Found> all;
  Walk{program}.roots(rule.roots, root, {}, [&](const Found& found) { all.push_back(found); });
  return all;
}

bool is_removable(const Program& program, const Found& found) {
  const std::set<int> roots(found.roots.begin(), found.roots.end());
  std::set<int> dropped = found.nodes;
  dropped.insert(found.shared.begin(), found.shared.end());
  const std::function<void(int)> keep = [&](int value) {
    if (roots.contains(value) || dropped.erase(value) == 0) return;
    for (const int operand : program.terms.at(value).operands) keep(operand);
  };
  keep(found.bindings.at("x").front());
  for (const int value : found.shared) keep(value);

  const auto is_lost = [&](int value) { return dropped.contains(value) && !roots.contains(value); };
  for (const auto& [user, term] : program.terms) {
    if (!dropped.contains(user) && std::any_of(term.operands.begin(), term.operands.end(), is_lost))
      return false;
  }
  return std::none_of(program.outputs.begin(), program.outputs.end(), is_lost);
}

}  // namespace tiny
