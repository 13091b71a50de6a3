#include "lsp/requests.hpp"

#include <algorithm>

#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "editor/format.hpp"
#include "program/program.hpp"

namespace graft::lsp {
namespace {

using syntax::Kind;

std::string path_in(const Json& parameters) {
  return path_of(parameters.at("textDocument").at("uri").get<std::string>());
}

Position position_in(const Json& parameters) {
  return {parameters.at("position").at("line"), parameters.at("position").at("character")};
}

Json span(Position start, Position end) {
  const auto point = [](Position at) {
    return Json{{"line", at.line}, {"character", at.character}};
  };
  return {{"start", point(start)}, {"end", point(end)}};
}

// The comment is the user's text, so nothing in it may count as markup.
Json markdown(const editor::Entry& entry) {
  std::string fence = "```";
  while (entry.signature.find(fence) != std::string::npos) fence += '`';
  std::string text = fmt::format("{0}graft\n{1}\n{0}\n", fence, entry.signature);
  for (const char c : entry.comment)
    text.append(c == '<' || c == '[' || c == '\\' ? "\\" : "") += c;
  return {{"kind", "markdown"}, {"value", text}};
}

int symbol_kind(Kind kind) {
  enum {
    name_space = 3,
    type = 5,
    method = 6,
    enumeration = 10,
    interface = 11,
    function = 12,
    constant = 14,
    event = 24,
    op = 25
  };
  const std::map<Kind, int> kinds{
      {Kind::stage, name_space},  {Kind::host_type, type},    {Kind::rule, method},
      {Kind::trait, enumeration}, {Kind::pattern, interface}, {Kind::function, function},
      {Kind::param, constant},    {Kind::test, event},        {Kind::op, op}};
  return kinds.at(kind);
}

}  // namespace

Requests::Method Requests::find(std::string_view method) {
  constexpr std::pair<std::string_view, Method> methods[] = {
      {"initialize", &Requests::initialize},
      {"textDocument/didOpen", &Requests::open},
      {"textDocument/didChange", &Requests::change},
      {"textDocument/didSave", &Requests::save},
      {"textDocument/didClose", &Requests::close},
      {"textDocument/completion", &Requests::complete},
      {"completionItem/resolve", &Requests::describe_completion},
      {"textDocument/hover", &Requests::hover},
      {"textDocument/definition", &Requests::definition},
      {"textDocument/references", &Requests::references},
      {"textDocument/rename", &Requests::rename},
      {"textDocument/documentSymbol", &Requests::outline},
      {"textDocument/formatting", &Requests::format},
      {"textDocument/codeLens", &Requests::lenses},
      {"workspace/executeCommand", &Requests::execute},
  };
  for (const auto& [name, served] : methods) {
    if (name == method) return served;
  }
  return nullptr;
}

const Lines& Requests::lines(const std::string& file) {
  const auto known = lines_.find(file);
  return (known != lines_.end() ? known : lines_.emplace(file, workspace_.text_of(file)).first)
      ->second;
}

std::string Requests::uri(const std::string& file) const {
  const auto known = uris_.find(file);
  return known != uris_.end() ? known->second : uri_of(workspace_.path_for(file));
}

Json Requests::range(const Place& place) {
  return span(lines(place.file).position(place.begin), lines(place.file).position(place.end));
}

Json Requests::location(const Place& place) {
  return {{"uri", uri(place.file)}, {"range", range(place)}};
}

Place Requests::place_of(const Location& location) {
  const Lines& text = lines(location.file);
  return {location.file, text.offset(location.line, location.column),
          text.offset(location.end_line, location.end_column)};
}

std::optional<Occurrence> Requests::name_at(const Json& parameters) {
  const std::string path = path_in(parameters);
  lines_.clear();  // A file that is not open may have changed on disk.
  workspace_.analysis(path);
  return workspace_.name_at(path, lines(path).offset(position_in(parameters)));
}

Json Requests::initialize(const Json& parameters) {
  for (const Json& folder : parameters.value("workspaceFolders", Json()))
    workspace_.folders.emplace_back(path_of(folder.at("uri").get<std::string>()));
  if (const Json root = parameters.value("rootUri", Json());
      root.is_string() && workspace_.folders.empty())
    workspace_.folders.emplace_back(path_of(root.get<std::string>()));
  return Json::parse(R"({
    "serverInfo": {"name": "graft"},
    "capabilities": {
      "positionEncoding": "utf-16",
      "textDocumentSync": {"openClose": true, "change": 1, "save": true},
      "completionProvider": {"triggerCharacters": [".", "("], "resolveProvider": true},
      "hoverProvider": true, "definitionProvider": true, "referencesProvider": true,
      "renameProvider": true, "documentSymbolProvider": true, "documentFormattingProvider": true,
      "codeLensProvider": {}, "executeCommandProvider": {"commands": ["graft.test", "graft.verify"]}
    }})");
}

