#include "compile/compiler.hpp"

#include <algorithm>
#include <limits>
#include <utility>

#include "base/limits.hpp"
#include "compile/probes.hpp"
#include "sema/dialect.hpp"
#include "sema/functions.hpp"
#include "sema/literals.hpp"
#include "sema/operators.hpp"
#include "sema/params.hpp"
#include "sema/signature.hpp"
#include "sema/tests.hpp"

namespace graft::compile {

using sema::Definition;
using sema::Module;
using syntax::Kind;
using syntax::Ref;

void Compiler::compile_pack(Module& root) {
  compile_declarations();
  for (Module* module : root.exported) {
    compile_rules(*module);
    for (const Ref declaration : module->declarations) {
      if (declaration.is(Kind::target)) compile_target(*module, declaration);
      if (declaration.is(Kind::restatement)) compile_restatement(*module, declaration);
    }
  }
  for (const Ref declaration : root.declarations) {
    if (!declaration.is(Kind::test)) continue;
    compilation.draft.tests.push_back(sema::compile_test(compilation, root, declaration));
  }
  check_unused(root);
  add_stages(compilation, root, rule_indices_);
  if (!compilation.has_errors()) warn_of_hidden_rules(compilation, graph_, rule_modules_);
}

void Compiler::compile_query(Module& scope, std::string_view text) {
  ProgramDraft& draft = compilation.draft;
  compile_declarations();
  const Ref query = compilation.add_source({scope.name, std::string(text)}, syntax::Start::query);
  const Rule rule{.name = draft.add_text("query"),
                  .line = 1,
                  .range = query.range(),
                  .rewrite_range = query.range()};
  if (query.size() > 0 && add_rule({&scope, "query"}, query, rule)) {
    draft.stages.push_back({.rules = {sema::add(draft.indices, 0), 1}});
  }
  check_unused(scope);
}

void Compiler::compile_expression(Module& scope, std::string_view text) {
  compile_declarations();
  const Ref root =
      compilation.add_source({scope.name, std::string(text)}, syntax::Start::expression);
  Function function;
  if (root.size() > 0)
    function = sema::function_returning(compilation, {&scope, "expression"}, root[0]);
  check_unused(scope);
  compilation.draft.functions.push_back(function);
}

ProgramDraft Compiler::finish(std::vector<Diagnostic>* warnings) {
  std::vector<Diagnostic> found = compilation.finish();
  if (warnings != nullptr) *warnings = std::move(found);
  ProgramDraft& draft = compilation.draft;
  draft.patterns = std::move(graph_.patterns);
  draft.node_patterns = std::move(graph_.nodes);
  draft.named_operands = std::move(graph_.operands);
  draft.clauses = std::move(graph_.clauses);
  draft.reads = std::move(graph_.reads);
  draft.writes = std::move(graph_.writes);
  draft.routines = std::move(graph_.routines);
  draft.pattern_indices = std::move(graph_.indices);
  return std::move(draft);
}

// What rules, tests and functions rely on: types, operators and params.
void Compiler::compile_declarations() {
  const auto for_each = [this](Kind kind, auto compile) {
    for (Module* module : compilation.loaded) {
      for (const Ref declaration : module->declarations) {
        if (declaration.is(kind)) compile(compilation, *module, declaration);
      }
    }
  };
  for_each(Kind::host_type, [](sema::Compilation& own, Module& /*module*/, Ref type) {
    sema::declare_host_type(own, type);
  });
  sema::OperatorCompiler operators(compilation);
  operators.declare();
  for_each(Kind::trait, sema::declare_trait);
  for_each(Kind::lowering, sema::declare_lowering);
  std::map<const Module*, std::vector<Definition*>> params;
  for (Definition& definition : compilation.definitions) {
    if (definition.syntax.is(Kind::param)) params[definition.module].push_back(&definition);
  }
  for (const Module* module : compilation.loaded) {
    for (Definition* param : params[module]) sema::compile_param(compilation, *param);
  }
  operators.compile_expressions();
  for_each(Kind::define, sema::compile_define);
  for_each(Kind::op, [](sema::Compilation& own, Module& /*module*/, Ref declaration) {
    const Ref name = declared_name(declaration);
    const auto op =
        declaration.has_symbol("function") ? sema::find_operator(own, name) : std::nullopt;
    if (op && own.draft.operators[*op].definition == no_index) {
      own.error(name.range(), no_index, "a 'function op' needs a 'define', which becomes its body");
    }
  });
}

void Compiler::compile_restatement(Module& module, Ref declaration) {
  ProgramDraft& draft = compilation.draft;
  const Function function = sema::function_returning(compilation, {&module, declaration[0].text()},
                                                     declaration[3], declaration[2]);
  const Restatement made{declaration[0].text() == "input",
                         sema::text_of(compilation, declaration[1]),
                         sema::add(draft.functions, function), declaration[1].range()};
  rule_indices_.emplace(declaration.text().data(), sema::add(draft.restatements, made));
}

void Compiler::compile_rules(Module& module) {
  using Priority = std::numeric_limits<std::int32_t>;
  sema::NameMap<SourceRange> names;
  const syntax::Tree* file = nullptr;
  const char* counted_to = nullptr;
  std::uint32_t line = 0;
  for (const Ref declaration : module.declarations) {
    if (!declaration.is(Kind::rule) || is_exhausted()) continue;
    const Ref name = declaration[0];
    const auto [first, is_new] = names.emplace(name.text(), name.range());
    if (!is_new) compilation.duplicate(name, "the rule", first->second);

    if (std::exchange(file, &name.tree()) != &name.tree()) {
      counted_to = file->text.data();
      line = 1;
    }
    line += std::count(counted_to, name.text().data(), '\n');
    counted_to = name.text().data();

    Rule rule{.name = name.run(),
              .line = line,
              .range = name.range(),
              .rewrite_range = declaration.back().range()};
    rule.assumes_finite = module.annotation(declaration, "finite").has_value();
    for (const Claim claim : {Claim::lossy, Claim::changes}) {
      const auto annotation =
          module.annotation(declaration, claim == Claim::lossy ? "lossy" : "changes");
      if (!annotation) continue;
      rule.claim = claim;
      rule.claim_reason = sema::text_of(compilation, annotation->back());
    }
    if (declaration[1].is(Kind::priority)) {
      rule.priority = static_cast<std::int32_t>(
          sema::read_integer(compilation, declaration[1][0], Priority::min(), Priority::max()));
    }
    if (add_rule({&module, name.text()}, declaration, rule)) {
      rule_indices_.emplace(declaration.text().data(), sema::next_index(rule_modules_) - 1);
    }
  }
}

void Compiler::emit(const RuleGraph& source, Rule& rule) {
  rule.source = source;
  rule.rewrites = source.rewrites;
  emitter_.emit(source, rule);
  add_probes(compilation.draft, graph_, source, rule);
}

bool Compiler::add_rule(const sema::Site& site, Ref declaration, Rule rule) {
  try {
    emit(builder_.build(site, declaration), rule);
    rule.pack = site.module->name_text;
    compilation.draft.rules.push_back(rule);
    rule_modules_.push_back(site.module);
    return true;
  } catch (const sema::Abandoned&) {
    return false;
  }
}

// This comes last, so that an error in a definition that is used shows the chain of its use.
void Compiler::check_unused(const Module& root) {
  ProgramDraft& draft = compilation.draft;
  sema::compile_requested_functions(compilation);
  const std::size_t code_size = draft.code.size();
  for (Definition& definition : compilation.definitions) {
    if ((definition.module->is_builtin && definition.module != &root) || is_exhausted()) continue;
    if (definition.syntax.is(Kind::function))
      sema::request_function(compilation, definition, {}, {});
    if (definition.syntax.is(Kind::pattern) && !definition.used) {
      try {
        Rule discarded;
        emitter_.emit(builder_.build(definition), discarded);
      } catch (const sema::Abandoned&) {
        continue;
      }
    }
    sema::compile_requested_functions(compilation);
  }
  draft.code.resize(code_size);
  draft.code_sources.resize(code_size);
}

bool Compiler::is_exhausted() const {
  return compilation.is_hopeless() || graph_.total_size > limits::pack_pattern_size;
}

}  // namespace graft::compile
