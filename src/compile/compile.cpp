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
  std::optional<ProgramDraft> tables;
  std::vector<Diagnostic> warnings;
  std::map<std::string, ExternFunction, std::less<>> externs;
};

namespace {

using compile::Compiler;
using sema::Module;

Pack finish(Compiler& compiler, const Dialect& dialect, std::string_view name) {
  sema::Compilation& compilation = compiler.compilation;
  auto state = std::make_shared<Pack::State>(Pack::State{dialect, std::string(name)});
  state->warnings = compilation.finish();
  state->program = state->tables.emplace(std::move(compilation.draft)).view();
  state->externs = compilation.options.externs;
  return Pack(std::move(state));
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
  using syntax::Kind;
  const Library library{.files = packs};
  const PackOptions options;
  Compiler compiler(library, options);
  Module& module = compiler.loader.load("prelude", files);
  for (const syntax::Ref declaration : module.declarations) {
    const Kind kind = declaration.kind();
    if (kind == Kind::op || kind == Kind::define || kind == Kind::function ||
        kind == Kind::broken || (kind == Kind::use && !packs.empty())) {
      continue;
    }
    compiler.compilation.error(declaration.range(), no_index,
                               "a dialect holds only 'op', 'define' and 'fn' declarations");
  }
  compiler.compile_pack(module);
  compiler.compilation.finish();
  return compiler.compilation.draft.image();
}

std::vector<std::byte> compile_builtin(const Library& library, std::string_view name) {
  const PackOptions options;
  Compiler compiler(library, options);
  compiler.compile_pack(compiler.loader.load(name));
  compiler.compilation.finish();
  return compiler.compilation.draft.image();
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

Dialect::Dialect(const SourceFile& declarations) {
  auto image = std::make_shared<const std::vector<std::byte>>(compile_prelude({&declarations, 1}));
  library_ = std::make_shared<const Library>(
      Library{.prelude = Program::from_image(*image), .storage = image});
}

Pack Pack::load(const Dialect& dialect, std::string_view path_or_name, const PackOptions& options) {
  const Library& library = dialect.library();
  for (const BuiltinImage& builtin : library.images) {
    if (builtin.name != path_or_name) continue;
    const Program program = Program::from_image(builtin.image);
    if (!is_current(program, library, path_or_name, options)) break;
    return Pack(std::make_shared<const State>(State{dialect, std::string(path_or_name), program}));
  }
  Compiler compiler(library, options);
  Module& root = compiler.loader.load(path_or_name);
  compiler.compile_pack(root);
  return finish(compiler, dialect, root.name);
}

Pack Pack::compile(const Dialect& dialect, const SourceFile& source, const PackOptions& options) {
  return compile_beside(dialect, source, {}, options);
}

const std::string& Pack::name() const { return state_->name; }
const std::vector<Diagnostic>& Pack::warnings() const { return state_->warnings; }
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
