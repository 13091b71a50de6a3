#include "sema/functions.hpp"

#include <algorithm>
#include <utility>

#include <fmt/format.h>

#include "base/limits.hpp"
#include "sema/liveness.hpp"
#include "sema/locals.hpp"
#include "sema/parameters.hpp"
#include "sema/signature.hpp"

namespace graft::sema {
namespace {

class BodyCompiler {
 public:
  BodyCompiler(Compilation& compilation, const Site& site)
      : locals(compilation, site, Locals::Owner::function),
        expressions(compilation, site, locals),
        compilation_(compilation),
        site_(site) {}

  /// `body` is a block or a value.
  void compile(Ref body, Function& function) {
    ProgramDraft& draft = compilation_.draft;
    if (body.is(Kind::block)) {
      function.body = block(body);
      if (has_too_many_variables()) {
        error(function.range, fmt::format("'{}' has more than {} variables", site_.owner,
                                          limits::function_variables));
        return;
      }
      check_returns(body);
      note_changed_variables(draft, function.body, locals.names());
    } else {
      const Statement result{.kind = StatementKind::return_value,
                             .value = expressions.lower(body),
                             .range = body.range()};
      function.body = {add(draft.statements, result), 1};
    }
    function.slot_count = locals.slot_count();
  }

  Locals locals;
  ExpressionCompiler expressions;

 private:
  void error(SourceRange range, std::string message, std::string label = {}) {
    compilation_.error(range, site_.frame, std::move(message), std::move(label));
  }

  // Each branch and loop costs time in proportion to their number.
  bool has_too_many_variables() const { return locals.slot_count() > limits::function_variables; }

  void check_returns(Ref body) {
    if (!returns_value_) return;
    const SourceRange range = body.range();
    if (locals.flow.is_reachable)
      empty_returns_.push_back({range.source, range.end - 1, range.end});
    for (const SourceRange place : empty_returns_) {
      error(place, fmt::format("'{}' can end here without returning a value", site_.owner),
            "other paths return one");
    }
  }

  Slice block(Ref node) {
    std::vector<Statement> statements;
    if (node.is(Kind::branch)) {
      statements.push_back(statement(node));
    } else {
      for (const Ref child : node) {
        if (!has_too_many_variables()) statements.push_back(statement(child));
      }
    }
    return add_all(compilation_.draft.statements, statements);
  }

  std::uint32_t assigned(Ref node) {
    return expressions.target(node, [this](Ref name) { return locals.assign(name); });
  }

  Statement statement(Ref node) {
    Statement made{.range = node.range()};
    switch (node.kind()) {
      case Kind::let:
      case Kind::assign:
        assignment(node, made);
        break;
      case Kind::branch:
        branch(node, made);
        break;
      case Kind::while_loop:
      case Kind::for_loop:
        loop(node, made);
        break;
      case Kind::return_value:
        made.kind = StatementKind::return_value;
        made.value = node.size() > 0 ? expressions.lower(node[0])
                                     : add_literal(compilation_.draft, {}, node.range());
        returns_value_ |= node.size() > 0;
        if (node.size() == 0) empty_returns_.push_back(node.range());
        locals.flow.is_reachable = false;
        break;
      case Kind::assertion:
        made.kind = StatementKind::assertion;
        made.value = expressions.lower(node[0]);
        if (node.size() > 1) made.message = expressions.lower(node[1]);
        if (node[0].is(Kind::keyword, "false")) locals.flow.is_reachable = false;
        break;
      default:
        effect(node, made);
    }
    return made;
  }

  void assignment(Ref node, Statement& made) {
    made.kind = StatementKind::assign;
    const bool is_update = node.is(Kind::assign) && node[1].text() != "=";
    const ExprId old = is_update ? expressions.lower(node[0]) : no_index;
    made.value = expressions.lower(node.back());
    if (is_update) made.value = expressions.binary(node[1], old, made.value, node.range());
    made.target = assigned(node[0]);
    expressions.check_unpacking(made.target, made.value);
  }

