// `target` blocks. Each operator or pattern of a clause is compiled like a rule without a rewrite.
#include <limits>

#include "compile/compiler.hpp"
#include "sema/literals.hpp"
#include "sema/signature.hpp"

namespace graft::compile {

using syntax::Kind;
using syntax::Ref;

void Compiler::compile_target(sema::Module& module, Ref declaration) {
  TargetBlock block{module.name_text};
  std::vector<std::uint32_t> opsets;
  for (const Ref clause : declaration) {
    if (clause.is(Kind::string)) block.name = sema::text_of(compilation, clause);
    if (clause.is(Kind::opset)) {
      for (const Ref number : clause) {
        opsets.push_back(
            sema::read_integer(compilation, number, 1, std::numeric_limits<std::int32_t>::max()));
      }
    }
    if (!clause.is(Kind::target_clause)) continue;
    for (const Ref pattern : clause[1]) {
      if (!is_exhausted()) compile_target_clause({&module, "target"}, clause, pattern);
    }
  }
  block.opsets = sema::add_all(compilation.draft.indices, opsets);
  compilation.draft.target_blocks.push_back(block);
}

void Compiler::compile_target_clause(const sema::Site& site, Ref clause, Ref pattern) {
  TargetClause made{.denies = clause[0].text() == "deny", .range = clause.range()};
  made.rule = {.name = clause[0].run(), .range = pattern.range(), .rewrite_range = pattern.range()};
  for (const Ref condition : clause.from(2)) {
    if (const auto reason = condition.find(Kind::reason))
      made.reason = sema::text_of(compilation, (*reason)[0]);
  }
  if (pattern.is(Kind::name) || pattern.is(Kind::path)) {
    made.op = sema::require_operator(compilation, site, pattern).value_or(no_index);
    if (clause.size() > 2) {
      compilation.error(pattern.range(), no_index, "a condition needs a pattern",
                        std::string(pattern.text()) + "(*_, **_) matches any form");
    }
  } else {
    try {
      emit(builder_.build(site, pattern.range(), {pattern, ++Ref(pattern)}, clause.from(2)),
           made.rule);
    } catch (const sema::Abandoned&) {
      return;
    }
  }
  compilation.draft.target_clauses.push_back(made);
}

}  // namespace graft::compile
