// Which of the values after `rewrite` belongs to which root.
#include <algorithm>

#include <fmt/format.h>

#include "sema/rule_builder.hpp"

namespace graft::sema {

Slice RuleBuilder::rewrites(Ref syntax, ExpressionCompiler& expressions, const Ids& roots) {
  if (std::any_of(roots.begin(), roots.end(),
                  [&](PatternId root) { return graph_[root].kind == PatternKind::star; })) {
    const ExprId values = sibling_values(syntax, expressions, roots);
    return {add(draft_.indices, values), 1};
  }
  const auto named_results = [&](PatternId root) -> std::size_t {
    const PatternId results = graph_.head_results(root);
    if (results == no_index) return 0;
    const auto names = graph_[graph_[results].children].subspan(1);
    return std::count_if(names.begin(), names.end(),
                         [&](PatternId name) { return !graph_.is_unnamed(name); });
  };
  std::size_t most = 0;
  for (const PatternId root : roots) most += std::max<std::size_t>(named_results(root), 1);

  Ids values;
  if (syntax.size() != roots.size() && syntax.size() != most) {
    for (const Ref value : syntax) expressions.item(value);
    compilation_.error(
        syntax.range(), no_index,
        fmt::format("the rule has {} but rewrites to {}",
                    most == roots.size() ? counted(most, "root") : counted(most, "named output"),
                    counted(syntax.size(), "value")),
        "give one value for each");
    return {};
  }
  Ref next = syntax.begin();
  for (const PatternId root : roots) {
    const std::size_t named = named_results(root);
    const PatternId results = graph_.head_results(root);
    // A lone value stands for result 0, or for all of them if it is a list or a call with several.
    const bool is_lone = named == 1 && !graph_.is_unnamed(graph_.child(graph_[results], 1));
    if (named > 0 && !is_lone && (named == 1 || syntax.size() == most)) {
      values.push_back(group_results(expressions, graph_[results], next));
      continue;
    }
    values.push_back(expressions.lower(is_lone && next.is(Kind::spread) ? next[0] : next));
    ++next;
  }
  return add_all(draft_.indices, values);
}

// A list with a value for each named result, and none for those that stay.
ExprId RuleBuilder::group_results(ExpressionCompiler& expressions, const Pattern& results,
                                  Ref& next) {
  SourceRange range = next.range();
  std::vector<CallArgument> list;
  std::size_t skipped = 0;
  const Pattern* unnamed_run = nullptr;
  for (const PatternId name : graph_[results.children].subspan(1)) {
    const bool is_star = graph_[name].kind == PatternKind::star;
    if (graph_.is_unnamed(name)) {
      ++skipped;
      if (is_star) unnamed_run = &graph_[name];
      continue;
    }
    if (unnamed_run != nullptr) {
      compilation_.error(unnamed_run->range, unnamed_run->frame,
                         "an output after '*_' cannot be rewritten", "name these outputs too");
    }
    for (; skipped > 0; --skipped) list.push_back({.value = add_literal(draft_, {}, range)});
    list.push_back(expressions.item(next));
    if (is_star) list.back().kind = CallArgument::Kind::spread;
    range.end = next.range().end;
    ++next;
  }
  return expressions.add_list(list, range);
}

// One list with a value for each root, those of the runs included.
ExprId RuleBuilder::sibling_values(Ref syntax, ExpressionCompiler& expressions, const Ids& roots) {
  if (syntax.size() == 1) return expressions.item(syntax[0]).value;
  std::vector<CallArgument> values;
  for (const Ref value : syntax) {
    values.push_back(expressions.item(value));
    const bool is_run =
        values.size() <= roots.size() && graph_[roots[values.size() - 1]].kind == PatternKind::star;
    if (is_run && syntax.size() == roots.size()) values.back().kind = CallArgument::Kind::spread;
  }
  return expressions.add_list(values, syntax.range());
}

}  // namespace graft::sema
