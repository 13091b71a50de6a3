// Reading provenance, which may come from anywhere.
#include <cerrno>
#include <cstdio>
#include <map>
#include <system_error>

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include "provenance/history.hpp"
#include "provenance/words.hpp"

namespace graft {
namespace {

using Json = nlohmann::json;

// The parser would spend far more memory on each bracket than it takes in the file.
void require_shallow(std::string_view json) {
  constexpr int deepest = 16;  // the format has 4 levels
  int depth = 0;
  bool is_quoted = false;
  for (std::size_t at = 0; at < json.size(); ++at) {
    const char c = json[at];
    if (c == '"') is_quoted = !is_quoted;
    if (is_quoted && c == '\\') ++at;
    if (is_quoted) continue;
    if (c == ']' || c == '}') --depth;
    if ((c == '[' || c == '{') && ++depth > deepest) {
      throw Error(fmt::format("it is nested more than {} deep", deepest));
    }
  }
}

Json parse(std::string_view json) {
  const std::size_t start = json.find_first_not_of(" \t\r\n\xef\xbb\xbf");
  if (start == json.npos) throw Error("it is empty");
  if (json[start] != '{') throw Error("it is not a file that `graft apply --provenance` wrote");
  require_shallow(json);
  try {
    return Json::parse(json);
  } catch (const Json::parse_error& error) {
    if (error.byte > json.size()) throw Error("it is cut short");
    throw Error(fmt::format("it is not valid JSON at byte {}", error.byte));
  } catch (const Json::exception&) {
    throw Error("it has a number that is too large");
  }
}

class HistoryReader {
 public:
  explicit HistoryReader(const Json& root) : root_(root) {}

  History read() {
    check_version();
    each("passes", &HistoryReader::read_pass);
    each("stack_traces", &HistoryReader::read_stack_trace);
    entity_count_ = list(root_, "nodes").size();
    each("nodes", &HistoryReader::read_entity);
    each("former_names", &HistoryReader::read_former_name);
    each("rewrites", &HistoryReader::read_step);
    return std::move(history_);
  }

 private:
  [[noreturn]] void fail(std::string_view key, std::string_view fault) const {
    if (table_.empty()) throw Error(fmt::format("\"{}\" {}", key, fault));
    throw Error(fmt::format("{}[{}]{}{} {}", table_, row_, key.empty() ? "" : ".", key, fault));
  }

  void check_version() const {
    if (!root_.contains("format") || root_["format"] != "graft-provenance") {
      throw Error("it is not a file that `graft apply --provenance` wrote");
    }
    const std::uint32_t version = index(field(root_, "version"), "version");
    if (version >= 1 && version <= Provenance::version) return;
    throw Error(fmt::format("it has version {}, and this graft reads versions up to {}", version,
                            Provenance::version));
  }

  void each(std::string_view table, void (HistoryReader::*read_row)(const Json&)) {
    const Json::array_t& rows = list(root_, table);
    table_ = table;
    for (row_ = 0; row_ < rows.size(); ++row_) (this->*read_row)(rows[row_]);
    table_ = {};
  }

  const Json& field(const Json& object, std::string_view key) const {
    if (!object.is_object()) fail("", "must be an object");
    const auto found = object.find(key);
    if (found == object.end()) fail(key, "is missing");
    return *found;
  }
  const Json::array_t& list(const Json& object, std::string_view key) const {
    const Json& value = field(object, key);
    if (!value.is_array()) fail(key, "must be a list");
    return value.get_ref<const Json::array_t&>();
  }
  std::string text(const Json& value, std::string_view key) const {
    if (!value.is_string()) fail(key, "must be a string");
    return json_bytes(value.get_ref<const std::string&>());
  }
  std::uint32_t index(const Json& value, std::string_view key, std::size_t count = no_index) const {
    if (!value.is_number_unsigned()) fail(key, "must be a whole number from 0 up");
    const auto number = value.get<std::uint64_t>();
    if (number >= count) fail(key, fmt::format("is {}, and must be below {}", number, count));
    return static_cast<std::uint32_t>(number);
  }
  std::string text_at(const Json& object, std::string_view key) const {
    return text(field(object, key), key);
  }
  std::uint32_t index_at(const Json& object, std::string_view key,
                         std::size_t count = no_index) const {
    return index(field(object, key), key, count);
  }

