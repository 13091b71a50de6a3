// A history as JSON, with one node or rewrite on each line.
#include <charconv>
#include <utility>

#include "provenance/history.hpp"
#include "provenance/words.hpp"

namespace graft {
namespace {

class HistoryWriter {
 public:
  HistoryWriter(const History& history, const std::function<void(std::string_view)>& write)
      : history_(history), write_(write) {
    out_.reserve(piece_bytes + piece_bytes / 4);
    for (const std::string& target : history.targets) {
      targets_.push_back(",\"target\":" + json_string(target) + ",\"graph_id\":");
    }
    for (const std::string_view name : History::part_names) {
      part_openings_.push_back(",\"" + std::string(name) + "\":[");
    }
  }

  void write() {
    number(R"({"format":"graft-provenance","version":)", Provenance::version);
    table("passes", history_.passes);
    table("stack_traces", history_.stack_traces);
    table("nodes", history_.entities);
    table("former_names", history_.former_names);
    table("rewrites", history_.steps);
    out_ += "}\n";
    write_(out_);
  }

 private:
  static constexpr std::size_t piece_bytes = std::size_t{48} << 10;

  template <class Row>
  void table(std::string_view name, const std::vector<Row>& rows) {
    out_.append(",\n\"").append(name).append("\":[");
    for (const Row& item : rows) {
      if (&item != rows.data()) out_ += ',';
      out_ += '\n';
      row(item);
      if (out_.size() < piece_bytes) continue;
      write_(out_);
      out_.clear();
    }
    out_ += ']';
  }

  void number(std::string_view before, std::uint32_t value) {
    char characters[64];
    char* const digits = characters + before.copy(characters, before.size());
    const char* end = std::to_chars(digits, std::end(characters), value).ptr;
    out_.append(characters, static_cast<std::size_t>(end - characters));
  }
  void text(std::string_view before, std::string_view characters) {
    out_ += before;
    append_json_string(out_, characters);
  }

  void row(const History::Pass& pass) {
    text("{\"pack\":", pass.pack);
    text(",\"rule\":", pass.rule);
    text(",\"file\":", pass.file);
    number(",\"line\":", pass.line);
    out_ += '}';
  }

  void row(History::Name name) { append_json_string(out_, history_[name]); }

  void row(const History::Entity& entity) {
    text("{\"name\":", history_[entity.name]);
    out_ += targets_[entity.target];
    number("", entity.graph);
    std::string_view before = ",\"outputs\":[";
    for (const History::Name output : history_.outputs_of(entity)) {
      text(std::exchange(before, ","), history_[output]);
    }
    if (entity.outputs.count > 0) out_ += ']';
    if (entity.stack_trace != no_index) number(",\"stack_trace\":", entity.stack_trace);
    if (entity.copy_of != no_index) number(",\"copy_of\":", entity.copy_of);
    out_ += '}';
  }

  void row(const History::FormerName& former) {
    text("{\"name\":", history_[former.name]);
    number(",\"node\":", former.entity);
    out_ += '}';
  }

  void row(const History::Step& step) {
    number("{\"pass\":", step.pass);
    for (std::size_t i = 0; i < History::part_count; ++i) {
      const auto members = history_.part(step, static_cast<History::Part>(i));
      std::string_view before = part_openings_[i];
      for (const std::uint32_t entity : members) number(std::exchange(before, ","), entity);
      if (!members.empty()) out_ += ']';
    }
    out_ += '}';
  }

  const History& history_;
  const std::function<void(std::string_view)>& write_;
  std::vector<std::string> targets_, part_openings_;
  std::string out_;
};

}  // namespace

void write_json(const History& history, const std::function<void(std::string_view)>& write) {
  HistoryWriter(history, write).write();
}

std::string Provenance::to_json() const {
  std::string json;
  write_json(state_->history, [&](std::string_view piece) { json += piece; });
  return json;
}

}  // namespace graft
