// What can be typed next. The declaration at the cursor rarely parses, so its tokens are read.
#include <algorithm>
#include <set>

#include "compile/compile.hpp"
#include "compile/compiler.hpp"
#include "editor/analysis.hpp"
#include "program/services.hpp"
#include "sema/literals.hpp"
#include "syntax/tokens.hpp"

namespace graft::editor {
namespace {

using syntax::Token;
using Tokens = std::span<const Token>;

constexpr std::string_view keywords =
    "rule pattern fn op param stage test use include enable extern define trait type lower target "
    "match where let rewrite priority with is not in and or if else for while return assert given "
    "input output expect unchanged opset opsets allow deny const shared exact true false none "
    "erase";

// The dotted name that the tokens end in, which is taken off them. It may end in a dot.
std::string take_path(Tokens& tokens, std::uint32_t end) {
  std::string path;
  for (; !tokens.empty(); tokens = tokens.first(tokens.size() - 1)) {
    const Token& token = tokens.back();
    if (token.begin + token.text.size() != end ||
        (token.kind != Token::Kind::word && token.text != "."))
      break;
    path.insert(0, token.text);
    end = token.begin;
  }
  return path;
}

// The name before the innermost parenthesis that is still open, if an argument can start here.
std::string open_call(Tokens tokens) {
  if (tokens.empty() || (tokens.back().text != "(" && tokens.back().text != ",")) return {};
  for (int depth = 0; !tokens.empty();) {
    const Token token = tokens.back();
    tokens = tokens.first(tokens.size() - 1);
    depth += token.text == ")" || token.text == "]"   ? 1
             : token.text == "(" || token.text == "[" ? -1
                                                      : 0;
    if (depth < 0) return token.text == "(" ? take_path(tokens, token.begin) : "";
  }
  return {};
}

// The word that starts a list of names, such as `use` in `use a.b, `.
std::string_view list_keyword(Tokens tokens) {
  while (!tokens.empty() && tokens.back().text == ",") {
    const std::uint32_t comma = tokens.back().begin;
    tokens = tokens.first(tokens.size() - 1);
    if (take_path(tokens, comma).empty()) return {};
  }
  return tokens.empty() ? "" : tokens.back().text;
}

class Candidates {
 public:
  Candidates(sema::Compilation& compilation, sema::Module& module, std::string_view typed)
      : compilation_(compilation),
        module_(module),
        before_dot_(typed.substr(0, typed.rfind('.') + 1)) {}

  void add(std::string_view word, Completion::Kind kind) {
    if (word.starts_with(before_dot_) && seen_.emplace(word).second)
      found.push_back({std::string(word.substr(before_dot_.size())), kind});
  }

  void add_packs(const std::filesystem::path& folder) {
    for (const std::string& name : builtin_pack_names(compilation_.library.files)) add(name, pack);
    std::error_code ignored;
    for (const auto& entry : std::filesystem::directory_iterator(folder, ignored)) {
      if (entry.path().extension() == ".rule") add(entry.path().stem().string(), pack);
    }
  }

  void add_parameters(const std::string& callee) {
    std::vector<const sema::Module*> modules{&module_};
    modules.insert(modules.end(), module_.visible.begin(), module_.visible.end());
    for (const sema::Module* module : modules) {
      for (const auto& definitions : module->definitions) {
        const auto entry = definitions.find(callee);
        const auto listed = entry != definitions.end()
                                ? entry->second->syntax.find(syntax::Kind::parameters)
                                : std::nullopt;
        if (!listed) continue;
        for (const syntax::Ref each : *listed) add(std::string(each[0].text()) + '=', parameter);
      }
    }
    for (const OperatorDeclaration& declared : compilation_.draft.operators) {
      if (name_of(declared) != callee) continue;
      const ProgramDraft& draft = compilation_.draft;
      const auto places =
          part(draft.placements, part(draft.versions, declared.versions).back().placements);
      for (std::uint32_t i = 0; i < places.size(); ++i) {
        if (places[i].kind != Placement::Kind::missing && !places[i].variadic)
          add(std::string(compilation_.text(draft.parameters[declared.parameters.first + i].name)) +
                  '=',
              parameter);
      }
    }
  }

  void add_names() {
    for (const sema::Space space :
         {sema::Space::pattern, sema::Space::function, sema::Space::param}) {
      sema::Names names;
      compilation_.add_visible_names({&module_}, space, names);
      for (const std::string_view name : names)
        add(name, space == sema::Space::param ? param : function);
    }
    for (const Entry& entry : entries_of(builtin_declarations())) add(entry.name, function);
    for (const OperatorDeclaration& declared : compilation_.draft.operators)
      add(name_of(declared), op);
    for (const Token& word : syntax::tokenize(keywords)) add(word.text, keyword);
    for (const std::string_view trait : trait_names) add(trait, param);
    for (const Text trait : compilation_.draft.traits) add(compilation_.text(trait), param);
    for (const HostType& own : compilation_.draft.host_types)
      add(compilation_.text(own.name), type);
    sema::Names types;
    sema::add_dtype_names(types);
    for (const std::string_view name : types) add(name, type);
  }

  std::vector<Completion> found;

 private:
  using enum Completion::Kind;

  std::string name_of(const OperatorDeclaration& declared) const {
    return std::string(compilation_.text(declared.domain))
        .append(declared.domain.count > 0 ? "." : "")
        .append(compilation_.text(declared.name));
  }

  sema::Compilation& compilation_;
  sema::Module& module_;
  std::string_view before_dot_;
  std::set<std::string, std::less<>> seen_;
};

// Where the declaration at `offset` starts.
std::uint32_t start_of_declaration(syntax::Ref::Run declarations, std::uint32_t offset) {
  std::uint32_t start = 0;
  for (const syntax::Ref declaration : declarations) {
    if (declaration.range().begin >= offset) break;
    start = declaration.range().begin;
    if (declaration.is(syntax::Kind::stage))
      start = std::max(start, start_of_declaration(declaration.from(1), offset));
  }
  return start;
}

}  // namespace

std::vector<Completion> Analysis::complete(std::uint32_t offset) const {
  const std::string_view text = std::string_view(syntax().tree().text).substr(0, offset);
  std::vector<Token> all = syntax::tokenize(text);
  if (!all.empty() && text.find('\n', all.back().begin) == text.npos) {
    const std::string_view last = all.back().text;
    const bool is_open_string =
        all.back().kind == Token::Kind::string && (last.size() == 1 || last.back() != last.front());
    if (is_open_string || all.back().kind == Token::Kind::comment) return {};
  }
  std::erase_if(all, [](const Token& token) { return token.kind == Token::Kind::comment; });
  Tokens tokens = all;
  const std::string typed = take_path(tokens, offset);
  Candidates candidates(compiler_->compilation, *module_, typed);
  const std::string_view keyword = list_keyword(tokens);
  if (keyword == "use" || keyword == "include") {
    candidates.add_packs(std::filesystem::path(file_.name).parent_path());
  } else if (keyword == "enable") {
    for (const std::string_view service : service_names)
      candidates.add(service, Completion::Kind::keyword);
  } else {
    candidates.add_parameters(open_call(tokens));
    candidates.add_names();
    const std::uint32_t start = start_of_declaration(syntax().from(0), offset);
    for (const Token& token : tokens) {
      if (token.begin >= start && token.kind == Token::Kind::word && token.text[0] > '9' &&
          token.text != "_")
        candidates.add(token.text, Completion::Kind::variable);
    }
  }
  return std::move(candidates.found);
}

}  // namespace graft::editor
