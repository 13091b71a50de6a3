#include "editor/analysis.hpp"

#include <algorithm>

#include "compile/compiler.hpp"
#include "sema/signature.hpp"

namespace graft::editor {
namespace {

namespace fs = std::filesystem;
using syntax::Kind;
using syntax::Ref;

// A dialect's own files declare the operators, so they are compiled without them.
Dialect dialect_for(const Dialect& dialect, Unit unit) {
  if (unit < Unit::dialect_file) return dialect;
  return Dialect(std::make_shared<Library>(
      Library{.files = dialect.library().files, .storage = std::make_shared<Dialect>(dialect)}));
}

// Whether a name that the compiler has not looked up is a variable, at this position of its parent.
bool holds_variable(Ref parent, std::uint32_t position) {
  switch (parent.kind()) {
    case Kind::path:
    case Kind::field:
    case Kind::given:
      return position == 0;
    case Kind::call:
    case Kind::named:
    case Kind::promote:
    case Kind::lowering:
      return position > 0;
    case Kind::attribute_type:
    case Kind::annotation:
    case Kind::enable:
    case Kind::use:
    case Kind::include:
      return false;
    default:
      return true;
  }
}

/// Lists the names of one file. Within a declaration, the variables of one name count as one.
class Names {
 public:
  Names(const sema::Compilation& compilation, const sema::Editing& editing, Ref file)
      : compilation_(compilation) {
    // A variable may be looked up as something else first, so the last reference counts.
    for (const sema::Reference& reference : editing.references) {
      if (reference.use.source == file.range().source)
        meanings_[{reference.use.begin, reference.use.end}] = reference.definition;
    }
    add_declarations(file.from(0));
  }

  std::vector<Occurrence> found;

 private:
  Place place_of(SourceRange range) const {
    return {std::string(compilation_.text(compilation_.draft.sources[range.source].name)),
            range.begin, range.end};
  }

  void add(Ref name, SourceRange definition, bool is_variable = false) {
    found.push_back({place_of(name.range()), spelled(name), {}, is_variable});
    if (definition.source != no_index) found.back().definition = place_of(definition);
  }

  void add_declarations(Ref::Run declarations) {
    for (const Ref declaration : declarations) {
      if (declaration.is(Kind::broken)) continue;
      variables_.clear();
      if (declaration.is(Kind::stage)) {
        add_declarations(declaration.from(1));
      } else {
        visit(declaration, false);
      }
    }
  }

  static bool declares_name(Ref node) {
    return node.is(Kind::rule) || node.is(Kind::pattern) || node.is(Kind::function) ||
           node.is(Kind::param) || node.is(Kind::op) || node.is(Kind::trait) ||
           node.is(Kind::host_type);
  }

  void visit(Ref node, bool may_be_variable) {
    if (node.is(Kind::name) || node.is(Kind::path) || node.is(Kind::string)) {
      const auto meaning = meanings_.find({node.range().begin, node.range().end});
      if (meaning != meanings_.end()) return add(node, meaning->second);
    }
    if (node.is(Kind::name)) {
      if (!may_be_variable || node.text() == "_" || compilation_.named_literal(node.text())) return;
      return add(node, variables_.try_emplace(node.text(), node.range()).first->second, true);
    }
    for (std::uint32_t i = 0; i < node.size(); ++i) {
      const Ref child = node[i];
      const bool is_open = !meanings_.contains({child.range().begin, child.range().end});
      if (is_open && declares_name(node) && child == declared_name(node)) {
        add(child, child.range());
      } else if (is_open && node.is(Kind::call) && i == 0 && child.is(Kind::name)) {
        add(child, {});  // It is a builtin.
      } else {
        visit(child, holds_variable(node, i));
      }
    }
  }

