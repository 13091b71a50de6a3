#include "check/caveats.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/text.hpp"
#include "program/program.hpp"
#include "provenance/words.hpp"

namespace graft::check {

void Caveats::add(const Pack& pack, std::string_view name) {
  const Program& program = pack.program();

  for (const Rule& rule : program.rules) {
    if (program[rule.name] != name) continue;
    if (rule.claim != Claim::exact) {
      (rule.claim == Claim::lossy ? leeway.is_lossy : leeway.changes) = true;
      note(name, (rule.claim == Claim::lossy ? "is lossy: " : "changes results: ") +
                     printable(program[rule.claim_reason]));
    }
    if (rule.assumes_finite) {
      leeway.is_finite = true;
      note(name, "assumes finite inputs");
    }
  }
}

void Caveats::note(std::string_view rule, std::string predicate) {
  auto entry = std::find_if(entries_.begin(), entries_.end(),
                            [&](const Entry& other) { return other.predicate == predicate; });
  if (entry == entries_.end()) entry = entries_.insert(entry, {std::move(predicate)});
  std::string quoted = fmt::format("'{}'", rule);
  if (std::count(entry->rules.begin(), entry->rules.end(), quoted) == 0)
    entry->rules.push_back(std::move(quoted));
}

std::vector<std::string> Caveats::sentences() const {
  std::vector<std::string> all;
  for (const Entry& entry : entries_) {
    all.push_back(fmt::format("{}{} {}", entry.rules.size() > 1 ? "each of " : "",
                              listed(entry.rules, "and"), entry.predicate));
  }
  return all;
}

}  // namespace graft::check