  void read_pass(const Json& row) {
    History::Pass pass;
    pass.pack = text_at(row, "pack");
    pass.rule = text_at(row, "rule");
    pass.file = text_at(row, "file");
    pass.line = index_at(row, "line");
    history_.passes.push_back(std::move(pass));
  }

  void read_stack_trace(const Json& row) {
    history_.stack_traces.push_back(history_.add(text(row, "")));
  }

  void read_entity(const Json& row) {
    History::Entity entity{history_.add(text_at(row, "name"))};
    const auto [target, is_new] = targets_.try_emplace(text_at(row, "target"), targets_.size());
    if (is_new) history_.targets.push_back(target->first);
    entity.target = static_cast<std::uint32_t>(target->second);
    entity.graph = index_at(row, "graph_id");
    entity.outputs.first = static_cast<std::uint32_t>(history_.outputs.size());
    if (row.contains("outputs")) {
      for (const Json& output : list(row, "outputs")) {
        history_.outputs.push_back(history_.add(text(output, "outputs")));
        ++entity.outputs.count;
      }
    }
    if (row.contains("stack_trace")) {
      entity.stack_trace = index_at(row, "stack_trace", history_.stack_traces.size());
    }
    if (row.contains("copy_of")) entity.copy_of = index_at(row, "copy_of", entity_count_);
    history_.entities.push_back(entity);
  }

  void read_former_name(const Json& row) {
    history_.former_names.push_back(
        {history_.add(text_at(row, "name")), index_at(row, "node", entity_count_)});
  }

  void read_step(const Json& row) {
    History::Step step{index_at(row, "pass", history_.passes.size())};
    step.bounds[0] = static_cast<std::uint32_t>(history_.members.size());
    for (std::size_t i = 0; i < History::part_count; ++i) {
      const std::string_view key = History::part_names[i];
      if (row.contains(key)) {
        for (const Json& member : list(row, key)) {
          history_.members.push_back(index(member, key, entity_count_));
        }
      }
      step.bounds[i + 1] = static_cast<std::uint32_t>(history_.members.size());
    }
    history_.steps.push_back(step);
  }

  const Json& root_;
  History history_;
  std::map<std::string, std::size_t> targets_{
      {history_.targets[History::constant_target], History::constant_target},
      {history_.targets[History::input_target], History::input_target}};
  std::size_t entity_count_ = 0;
  std::string_view table_;
  std::size_t row_ = 0;
};

[[noreturn]] void refuse(std::string_view name, std::string_view cause) {
  throw Error(fmt::format("cannot read {}: {}", name, cause));
}

}  // namespace

Provenance Provenance::from_json(std::string_view json, std::string_view name) {
  try {
    History history = HistoryReader(parse(json)).read();
    return Provenance(std::make_shared<const State>(std::move(history)));
  } catch (const Error& error) {
    refuse(name, error.diagnostics().front().message);
  }
}

Provenance Provenance::load(const std::filesystem::path& path) {
  const std::unique_ptr<std::FILE, int (*)(std::FILE*)> file(std::fopen(path.c_str(), "rbe"),
                                                             std::fclose);
  std::string json, piece(std::size_t{64} << 10, '\0');
  // JSON has no NUL, so a model or a device is not read to its end.
  for (bool goes_on = file != nullptr; goes_on;) {
    const std::size_t count = std::fread(piece.data(), 1, piece.size(), file.get());
    json.append(piece, 0, count);
    goes_on = count == piece.size() && piece.find('\0') == piece.npos;
  }
  if (!file || std::ferror(file.get()) != 0) {
    refuse(path.string(), std::generic_category().message(errno));
  }
  return from_json(json, path.string());
}

}  // namespace graft