  const sema::Compilation& compilation_;
  std::map<std::pair<std::uint32_t, std::uint32_t>, SourceRange> meanings_;
  sema::NameMap<SourceRange> variables_;
};

}  // namespace

std::unique_ptr<Analysis> Analysis::of(const Dialect& dialect, const PackOptions& options,
                                       const OpenFiles& open, const SourceFile& file,
                                       std::optional<Unit> unit) {
  std::error_code ignored;
  const bool is_saved = fs::exists(file.name, ignored) && file.name.ends_with(".rule");
  if (!is_saved) unit = Unit::file;
  auto best = std::make_unique<Analysis>(dialect, options, open, file, unit.value_or(Unit::file));
  const auto errors = [](const Analysis& analysis) {
    return std::count_if(
        analysis.diagnostics_.begin(), analysis.diagnostics_.end(),
        [](const Diagnostic& found) { return found.severity == Diagnostic::Severity::error; });
  };
  const Ref root = best->syntax();
  const bool has_rules = root.find(Kind::rule) || root.find(Kind::test) ||
                         root.find(Kind::pattern) || root.find(Kind::stage);
  for (const Unit other : {Unit::folder, Unit::dialect_file, Unit::dialect_folder}) {
    if (unit || errors(*best) == 0 || (other >= Unit::dialect_file && has_rules)) break;
    try {
      auto next = std::make_unique<Analysis>(dialect, options, open, file, other);
      if (errors(*next) < errors(*best)) best = std::move(next);
    } catch (const Error&) {
      continue;  // Another file of the folder cannot be read.
    }
  }
  return best;
}

Analysis::Analysis(const Dialect& dialect, const PackOptions& options, OpenFiles open,
                   SourceFile file, Unit unit)
    : dialect_(dialect_for(dialect, unit)),
      options_(options),
      open_(std::move(open)),
      file_(std::move(file)),
      unit_(unit),
      editing_(std::make_unique<sema::Editing>()),
      compiler_(std::make_unique<compile::Compiler>(dialect_.library(), options_)) {
  options_.allow_missing_externs = true;
  open_[file_.name] = file_.text;
  module_ = &compile(*compiler_, *editing_);
  try {
    diagnostics_ = compiler_->compilation.finish();
  } catch (const Error& error) {
    diagnostics_ = error.diagnostics();
  }
  std::erase_if(diagnostics_, [&](const Diagnostic& found) {
    return found.location.file != file_.name &&
           std::none_of(found.notes.begin(), found.notes.end(),
                        [&](const Note& note) { return note.location.file == file_.name; });
  });
}

Analysis::~Analysis() = default;

sema::Module& Analysis::compile(compile::Compiler& compiler, sema::Editing& editing) const {
  editing.read_unsaved = [this](SourceFile& file) {
    std::error_code fault;
    if (const fs::path path = fs::canonical(file.name, fault); !fault) file.name = path;
    if (const auto held = open_.find(file.name); held != open_.end()) file.text = held->second;
  };
  compiler.compilation.editing = &editing;
  const fs::path path = file_.name;
  sema::Module& root = unit_ == Unit::file || unit_ == Unit::dialect_file
                           ? compiler.loader.load(path.stem().string(), {&file_, 1})
                           : compiler.loader.load(path.parent_path().string());
  if (std::none_of(root.files.begin(), root.files.end(),
                   [&](Ref own) { return own.tree().name == file_.name; }))
    throw Error(file_.name + " is no part of its folder's pack");
  compiler.compile_pack(root);
  return root;
}

Ref Analysis::syntax() const {
  return *std::find_if(module_->files.begin(), module_->files.end(),
                       [&](Ref own) { return own.tree().name == file_.name; });
}

std::vector<SourceFile> Analysis::sources() const {
  const sema::Compilation& compilation = compiler_->compilation;
  std::vector<SourceFile> files;
  for (const Source& source : compilation.draft.sources)
    files.push_back(
        {std::string(compilation.text(source.name)), std::string(compilation.text(source.text))});
  return files;
}

bool Analysis::has_read(std::string_view path) const {
  const sema::Compilation& compilation = compiler_->compilation;
  return std::any_of(compilation.draft.sources.begin(), compilation.draft.sources.end(),
                     [&](const Source& source) { return compilation.text(source.name) == path; });
}

std::vector<Occurrence> Analysis::occurrences() const {
  return Names(compiler_->compilation, *editing_, syntax()).found;
}

Pack Analysis::pack() const {
  sema::Editing editing;
  compile::Compiler compiler(dialect_.library(), options_);
  return finish(compiler, dialect_, compile(compiler, editing).name);
}

}  // namespace graft::editor
