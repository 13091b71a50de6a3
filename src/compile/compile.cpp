// Dialect, Pack and the other entry points.
#include "compile/compile.hpp"

#include <algorithm>
#include <set>
#include <utility>

#include "compile/compiler.hpp"

namespace graft {

struct Pack::State {
  Dialect dialect;  // a built-in pack's program lies in its library
  std::string name;
  Program program;
  std::shared_ptr<const void> tables;
  std::vector<Diagnostic> warnings;
  std::map<std::string, ExternFunction, std::less<>> externs;
};

Pack compile::finish(Compiler& compiler, const Dialect& dialect, std::string_view name) {
  auto state = std::make_shared<Pack::State>(Pack::State{dialect, std::string(name)});
  const auto tables = std::make_shared<const ProgramDraft>(compiler.finish(&state->warnings));
  state->program = tables->view();
  state->tables = tables;
  state->externs = compiler.compilation.options.externs;
  return Pack(std::move(state));
}

namespace {

using compile::Compiler;
using sema::Module;

std::vector<std::byte> compile_dialect(const Library& base, std::span<const SourceFile> files) {
  using enum syntax::Kind;
  const PackOptions options;
  Compiler compiler(base, options);
  Module& module = compiler.loader.load("prelude", files);
  constexpr syntax::Kind allowed[] = {op, define, function, trait, host_type, lowering, broken};
  for (const syntax::Ref declaration : module.declarations) {
    if (std::count(std::begin(allowed), std::end(allowed), declaration.kind()) > 0) continue;
    if (declaration.is(use) && !base.files.empty()) continue;
    compiler.compilation.error(
        declaration.range(), no_index,
        "a dialect holds only 'op', 'define', 'fn', 'type', 'trait' and 'lower' declarations");
  }
  compiler.compile_pack(module);
  return compiler.finish().image();
}

std::shared_ptr<Library> library_of(const Library& base, const SourceFile& declarations) {
  auto image =
      std::make_shared<const std::vector<std::byte>>(compile_dialect(base, {&declarations, 1}));
  return std::make_shared<Library>(
      Library{.prelude = Program::from_image(*image), .storage = image});
}

// The lender's operators keep their indices, and its default domain takes its name.
ProgramDraft borrowed_prelude(const Library& lender) {
  ProgramDraft draft(lender.prelude);
  const Text domain = draft.add_text(lender.name);
  for (OperatorDeclaration& op : draft.operators) {
    if (op.domain.count == 0) op.domain = domain;
    op.is_borrowed = true;
    op.traits = 0;
  }
  draft.lowerings.clear();
  draft.traits.clear();
  const Program view = draft.view();
  const auto key = [&](std::uint32_t op) {
    return std::pair(view[view.operators[op].name], view[view.operators[op].domain]);
  };
  std::sort(draft.operator_order.begin(), draft.operator_order.end(),
            [&](std::uint32_t a, std::uint32_t b) { return key(a) < key(b); });
  return draft;
}

// Whether compiling the pack now would give what was compiled ahead.
bool is_current(const Program& image, const Library& library, std::string_view name,
                const PackOptions& options) {
  for (const Param& param : image.params) {
    if (options.params.contains(image[param.name])) return false;
  }
  if (!options.resolver) return true;
  std::set<std::string> names{std::string(name)};
  for (const Source& source : image.sources.subspan(library.prelude.sources.size())) {
    for (std::string& pack : sema::packs_holding(image[source.name])) names.insert(std::move(pack));
  }
  return std::all_of(names.begin(), names.end(),
                     [&](const std::string& pack) { return options.resolver(pack).empty(); });
}

// A module with no text of its own. A later file of definitions hides an earlier one.
Module& load_scope(Compiler& compiler, std::string name, std::span<const std::string> packs,
                   std::span<const SourceFile> definitions) {
  std::vector<Module*> used;
  for (const std::string& pack : packs) used.push_back(&compiler.loader.load(pack));
  for (const SourceFile& file : definitions) {
    Module& module = compiler.loader.load(file.name, {&file, 1}, used);
    sema::add_missing(module.exported, module.visible);
    used = {&module};
  }
  return compiler.loader.load(std::move(name), {}, used);
}

}  // namespace

std::vector<std::byte> compile_prelude(std::span<const SourceFile> files,
                                       std::span<const BuiltinFile> packs) {
  return compile_dialect({.files = packs}, files);
}

Pack with_stubs(const Pack& pack, const Test& test) {
  if (test.stubs.count == 0) return pack;
  const Program& program = pack.program();
  using Tables = std::pair<Pack, std::vector<Function>>;
  const auto tables = std::make_shared<Tables>(
      pack, std::vector(program.functions.begin(), program.functions.end()));
  const auto pairs = part(program.indices, test.stubs);
  for (std::size_t i = 0; i < pairs.size(); i += 2)
    tables->second[pairs[i]] = program.functions[pairs[i + 1]];
  auto state =
      std::make_shared<Pack::State>(Pack::State{pack.dialect(), pack.name(), program, tables});
  state->program.functions = tables->second;
  for (const Function& function : program.functions) {
    const std::string_view name = program[function.name];
    if (const ExternFunction* supplied = pack.extern_function(name))
      state->externs.emplace(name, *supplied);
  }
  return Pack(std::move(state));
}

Pack open_target(const Dialect& dialect, std::string_view name) {
  const PackOptions options;
  Compiler compiler(dialect.library(), options);
  ProgramDraft& draft = compiler.compilation.draft;
  draft.target_blocks.push_back({draft.add_text(name)});
  return finish(compiler, dialect, name);
}

std::vector<std::byte> compile_builtin(const Library& library, std::string_view name) {
  const PackOptions options{.allow_missing_externs = true};
  Compiler compiler(library, options);
  compiler.compile_pack(compiler.loader.load(name));
  return compiler.finish().image();
}

std::vector<std::string> builtin_pack_names(std::span<const BuiltinFile> files) {
  std::set<std::string> names;
  for (const BuiltinFile& file : files) {
    for (std::string& name : sema::packs_holding(file.path)) names.insert(std::move(name));
  }
  return {names.begin(), names.end()};
}

Pack compile_query(const Dialect& dialect, std::string_view text,
                   std::span<const std::string> packs, const PackOptions& options,
                   std::span<const SourceFile> definitions) {
  Compiler compiler(dialect.library(), options);
  compiler.compile_query(load_scope(compiler, "<pattern>", packs, definitions), text);
  return finish(compiler, dialect, "query");
}

Pack compile_beside(const Dialect& dialect, const SourceFile& source,
                    std::span<const std::string> packs, const PackOptions& options) {
  Compiler compiler(dialect.library(), options);
  std::vector<Module*> used;
  for (const std::string& pack : packs) used.push_back(&compiler.loader.load(pack));
  Module& root =
      compiler.loader.load(std::filesystem::path(source.name).stem().string(), {&source, 1}, used);
  compiler.compile_pack(root);
  return finish(compiler, dialect, root.name);
}

Pack compile_expression(const Dialect& dialect, std::string_view text,
                        std::span<const std::string> packs, const PackOptions& options,
                        std::span<const SourceFile> definitions) {
  Compiler compiler(dialect.library(), options);
  compiler.compile_expression(load_scope(compiler, "<expression>", packs, definitions), text);
  return finish(compiler, dialect, "expression");
}

Dialect::Dialect(const SourceFile& declarations) : library_(library_of({}, declarations)) {}

Dialect::Dialect(const SourceFile& declarations, const Dialect& lender) {
  if (!lender.library().make_host)
    throw Error("only a dialect that comes with kernels can lend its operators");
  const ProgramDraft base = borrowed_prelude(lender.library());
  std::shared_ptr<Library> library = library_of({.prelude = base.view()}, declarations);
  library->lender_pack = Pack::compile(lender, {});
  library_ = std::move(library);
}

Pack Pack::load(const Dialect& dialect, std::string_view path_or_name, const PackOptions& options) {
  const Library& library = dialect.library();
  for (const BuiltinImage& builtin : library.images) {
    if (builtin.name != path_or_name) continue;
    const Program program = Program::from_image(builtin.image);
    if (!is_current(program, library, path_or_name, options)) break;
    return Pack(std::make_shared<const State>(State{.dialect = dialect,
                                                    .name = std::string(path_or_name),
                                                    .program = program,
                                                    .externs = options.externs}));
  }
  Compiler compiler(library, options);
  Module& root = compiler.loader.load(path_or_name);
  compiler.compile_pack(root);
  return finish(compiler, dialect, root.name);
}

Pack Pack::compile(const Dialect& dialect, const SourceFile& source, const PackOptions& options) {
  // Whatever only infers types asks for a pack without rules, which needs no tables of its own.
  if (source.text.empty()) {
    const std::string name = std::filesystem::path(source.name).stem().string();
    return Pack(std::make_shared<const State>(State{dialect, name, dialect.library().prelude}));
  }
  return compile_beside(dialect, source, {}, options);
}

const std::string& Pack::name() const { return state_->name; }
const std::vector<Diagnostic>& Pack::warnings() const { return state_->warnings; }
const Dialect& Pack::dialect() const { return state_->dialect; }
const Program& Pack::program() const { return state_->program; }

std::vector<std::string> Pack::rule_names() const {
  std::vector<std::string> names;
  for (const Rule& rule : program().rules) names.emplace_back(program()[rule.name]);
  return names;
}

std::vector<std::string> Pack::param_names() const {
  std::vector<std::string> names;
  std::set<std::string_view> seen;
  for (const Param& param : program().params) {
    const std::string_view name = program()[param.name];
    if (seen.insert(name).second) names.emplace_back(name);
  }
  return names;
}

const ExternFunction* Pack::extern_function(std::string_view name) const {
  const auto found = state_->externs.find(name);
  return found == state_->externs.end() ? nullptr : &found->second;
}

}  // namespace graft
