// The oracle: walks a pattern's tree over the tiny IR, one rule and one possibility at a time.
#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "tiny_ir.hpp"

namespace tiny {

struct Pattern {
  /// `members` is `*P`, where P binds `name`. `siblings` is the root `*(name @ P)`. `chain` is
  /// `chain(P)`, a named pattern that uses itself.
  enum class Kind { variable, run, node, either, members, siblings, chain };
  Kind kind = Kind::variable;
  std::string name;  // of the variable, "_" included, or of the operator
  std::vector<Pattern> parts;
  bool exact = false, shared = false;
};

/// Every root is rewritten to `Out(x)`.
struct Rule {
  std::vector<Pattern> roots;
  std::vector<Pattern> denied;  // Each is a clause `where x is not P`.
  int priority = 0;
};

struct Found {
  std::map<std::string, std::vector<int>> bindings;
  std::vector<int> roots;
  std::set<int> nodes, shared;
};

std::string spell(const std::vector<Rule>& rules);
std::vector<Found> find_all(const Program& program, const Rule& rule, int root);
/// Whether no node that the rewrite would drop is used outside the match.
bool is_removable(const Program& program, const Found& found);

}  // namespace tiny
