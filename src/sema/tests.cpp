#include "sema/tests.hpp"

#include <algorithm>
#include <limits>
#include <utility>

#include <fmt/format.h>

#include "sema/functions.hpp"
#include "sema/literals.hpp"
#include "sema/locals.hpp"

namespace graft::sema {
namespace {

class TestCompiler {
 public:
  TestCompiler(Compilation& compilation, const Site& site, Ref declaration)
      : compilation_(compilation),
        draft_(compilation.draft),
        site_(site),
        declaration_(declaration),
        locals_(compilation, site, Locals::Owner::test),
        expressions_(compilation, site, locals_) {}

  Test compile() {
    Test test{.name = text_of(compilation_, declaration_[0]), .range = declaration_[0].range()};
    test.givens.first = next_index(draft_.givens);
    test.lets.first = next_index(draft_.statements);
    for (const Ref clause : declaration_) {
      if (clause.is(Kind::given)) test.givens.count += given(clause);
      if (clause.is(Kind::target_name)) {
        if (test.target.count > 0) error(clause, "the test sets its target twice");
        test.target = text_of(compilation_, clause[0]);
      }
      if (!clause.is(Kind::opset)) continue;
      if (test.opset != 0) error(clause, "the test sets its opset twice");
      test.opset = static_cast<std::int32_t>(
          read_integer(compilation_, clause[0], 1, std::numeric_limits<std::int32_t>::max()));
    }
    for (const Ref clause : declaration_) {
      if (clause.is(Kind::let)) let(clause);
    }
    test.lets.count = next_index(draft_.statements) - test.lets.first;
    test.inputs = values(Kind::input, "input");

    const auto expect = declaration_.find(Kind::expect);
    test.has_expect = expect.has_value();
    test.expect_range = expect ? expect->range() : test.range;
    test.is_structure_only = site_.module->annotation(declaration_, "structure_only").has_value();
    test.stubs = stubs();
    const bool is_unchanged = expect && expect->size() == 1 && (*expect)[0].text() == "unchanged";
    if (expect && !is_unchanged) test.expected = values(Kind::expect, "expect");
    const std::size_t outputs = count_outputs(test.inputs), expected = count_outputs(test.expected);
    if (expect && outputs > 1 && expected > 1 && outputs != expected)
      error(*expect,
            fmt::format("the test has {} but expects {}", counted(outputs, "output"), expected));

    test.slot_count = locals_.slot_count();
    return test;
  }

 private:
  void error(Ref node, std::string message, std::string label = {}) {
    compilation_.error(node.range(), no_index, std::move(message), std::move(label));
  }

  // A call of an operator without results, such as a store, is no output.
  std::size_t count_outputs(Slice listed) const {
    const auto ids = part(draft_.indices, listed);
    return std::count_if(ids.begin(), ids.end(), [this](ExprId id) {
      const Expr& value = draft_.expressions[id];
      return value.kind != ExprKind::call_operator ||
             part(draft_.versions, draft_.operators[value.a].versions).back().results.count > 0;
    });
  }

  Slice stubs() {
    std::vector<std::uint32_t> pairs;
    for (const Ref stub : declaration_) {
      if (!stub.is(Kind::function)) continue;
      const Ref name = declared_name(stub);
      Definition* declared = compilation_.find(site_, Space::function, name);
      if (declared == nullptr || !declared->syntax.has_symbol("extern")) {
        error(name, fmt::format("there is no extern function named '{}'", name.text()),
              "a function in a test stands in for one");
      } else if (const auto count = declared->syntax.back().size();
                 stub.find(Kind::parameters)->size() != count) {
        error(name, fmt::format("'{}' takes {}", name.text(), counted(count, "argument")));
      } else {
        Definition& own = compilation_.definitions.emplace_back(Definition{stub, site_.module});
        for (Definition* function : {declared, &own})
          pairs.push_back(request_function(compilation_, *function, {}, {}));
      }
    }
    return add_all(draft_.indices, pairs);
  }

  // Gives the number of entries added.
  std::uint32_t given(Ref clause) {
    const Ref name = clause[0], element = *clause.find(Kind::element_type);
    if (locals_.has(name.text())) {
      error(name, fmt::format("'{}' is given twice", name.text()));
      return 0;
    }
    Given made{.name = name.run(), .slot = locals_.assign(name), .range = clause.range()};
    made.constant = clause.has_symbol("const");
    const Literal type = compilation_.named_literal(element.text()).value_or(Literal{});
    if (type.kind == Literal::Kind::dtype || type.kind == Literal::Kind::host_type) {
      made.dtype = type.dtype;
      made.host_type = type.text;
    } else {
      Names names;
      add_dtype_names(names);
      error(element, fmt::format("'{}' is not an element type", element.text()),
            suggestion(element.text(), names, "name one such as f32 or i64"));
    }
    if (const auto shape = clause.find(Kind::shape)) {
      made.dims = {next_index(draft_.given_dims), shape->size()};
      for (const Ref size : *shape) draft_.given_dims.push_back(dim(size));
    }
    draft_.givens.push_back(made);
    return 1;
  }

  GivenDim dim(Ref size) {
    if (size.is(Kind::number)) {
      return {read_integer(compilation_, size, 0, std::numeric_limits<std::int64_t>::max())};
    }
    if (!size.is(Kind::name)) error(size, "a size here is a number, a name or '_'");
    if (!size.is(Kind::name) || size.text() == "_") return {};
    if (dims_.emplace(size.text(), true).second && locals_.has(size.text())) {
      error(size, fmt::format("'{}' names both a tensor and a size", size.text()));
    }
    return {-1, size.run(), locals_.assign(size)};
  }

  // Each `let` has new slots, since both graphs are built from the same givens.
  void let(Ref clause) {
    Statement made{.kind = StatementKind::assign, .range = clause.range()};
    made.value = expressions_.lower(clause[1]);
    made.target = expressions_.target(
        clause[0], [this](Ref name) { return locals_.declare(name.text(), name.run()); });
    expressions_.check_unpacking(made.target, made.value);
    draft_.statements.push_back(made);
  }

  Slice values(Kind kind, std::string_view keyword) {
    std::vector<ExprId> lowered;
    for (const Ref clause : declaration_) {
      if (!clause.is(kind)) continue;
      for (const Ref value : clause) lowered.push_back(expressions_.lower(value));
    }
    if (lowered.empty()) error(declaration_[0], fmt::format("the test has no '{}'", keyword));
    return add_all(draft_.indices, lowered);
  }

  Compilation& compilation_;
  ProgramDraft& draft_;
  Site site_;
  Ref declaration_;
  Locals locals_;
  ExpressionCompiler expressions_;
  NameMap<bool> dims_;
};

}  // namespace

Test compile_test(Compilation& compilation, Module& module, Ref declaration) {
  const std::string_view quoted = declaration[0].text();
  return TestCompiler(compilation, {&module, quoted.substr(1, quoted.size() - 2)}, declaration)
      .compile();
}

}  // namespace graft::sema
