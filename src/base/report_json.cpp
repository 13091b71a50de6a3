#include <nlohmann/json.hpp>

#include <graft/diagnostic.hpp>

namespace graft {
namespace {

using Json = nlohmann::ordered_json;

Json describe(const Location& location) {
  if (location.line == 0 && location.file.empty()) return nullptr;
  Json json = {{"file", location.file}};
  if (location.line != 0) {
    json["line"] = location.line;
    json["column"] = location.column;
    json["end_line"] = location.end_line;
    json["end_column"] = location.end_column;
  }
  return json;
}

Json describe(const Diagnostic& diagnostic) {
  Json notes = Json::array();
  for (const Note& note : diagnostic.notes) {
    notes.push_back({{"message", note.message}, {"location", describe(note.location)}});
  }
  return {{"severity", name(diagnostic.severity)},
          {"message", diagnostic.message},
          {"location", describe(diagnostic.location)},
          {"label", diagnostic.label},
          {"notes", std::move(notes)},
          {"rendered", render(diagnostic)}};
}

}  // namespace

std::string to_json(std::span<const Diagnostic> diagnostics) {
  Json list = Json::array();
  for (const Diagnostic& diagnostic : diagnostics) list.push_back(describe(diagnostic));
  return list.dump(2, ' ', /*ensure_ascii=*/true, Json::error_handler_t::replace);
}

}  // namespace graft
