// Calls the compiler's steps in order.
#pragma once

#include <string_view>
#include <vector>

#include "compile/emitter.hpp"
#include "compile/hiding.hpp"
#include "compile/stages.hpp"
#include "sema/modules.hpp"
#include "sema/rule_builder.hpp"

namespace graft::compile {

class Compiler {
 public:
  Compiler(const Library& library, const PackOptions& options) : compilation(library, options) {}

  /// Each of these follows the loading of all modules. Errors wait in `compilation`.
  void compile_pack(sema::Module& root);
  void compile_query(sema::Module& scope, std::string_view text);
  void compile_expression(sema::Module& scope, std::string_view text);

  /// The tables, once all is compiled. Throws Error if there were any, and else fills `warnings`.
  ProgramDraft finish(std::vector<Diagnostic>* warnings = nullptr);

  sema::Compilation compilation;
  sema::Loader loader{compilation};

 private:
  void compile_declarations();
  void compile_rules(sema::Module& module);
  bool add_rule(const sema::Site& site, syntax::Ref declaration, Rule rule);
  void emit(const RuleGraph& source, Rule& rule);
  void compile_restatement(sema::Module& module, syntax::Ref declaration);
  // targets.cpp
  void compile_target(sema::Module& module, syntax::Ref declaration);
  void compile_target_clause(const sema::Site& site, syntax::Ref clause, syntax::Ref pattern);
  void check_unused(const sema::Module& root);
  bool is_exhausted() const;

  PatternGraph graph_;
  sema::RuleBuilder builder_{compilation, graph_};
  Emitter emitter_{compilation, graph_};
  std::vector<const sema::Module*> rule_modules_;
  RuleIndices rule_indices_;
};

/// The pack that the compiler has compiled. Throws Error if there were any.
Pack finish(Compiler& compiler, const Dialect& dialect, std::string_view name);

}  // namespace graft::compile
