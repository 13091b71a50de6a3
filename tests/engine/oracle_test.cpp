// On random graphs and rules, the VM and the worklist do what the plain matcher does.
#include <doctest/doctest.h>

#include <algorithm>
#include <graft/rewrite.hpp>
#include <numeric>
#include <random>

#include "match/matcher.hpp"
#include "match/rule_index.hpp"
#include "plain_matcher.hpp"

namespace {

using tiny::Pattern;
using Bindings = std::map<std::string, std::vector<int>>;
using Matches = std::set<std::pair<std::vector<int>, Bindings>>;

class Generator {
 public:
  explicit Generator(int seed) : random_(seed) {}

  tiny::Program program() {
    tiny::Program program;
    const int count = 12 + below(20);
    for (int i = 0; i < count; ++i) {
      tiny::Term& term = program.terms[i];
      if (i < 2) continue;
      term.op = operator_name(false);
      for (int k = arity(term.op); k > 0; --k)
        term.operands.push_back(i - 1 - below(std::min(i, 4)));
      if (i == count - 1 || below(8) == 0) program.outputs.push_back(i);
    }
    return program;
  }

  std::vector<tiny::Rule> rules() {
    std::vector<tiny::Rule> rules(1 + below(6));
    for (tiny::Rule& rule : rules) {
      rule.priority = below(3);
      for (int roots = below(4) == 0 ? 2 + below(2) : 1; roots > 0; --roots) {
        is_later_root_ = !rule.roots.empty();
        rule.roots.push_back(root());
      }
      if (below(5) == 0) {
        rule.roots.push_back({Pattern::Kind::siblings, fresh_name(), {node(1, "x", true, false)}});
      }
      if (below(4) == 0) rule.denied.push_back(node(1 + below(2), "", false, true));
    }
    return rules;
  }

 private:
  int below(int bound) { return static_cast<int>(random_() % bound); }
  int arity(const std::string& op) {
    return op == "List" ? 1 + below(4) : op.size() == 1 || op == "Out" ? 1 : 2;
  }
  std::string operator_name(bool may_be_out) {
    const char* const names[] = {"F", "G", "Add", "Add", "Mul", "Pair", "List", "Out", "Out"};
    return names[below(may_be_out ? 9 : 7)];
  }

  // No root is an Out, so each rewrite leaves fewer nodes to match, and the rules finish.
  Pattern root() {
    if (below(5) > 0) return node(1 + below(3), "x", false, false);
    return {Pattern::Kind::either, "", {node(2, "x", true, false), node(2, "x", true, false)}};
  }

  std::string fresh_name() { return "run" + std::to_string(runs_++); }

  // The pattern binds `needed`, unless that is empty, on every path. Inside an Or or a run no other
  // name is bound.
  Pattern operand(int depth, const std::string& needed, bool in_or) {
    if (depth == 0 || below(3) == 0) {
      const char* const names[] = {"_", "_", "y", "z", "x"};
      return {Pattern::Kind::variable, !needed.empty() ? needed : in_or ? "_" : names[below(5)]};
    }
    Pattern pattern = node(depth, needed, in_or, true);
    if (below(3) == 0) {
      pattern = {Pattern::Kind::either,
                 "",
                 {operand(depth - 1, needed, true), node(depth, needed, true, true)}};
    } else if (below(4) == 0 && (needed.empty() || !is_later_root_)) {
      pattern = {Pattern::Kind::chain, "chain", {operand(depth - 1, needed, true)}};
    }
    pattern.shared = below(4) == 0;
    return pattern;
  }

  Pattern node(int depth, const std::string& needed, bool in_or, bool may_be_out) {
    Pattern pattern{Pattern::Kind::node, operator_name(may_be_out)};
    const int count = pattern.name == "List" ? 1 + below(2) : arity(pattern.name);
    const int holder = below(count);
    const auto maybe_add_run = [&] {
      if (pattern.name != "List" || below(3) == 0) return;
      Pattern run{Pattern::Kind::run, in_or ? "_" : fresh_name()};
      if (!in_or && below(2) == 0) {
        run.kind = Pattern::Kind::members;
        run.parts.push_back(node(1, run.name, true, true));
      }
      pattern.parts.push_back(run);
    };
    for (int i = 0; i < count; ++i) {
      maybe_add_run();
      pattern.parts.push_back(operand(depth - 1, i == holder ? needed : "", in_or));
    }
    maybe_add_run();
    pattern.exact = (pattern.name == "Add" || pattern.name == "Mul") && below(4) == 0;
    return pattern;
  }

  std::mt19937 random_;
  int runs_ = 0;
  bool is_later_root_ = false;  // It must have x at a fixed distance.
};

struct Collector final : graft::MatchHandler {
  Collector(const graft::Program& program, const tiny::Adapter& host)
      : program(program), host(host) {}