  void branch(Ref node, Statement& made) {
    made.kind = StatementKind::branch;
    made.value = expressions.lower(node[0]);
    Locals::Flow other = locals.flow;
    made.body = block(node[1]);
    std::swap(other, locals.flow);
    if (node.size() > 2) made.otherwise = block(node[2]);
    locals.flow.join(other);
  }

  void loop(Ref node, Statement& made) {
    const bool is_for = node.is(Kind::for_loop);
    made.kind = is_for ? StatementKind::for_loop : StatementKind::while_loop;
    made.value = expressions.lower(node[is_for ? 1 : 0]);
    const Locals::Flow skipped = locals.flow;
    if (is_for) made.target = assigned(node[0]);
    made.body = block(node.back());
    locals.flow.join(skipped);
    if (node[0].is(Kind::keyword, "true")) locals.flow.is_reachable = false;
  }

  void effect(Ref node, Statement& made) {
    if (const auto list = expressions.receiver(node, "append")) {
      made.kind = StatementKind::append;
      locals.read(*list);
      if (node.size() != 2) error(node.range(), "'append' takes 1 argument");
      made.value = expressions.lower(node.size() > 1 ? node[1] : *list);
      made.target = assigned(*list);
      return;
    }
    made.kind = StatementKind::evaluate;
    made.value = expressions.lower(node);
    const ExprKind kind = compilation_.draft.expressions[made.value].kind;
    const bool is_reported = kind == ExprKind::literal && node.is(Kind::name);
    if (is_reported || (node.is(Kind::call) && kind != ExprKind::call_operator)) return;
    error(node.range(), "this value is never used", "assign it, or write 'return' before it");
  }

