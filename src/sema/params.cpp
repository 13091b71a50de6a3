#include "sema/params.hpp"

#include <fmt/format.h>

#include "sema/locals.hpp"

namespace graft::sema {

void compile_param(Compilation& compilation, Definition& param) {
  ProgramDraft& draft = compilation.draft;
  const Ref name = param.syntax[0], written = param.syntax[1];
  const Site site{param.module, name.text()};
  Locals locals(compilation, site);
  ExpressionCompiler expressions(compilation, site, locals);
  ExprId value = expressions.lower(written);

  const auto given = compilation.options.params.find(name.text());
  if (given != compilation.options.params.end()) {
    const std::string& text = given->second;
    if (written.is(Kind::string) && !text.starts_with('"') && !text.starts_with('\'')) {
      value = add_literal(draft, {.kind = Literal::Kind::text, .text = draft.add_text(text)},
                          written.range());
    } else {
      const Ref root = compilation.add_source({fmt::format("<value of {}>", name.text()), text},
                                              syntax::Start::expression);
      if (root.size() > 0) value = expressions.lower(root[0]);
    }
  }
  param.index = add(draft.params, {name.run(), value, locals.slot_count()});
}

}  // namespace graft::sema