  bool accept(const graft::Match& match) override {
    Bindings bindings;
    for (const graft::Variable& variable : part(program.variables, match.rule.variables)) {
      const graft::Value& value = match.registers[variable.slot];
      std::vector<int>& numbers = bindings[std::string(program[variable.name])];
      for (const graft::Value item : value.is_list() ? value.items() : std::span(&value, 1)) {
        numbers.push_back(tiny::Adapter::number(item.id()));
      }
    }
    std::vector<int> roots;
    for (const graft::NodeId root : match.roots) roots.push_back(host.number(root));
    found[std::string(program[match.rule.name])].emplace(roots, bindings);
    return false;
  }

  const graft::Program& program;
  const tiny::Adapter& host;
  std::map<std::string, Matches> found;
};

// The rule that trying them one by one would apply at `root`, or "".
std::string first_rule(const tiny::Program& program, const std::vector<tiny::Rule>& rules,
                       int root) {
  std::vector<std::size_t> order(rules.size());
  std::iota(order.begin(), order.end(), 0);
  std::stable_sort(order.begin(), order.end(),
                   [&](auto a, auto b) { return rules[a].priority > rules[b].priority; });
  for (const std::size_t i : order) {
    for (const tiny::Found& found : find_all(program, rules[i], root)) {
      if (is_removable(program, found)) return "r" + std::to_string(i);
    }
  }
  return "";
}

struct Referee final : graft::Observer {
  Referee(const tiny::Program& program, const std::vector<tiny::Rule>& rules,
          const tiny::Adapter& host)
      : program(program), rules(rules), host(host) {}

  bool allow(const graft::Rewrite& rewrite) override {
    CHECK(std::string(rewrite.rule) ==
          first_rule(program, rules, host.number(rewrite.sources.front())));
    return true;
  }

  const tiny::Program& program;
  const std::vector<tiny::Rule>& rules;
  const tiny::Adapter& host;
};

constexpr int seeds = 1500;

}  // namespace

TEST_CASE("the VM finds exactly the matches that the plain matcher finds") {
  std::size_t match_count = 0, with_several_roots = 0;
  std::map<std::string, int> with_form{{"chain(", 0}, {"is not", 0}, {"*(", 0}, {" @ ", 0}};
  for (int seed = 0; seed < seeds; ++seed) {
    Generator generator(seed);
    tiny::Program program = generator.program();
    const std::vector<tiny::Rule> rules = generator.rules();
    INFO("seed ", seed, "\n", spell(rules));
    const auto pack = graft::Pack::compile(tiny::dialect(), {"random.rule", spell(rules)});
    tiny::Adapter host(program);
    graft::Context context(pack, host);
    const auto staged = part(context.program.indices, context.program.stages.front().rules);
    graft::RuleIndex index(context, {staged.begin(), staged.end()});
    graft::Matcher matcher(context);
    Collector collector(context.program, host);
    std::map<std::string, Matches> expected;
    for (const graft::NodeId node : host.graph()[graft::RegionId{0}].nodes) {
      for (const std::uint32_t rule : index.candidates(node)) {
        context.begin(graft::RegionId{0}, node);
        matcher.run(context.program.rules[rule], node, collector);
      }
      for (std::size_t i = 0; i < rules.size(); ++i) {
        for (const tiny::Found& found : find_all(program, rules[i], host.number(node))) {
          expected["r" + std::to_string(i)].emplace(found.roots, found.bindings);
          ++match_count;
          const std::string text = tiny::spell({rules[i]});
          for (auto& [form, count] : with_form)
            count += text.find(form, text.find("rule")) != std::string::npos ? 1 : 0;
          with_several_roots += found.roots.size() > 1 ? 1 : 0;
        }
      }
    }
    REQUIRE((collector.found == expected));
  }
  CHECK(match_count > 5000);
  CHECK(with_several_roots > 200);
  for (const auto& entry : with_form) CHECK_MESSAGE(entry.second > 200, entry.first);
}

TEST_CASE("a run applies the first rule that can fire, until none can") {
  std::uint64_t rewrites = 0;
  for (int seed = seeds; seed < 2 * seeds; ++seed) {
    Generator generator(seed);
    tiny::Program program = generator.program();
    const std::vector<tiny::Rule> rules = generator.rules();
    INFO("seed ", seed, "\n", spell(rules));
    tiny::Adapter host(program);
    Referee referee(program, rules, host);
    const auto pack = graft::Pack::compile(tiny::dialect(), {"random.rule", spell(rules)});
    rewrites += apply(pack, host, {.observers = {&referee}}).rewrites;
    for (const auto& [number, term] : program.terms) {
      REQUIRE(first_rule(program, rules, number).empty());
      for (const int operand : term.operands) REQUIRE(program.terms.contains(operand));
    }
  }
  CHECK(rewrites > 2000);
}