// A fault in another file is shown where this one leads to it.
Json Requests::diagnostic(const std::string& path, const Diagnostic& found) {
  std::string message = found.message + (found.label.empty() ? "" : "\n" + found.label);
  std::vector<Note> notes = found.notes;
  Location shown = found.location;
  if (shown.file != path) {
    const auto own = std::find_if(notes.begin(), notes.end(),
                                  [&](const Note& note) { return note.location.file == path; });
    shown = own != notes.end() ? own->location : Location{path, 1, 1, 1, 1};
    notes.insert(notes.begin(), {found.message, found.location});
  }
  Json related = Json::array();
  for (const Note& note : notes) {
    if (note.location.line == 0) {
      message += '\n' + note.message;
    } else if (note.location.file.starts_with('/') || uris_.contains(note.location.file)) {
      related.push_back(
          {{"location", location(place_of(note.location))}, {"message", note.message}});
    }
  }
  return {{"range", range(place_of(shown))},
          {"severity", static_cast<int>(found.severity) + 1},
          {"source", "graft"},
          {"message", message},
          {"relatedInformation", related}};
}

void Requests::publish(const std::string& path, std::span<const Diagnostic> further) {
  Json list = Json::array();
  for (const auto reports : {std::span(workspace_.analysis(path).diagnostics()), further}) {
    for (const Diagnostic& found : reports) list.push_back(diagnostic(path, found));
  }
  notify_("textDocument/publishDiagnostics", {{"uri", uri(path)}, {"diagnostics", list}});
}

void Requests::update(const Json& parameters, std::optional<std::string> text, bool is_saved) {
  const std::string path = path_in(parameters);
  uris_[path] = parameters.at("textDocument").at("uri");
  lines_.clear();
  for (const std::string& file : workspace_.set(path, std::move(text), is_saved)) publish(file);
}

Json Requests::open(const Json& parameters) {
  update(parameters, parameters.at("textDocument").at("text").get<std::string>(), true);
  return {};
}

Json Requests::change(const Json& parameters) {
  const Json& changes = parameters.at("contentChanges");
  if (!changes.empty()) update(parameters, changes.back().at("text").get<std::string>(), false);
  return {};
}

Json Requests::save(const Json& parameters) {
  workspace_.analysis(path_in(parameters));
  update(parameters, workspace_.text_of(path_in(parameters)), true);
  return {};
}

Json Requests::close(const Json& parameters) {
  update(parameters, std::nullopt, false);
  const std::string path = path_in(parameters);
  notify_("textDocument/publishDiagnostics", {{"uri", uri(path)}, {"diagnostics", Json::array()}});
  uris_.erase(path);
  return {};
}

Json Requests::complete(const Json& parameters) {
  // The protocol's numbers, in the order of Completion::Kind.
  constexpr int kinds[] = {14, 6, 3, 4, 5, 21, 25, 9};
  const std::string path = path_in(parameters);
  const Analysis& analysis = workspace_.analysis(path);
  Json items = Json::array();
  for (const editor::Completion& item :
       analysis.complete(lines(path).offset(position_in(parameters)))) {
    using enum editor::Completion::Kind;
    const bool is_near = item.kind == parameter || item.kind == variable;
    items.push_back({{"label", item.word},
                     {"kind", kinds[static_cast<int>(item.kind)]},
                     {"sortText", (is_near ? "0" : "1") + item.word}});
    if (item.kind == function || item.kind == op || item.kind == param) items.back()["data"] = path;
  }
  return items;
}

Json Requests::describe_completion(const Json& item) {
  if (!item.contains("data")) return item;
  const auto entries =
      editor::find_entries(workspace_.dialect(), workspace_.analysis(item.at("data")).sources(),
                           item.at("label").get<std::string>());
  Json described = item;
  if (!entries.empty()) described["documentation"] = markdown(entries.front());
  return described;
}

