#include "tests/compile/support.hpp"

#include <utility>

#include "compile/compile.hpp"

namespace graft::testing_compiler {

const Dialect& small_dialect() {
  static const Dialect dialect(SourceFile{"small.rule", R"(
    commutative broadcasting op Add(A in T, B in T) -> C in T for T in [f32, i64]
    commutative broadcasting op Mul(A, B) -> C
    broadcasting op Sub(A, B) -> C
    broadcasting op Div(A, B) -> C
    op Neg(X) -> Y
    op Relu(X) -> Y
    op Tanh(X) -> Y
    op Gelu(X, approximate: string = "none") -> Y since 20
    op MatMul(A, B) -> Y
    op Conv(X, W, B?, group: int = 1, pads?: ints) -> Y
    op Softmax(input, axis: int = -1) -> output
    op Cast(input, to: dtype) -> output
    op Concat(*inputs, axis: int) -> joined
    op Split(input, split?, axis: int = 0) -> *outputs
    op TopK(X, K) -> (Values, Indices)
    op Squeeze(data, axes?: ints) -> squeezed
    op Squeeze(data, axes?) -> squeezed since 13
    constant op Constant(value?: tensor) -> output
    op com.example.Fast(X) -> Y
  )"});
  return dialect;
}

Pack compiled(std::string_view text, const PackOptions& options) {
  return Pack::compile(small_dialect(), {"main.rule", std::string(text)}, options);
}

std::vector<Diagnostic> errors_in(std::string_view text, const PackOptions& options) {
  try {
    compiled(text, options);
    return {};
  } catch (const Error& error) {
    return error.diagnostics();
  }
}

PackOptions with_packs(std::map<std::string, std::string, std::less<>> packs) {
  PackOptions options;
  options.resolver = [packs = std::move(packs)](std::string_view name) -> std::vector<SourceFile> {
    const auto found = packs.find(name);
    if (found == packs.end()) return {};
    return {{found->first + ".rule", found->second}};
  };
  return options;
}

void check_error(std::string_view marked, std::string_view expected, const PackOptions& options) {
  std::string text(marked);
  const auto take = [&](std::string_view mark) {
    const std::size_t at = text.find(mark);
    REQUIRE(at != std::string::npos);
    text.erase(at, mark.size());
    return at;
  };
  const std::size_t begin = take("«"), end = take("»");
  const std::vector<Diagnostic> errors = errors_in(text, options);
  const std::string report = render(errors);
  INFO(marked, "\n", report);
  CHECK(errors.size() == 1);
  if (errors.empty()) return;
  CHECK((errors[0].message + " | " + errors[0].label).find(expected) != std::string::npos);
  const Location wanted = locate("main.rule", text, begin, end), &found = errors[0].location;
  CHECK(std::tie(found.file, found.line, found.column, found.end_line, found.end_column) ==
        std::tie(wanted.file, wanted.line, wanted.column, wanted.end_line, wanted.end_column));
}

void check_pattern_error(std::string_view marked, std::string_view expected) {
  check_error("rule r { match " + std::string(marked) + " rewrite 0 }", expected);
}

std::string opcodes(std::string_view query, std::string_view definitions) {
  // clang-format off
  constexpr std::string_view names[] = {
      "root", "node", "any_node", "operator_of", "parameter", "input", "named", "commute", "inputs",
      "results", "", "other_attributes", "climb", "sibling", "literal", "scalar", "splat", "same", "is_none",
      "is_constant", "dtype_in", "dtype_of", "shape_of", "as_list", "length", "item", "trim", "split",
      "reset", "each", "member", "collect", "gather", "call", "enter", "leave", "", "jump",
      "jump_if_none", "choice", "attempt", "commit", "refute", "decided", "dispatch", "evaluate",
      "execute", "check", "accept"};
  // clang-format on
  static_assert(std::size(names) == static_cast<std::size_t>(Opcode::accept) + 1);
  const SourceFile file{"definitions", std::string(definitions)};
  const Pack pack = compile_query(small_dialect(), query, {}, {}, {&file, 1});
  const auto code = part(pack.program().code, pack.program().rules[0].code);
  std::string text;
  for (const Instruction& instruction : code.subspan(1, code.size() - 2)) {
    const std::string_view name = names[static_cast<std::size_t>(instruction.opcode)];
    if (name.empty()) continue;
    text += (text.empty() ? "" : " ") + std::string(name) + (instruction.flags != 0 ? "!" : "");
  }
  return text;
}

std::string repeated(std::string_view text, std::size_t count) {
  std::string all;
  for (std::size_t i = 0; i < count; ++i) all += text;
  return all;
}

}  // namespace graft::testing_compiler
