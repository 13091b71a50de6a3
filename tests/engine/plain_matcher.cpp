#include "plain_matcher.hpp"

#include <algorithm>
#include <functional>
#include <span>

namespace tiny {
namespace {

using Kind = Pattern::Kind;
using Then = std::function<void(const Found&)>;

std::string spell(const Pattern& pattern) {
  if (pattern.kind == Kind::variable) return pattern.name;
  if (pattern.kind == Kind::run) return "*" + pattern.name;
  if (pattern.kind == Kind::members) return "*(" + spell(pattern.parts[0]) + ")";
  if (pattern.kind == Kind::siblings)
    return "*(" + pattern.name + " @ " + spell(pattern.parts[0]) + ")";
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

    for (std::size_t count = 0; count <= values.size(); ++count) {
      const Then rest = [&](const Found& more) {
        operands(patterns.subspan(1), values.subspan(count), shared, more, then);
      };
      const auto taken = values.first(count);
      if (patterns[0].kind == Kind::run) {
        bind(patterns[0].name, {taken.begin(), taken.end()}, found, rest);
      } else if (patterns[0].kind == Kind::members) {
        members(patterns[0], taken, shared, {}, found, rest);
      } else if (count == 1) {
        match(patterns[0], values[0], shared, found, rest);
      }
    }
  }

  void members(const Pattern& run, std::span<const int> values, bool shared,
               const std::vector<int>& list, const Found& found, const Then& then) const {
    if (values.empty()) return bind(run.name, list, found, then);
    match(run.parts[0], values[0], shared, found, [&](Found more) {
      std::vector<int> longer = list;
      longer.push_back(more.bindings.extract(run.name).mapped().front());
      members(run, values.subspan(1), shared, longer, more, then);
    });
  }

  // Each other node that matches joins, in the first way that it does.
  void siblings(const Pattern& run, Found found, const Then& then) const {
    std::vector<int> list;
    for (const auto& entry : program.terms) {
      const int value = entry.first;
      if (std::count(found.roots.begin(), found.roots.end(), value) > 0) continue;
      match(run.parts[0], value, false, found, [&](const Found& more) {
        if (!list.empty() && list.back() == value) return;
        list.push_back(value);
        found = more;
        found.roots.push_back(value);
      });
    }
    bind(run.name, list, found, then);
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
    if (pattern.kind == Kind::chain) {
      match(pattern.parts[0], value, shared, found, then);
      if (term.op != "F" && term.op != "Add") return;
      (shared ? found.shared : found.nodes).insert(value);
      for (const int operand : term.operands) match(pattern, operand, shared, found, then);
      return;
    }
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
      if (patterns[1].kind == Kind::siblings) return siblings(patterns[1], more, then);
      for (const auto& [other, term] : program.terms) roots(patterns.subspan(1), other, more, then);
    });
  }
};

}  // namespace

std::string spell(const std::vector<Rule>& rules) {
  std::string text = "pattern chain(end) = F(chain(end)) | Add(chain(end), _) | end\n";
  for (std::size_t i = 0; i < rules.size(); ++i) {
    std::string match, rewrite;
    for (const Pattern& root : rules[i].roots) {
      match += (match.empty() ? "" : ", ") + spell(root);
      rewrite += rewrite.empty() ? "" : ", ";
      rewrite += root.kind == Kind::siblings ? "[Out(x) for _ in " + root.name + "]" : "Out(x)";
    }
    for (const Pattern& denied : rules[i].denied) match += " where x is not " + spell(denied);
    text += "rule r" + std::to_string(i) + " priority " + std::to_string(rules[i].priority);
    text.append(" { match ").append(match).append(" rewrite ").append(rewrite).append(" }\n");
  }
  return text;
}

std::vector<Found> find_all(const Program& program, const Rule& rule, int root) {
  std::vector<Found> all;
  const Walk walk{program};
  walk.roots(rule.roots, root, {}, [&](const Found& found) {
    bool is_denied = false;
    for (const Pattern& denied : rule.denied) {
      walk.match(denied, found.bindings.at("x").front(), true, found,
                 [&](const Found& /*more*/) { is_denied = true; });
    }
    if (!is_denied) all.push_back(found);
  });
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