Json Requests::hover(const Json& parameters) {
  const auto name = name_at(parameters);
  const auto entry = name ? workspace_.entry_of(*name) : std::nullopt;
  if (!name || !entry) return {};
  return {{"contents", markdown(*entry)}, {"range", range(name->place)}};
}

Json Requests::definition(const Json& parameters) {
  const auto name = name_at(parameters);
  if (!name) return {};
  if (name->definition) return location(*name->definition);
  const auto entry = workspace_.entry_of(*name);
  return entry && !entry->place.file.empty() ? location(entry->place) : Json();
}

Json Requests::references(const Json& parameters) {
  const auto name = name_at(parameters);
  if (!name) return {};
  const bool wants_definition =
      parameters.value("context", Json::object()).value("includeDeclaration", true);
  Json found = Json::array();
  for (const Place& place : workspace_.references(*name)) {
    if (wants_definition || place != name->definition) found.push_back(location(place));
  }
  return found;
}

Json Requests::rename(const Json& parameters) {
  const auto name = name_at(parameters);
  if (!name) throw Error("there is no name here");
  const std::string new_name = parameters.at("newName");
  Json changes = Json::object();
  for (const Place& place : workspace_.rename(*name, new_name))
    changes[uri(place.file)].push_back({{"range", range(place)}, {"newText", new_name}});
  return {{"changes", changes}};
}

Json Requests::outline(const Json& parameters) {
  const std::string path = path_in(parameters);
  Json symbols = Json::array();
  std::uint32_t end_of_stage = 0;
  for (const editor::Entry& entry : editor::entries_of({path, workspace_.text_of(path)})) {
    Json& siblings = entry.begin < end_of_stage ? symbols.back()["children"] : symbols;
    siblings.push_back({{"name", entry.name.empty() ? "\"\"" : entry.name},
                        {"kind", symbol_kind(entry.kind)},
                        {"range", range({path, entry.begin, entry.end})},
                        {"selectionRange", range(entry.place)}});
    if (entry.kind == Kind::stage) end_of_stage = entry.end;
  }
  return symbols;
}

Json Requests::format(const Json& parameters) {
  const std::string path = path_in(parameters), text = workspace_.text_of(path);
  Json edits = Json::array();
  try {
    if (const std::string tidy = editor::formatted({path, text}); tidy != text)
      edits.push_back({{"range", span({}, lines(path).end())}, {"newText", tidy}});
  } catch (const Error&) {
    return {};  // The errors are shown already, and saving must not raise another.
  }
  return edits;
}

Json Requests::lenses(const Json& parameters) {
  const std::string path = path_in(parameters);
  Json found = Json::array();
  for (const editor::Entry& entry : editor::entries_of({path, workspace_.text_of(path)})) {
    if (entry.kind != Kind::rule && entry.kind != Kind::test) continue;
    const bool is_test = entry.kind == Kind::test;
    found.push_back({{"range", range(entry.place)},
                     {"command",
                      {{"title", is_test ? "Run test" : "Verify"},
                       {"command", is_test ? "graft.test" : "graft.verify"},
                       {"arguments", Json::array({uri(path), entry.name})}}}});
  }
  return found;
}

// A failure also stays beside the code until the next edit.
Json Requests::execute(const Json& parameters) {
  const std::string path = path_of(parameters.at("arguments").at(0).get<std::string>());
  const std::string name = parameters.at("arguments").at(1);
  const Pack pack = workspace_.analysis(path).pack();
  std::string text;
  std::vector<Diagnostic> failures;
  if (parameters.at("command") == "graft.verify") {
    const Verdict verdict = verify(pack, name, make_host_);
    text = render(verdict);
    if (verdict.kind == Verdict::Kind::wrong)
      failures.push_back({.message = text, .location = verdict.location});
  } else {
    const Program& program = pack.program();
    for (std::size_t i = 0; i < program.tests.size(); ++i) {
      const Test& test = program.tests[i];
      if (program[test.name] != name || program[program.sources[test.range.source].name] != path)
        continue;
      const TestOutcome outcome = run_test(pack, i, make_host_);
      text += render(outcome);
      failures.insert(failures.end(), outcome.diagnostics.begin(), outcome.diagnostics.end());
    }
    if (text.empty()) throw Error(fmt::format("there is no test named '{}'", name));
  }
  publish(path, failures);
  notify_("window/showMessage", {{"type", failures.empty() ? 3 : 1}, {"message", text}});
  return text;
}

}  // namespace graft::lsp