  Compilation& compilation_;
  Site site_;
  bool returns_value_ = false;
  std::vector<SourceRange> empty_returns_;
};

Promotion read_promotion(Compilation& compilation, Ref promote, Ref declared,
                         std::vector<FunctionParameter>& parameters) {
  // In the order of Promotion.
  const Names kinds{"default",     "no_opmath",        "int_to_float",
                    "always_bool", "complex_to_float", "bool_to_long"};
  for (FunctionParameter& parameter : parameters) parameter.promoted = promote.size() <= 1;
  if (promote.size() == 0 || declared.size() > limits::function_parameters)
    return Promotion::standard;
  Names names;
  for (const Ref parameter : declared) names.push_back(parameter[0].text());
  for (const Ref name : promote.from(1)) {
    const auto found = std::find(names.begin(), names.end(), name.text());
    if (found != names.end()) {
      parameters[found - names.begin()].promoted = true;
      continue;
    }
    if (compilation.is_hopeless()) break;
    compilation.error(name.range(), no_index,
                      fmt::format("the function has no parameter '{}'", name.text()),
                      suggestion(name.text(), names));
  }
  const auto kind = std::find(kinds.begin(), kinds.end(), promote[0].text());
  if (kind != kinds.end()) return static_cast<Promotion>(kind - kinds.begin() + 1);
  compilation.error(promote[0].range(), no_index,
                    fmt::format("'{}' is not a kind of promotion", promote[0].text()),
                    suggestion(promote[0].text(), kinds, "the usual one is 'default'"));
  return Promotion::off;
}

void check_extern(Compilation& compilation, Ref declaration, const Site& site) {
  const Ref name = declared_name(declaration);
  const PackOptions& options = compilation.options;
  if (options.allow_missing_externs || options.externs.contains(name.text())) return;
  compilation.error(name.range(), site.frame,
                    fmt::format("nothing supplies the extern function '{}'", name.text()),
                    "the program that loads this pack must provide it");
}

void compile_function(Compilation& compilation, const Definition& definition, std::uint32_t frame) {
  const Ref declaration = definition.syntax, name = declared_name(declaration);
  const Ref declared = *declaration.find(Kind::parameters);
  const Site site{definition.module, name.text(), frame};
  check_count(compilation, declared);
  check_distinct(compilation, declared);

  BodyCompiler body(compilation, site);
  for (std::uint32_t i = 0; i < declared.size(); ++i) body.locals.add_slot();
  std::vector<FunctionParameter> parameters;
  for (const Ref parameter : declared) {
    const bool has_default = parameter.size() > 1;
    const ExprId value = has_default ? body.expressions.lower(parameter[1][0]) : no_index;
    body.locals.give_name(add(parameters, {parameter[0].run(), value}), parameter[0]);
  }

  Function function{.name = name.run(), .range = name.range()};
  if (const auto promote = declaration.find(Kind::promote)) {
    function.promotion = read_promotion(compilation, *promote, declared, parameters);
  }
  function.parameters = add_all(compilation.draft.function_parameters, parameters);
  function.is_extern = declaration.has_symbol("extern");
  function.is_cached = definition.module->annotation(declaration, "cached").has_value();
  if (function.is_cached && declared.size() != 1) {
    compilation.error(declared.range(), no_index, "a cached function takes one value of the graph");
  }
  if (function.is_extern) {
    check_extern(compilation, declaration, site);
    function.slot_count = body.locals.slot_count();
  } else {
    body.compile(declaration.back(), function);
  }
  compilation.draft.functions[definition.index] = function;
}

}  // namespace

std::uint32_t request_function(Compilation& compilation, Definition& function, const Site& caller,
                               SourceRange call) {
  if (function.index != no_index) return function.index;
  function.index = add(compilation.draft.functions, {});
  std::uint32_t frame = no_index;
  if (call.source != no_index) {
    frame = add(compilation.frames,
                {declared_name(function.syntax).text(), caller.owner, call, caller.frame});
  }
  compilation.pending_functions.push_back({&function, frame});
  return function.index;
}

void compile_requested_functions(Compilation& compilation) {
  while (!compilation.pending_functions.empty()) {
    const Compilation::PendingFunction next = compilation.pending_functions.front();
    compilation.pending_functions.pop_front();
    compile_function(compilation, *next.definition, next.frame);
  }
}

void compile_define(Compilation& compilation, Module& module, Ref declaration) {
  ProgramDraft& draft = compilation.draft;
  const Ref name = declaration[0];
  const Site site{&module, name.text()};
  const auto index = require_operator(compilation, site, name);
  if (!index) return;
  OperatorDeclaration& op = draft.operators[*index];
  if (op.definition != no_index) {
    return compilation.duplicate(name, "the operator", draft.functions[op.definition].range);
  }
  check_distinct(compilation, declaration[1]);

  std::vector<FunctionParameter> parameters;
  for (const Parameter& parameter : part(draft.parameters, op.parameters)) {
    parameters.push_back({parameter.name});
  }
  parameters.push_back({draft.add_text("outputs")});
  BodyCompiler body(compilation, site);
  Names names;
  for (const FunctionParameter& parameter : parameters) {
    names.push_back(compilation.text(parameter.name));
    body.locals.add_slot();
  }
  for (const Ref parameter : declaration[1]) {
    const auto found = std::find(names.begin(), names.end(), parameter.text());
    if (found != names.end()) {
      body.locals.give_name(static_cast<Slot>(found - names.begin()), parameter[0]);
      continue;
    }
    compilation.error(parameter.range(), no_index,
                      fmt::format("{} has no parameter '{}'", name.text(), parameter.text()),
                      suggestion(parameter.text(), names));
    body.locals.assign(parameter[0]);
  }

  Function function{.name = op.name,
                    .parameters = add_all(draft.function_parameters, parameters),
                    .range = name.range()};
  body.compile(declaration[2], function);
  op.definition = add(draft.functions, function);
}

Function function_returning(Compilation& compilation, const Site& site, Ref value,
                            std::optional<Ref> parameter) {
  Function function{.name = compilation.draft.add_text(site.owner), .range = value.range()};
  BodyCompiler body(compilation, site);
  if (parameter) {
    body.locals.assign(*parameter);
    function.parameters = {add(compilation.draft.function_parameters, {parameter->run()}), 1};
  }
  body.compile(value, function);
  return function;
}

}  // namespace graft::sema
