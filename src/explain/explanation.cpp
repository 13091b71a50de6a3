// An Explanation as text and as JSON.
#include <algorithm>

#include <fmt/format.h>

#include <graft/query.hpp>

#include "base/report.hpp"
#include "base/text.hpp"
#include "provenance/words.hpp"

namespace graft {
namespace {

std::string place_of(const Location& location) {
  return fmt::format("{}:{}:{}", printable(location.file), location.line, location.column);
}

std::string some_names(std::span<const std::string> names, std::size_t most) {
  std::vector<std::string> shown;
  for (const std::string& name : names.first(std::min(names.size(), most))) {
    shown.push_back(ticked(name));
  }
  if (shown.size() < names.size()) shown.push_back(fmt::format("{} more", names.size() - most));
  return listed(shown, "and");
}

class ExplanationText {
 public:
  ExplanationText(const Explanation& explanation, bool colour)
      : explanation_(explanation), colour_(colour) {
    for (const Miss& miss : explanation.misses) {
      for (const std::vector<Reason>& obstacle : miss.obstacles) {
        widest_ = std::max(widest_, obstacle.front().location.end_line);
      }
    }
  }

  std::string write() {
    add_heading();
    std::size_t shown = 0;
    for (const Miss& miss : explanation_.misses) {
      add_miss(miss);
      shown += miss.nodes.size();
    }
    if (shown > 0 && shown < explanation_.missed) {
      out_ += fmt::format("\nNot shown: {} of miss, at {}.\n",
                          counted(explanation_.kinds - explanation_.misses.size(), "more kind"),
                          counted(explanation_.missed - shown, "node"));
    }
    return std::move(out_);
  }

 private:
  void add_heading() {
    const Explanation& whole = explanation_;
    const bool is_query = whole.rule.empty();
    out_ += is_query
                ? "The pattern"
                : fmt::format("{} ({}:{})", painted(Style::bold, printable(whole.rule), colour_),
                              printable(whole.location.file), whole.location.line);
    if (whole.fired.empty()) {
      out_ += ' ' + painted(Style::red, is_query ? "does not match" : "does not fire", colour_);
    } else {
      out_ += fmt::format(" {} at {}: {}",
                          painted(Style::green, is_query ? "matches" : "fires", colour_),
                          counted(whole.fired.size(), "node"), some_names(whole.fired, 2));
    }
    out_ += ".\n";
    for (const std::string& note : whole.notes) out_ += printable(note) + '\n';
    if (whole.missed > 0) {
      out_ += fmt::format("It misses at {} that could be its root.\n",
                          counted(whole.missed, whole.fired.empty() ? "node" : "other node"));
    }
  }

  void add_miss(const Miss& miss) {
    out_ += fmt::format(
        "\n{} at {}", painted(Style::yellow, "miss:", colour_),
        painted(Style::bold, printable(miss.target) + ' ' + ticked(miss.nodes[0]), colour_));
    if (miss.nodes.size() > 1) out_ += fmt::format(", and {} more like it", miss.nodes.size() - 1);
    out_ += '\n';
    for (const std::vector<Reason>& obstacle : miss.obstacles) {
      add_obstacle(obstacle, &obstacle == miss.obstacles.data() ? "because:" : "and then:");
    }
    if (miss.is_complete) add_aside("Everything else matches.");
    if (!miss.note.empty()) add_aside(printable(miss.note));
  }

  void add_obstacle(const std::vector<Reason>& reasons, std::string_view opening) {
    const Reason& nearest = reasons.front();
    out_ += painted(Style::cyan, opening, colour_) + ' ' + printable(nearest.message) + '\n';
    if (nearest.location.line != 0) out_ += render_excerpt(nearest.location, widest_, colour_);
    for (const Note& use : nearest.uses) {
      add_aside(fmt::format("in the pattern '{}', used at {}", printable(use.message),
                            place_of(use.location)));
    }
    for (const Reason& other : std::span(reasons).subspan(1)) {
      const std::string way = other.alternative.empty() ? "at " + place_of(other.location)
                                                        : "as " + ticked(other.alternative);
      add_aside(painted(Style::cyan, "or " + way + ':', colour_) + ' ' + printable(other.message));
    }
  }

  void add_aside(std::string_view text) {
    out_ += painted(Style::blue, std::string(std::to_string(widest_).size(), ' ') + " = ", colour_);
    out_.append(text).push_back('\n');
  }

  const Explanation& explanation_;
  bool colour_;
  std::uint32_t widest_ = 0;
  std::string out_;
};

std::string location_json(const Location& place) {
  if (place.line == 0) return "null";
  return fmt::format(
      R"({{"file": {}, "line": {}, "column": {}, "end_line": {}, "end_column": {}}})",
      json_string(place.file), place.line, place.column, place.end_line, place.end_column);
}

std::string reason_json(const Reason& reason) {
  const auto use_json = [](const Note& use) {
    return fmt::format(R"({{"pattern": {}, "location": {}}})", json_string(use.message),
                       location_json(use.location));
  };
  return fmt::format(R"({{"message": {}, "location": {}, "uses": {}, "alternative": {}}})",
                     json_string(reason.message), location_json(reason.location),
                     json_list(reason.uses, use_json), json_string(reason.alternative));
}

std::string miss_json(const Miss& miss) {
  const auto obstacle_json = [](const std::vector<Reason>& reasons) {
    return json_list(reasons, reason_json);
  };
  return fmt::format(
      R"({{"nodes": {}, "target": {}, "obstacles": {}, "is_complete": {}, "note": {}}})",
      json_list(miss.nodes, json_string), json_string(miss.target),
      json_list(miss.obstacles, obstacle_json), miss.is_complete, json_string(miss.note));
}

}  // namespace

std::string render(const Explanation& explanation, bool colour) {
  return ExplanationText(explanation, colour).write();
}

std::string to_json(const Explanation& explanation) {
  return fmt::format(
      R"({{"rule": {}, "location": {}, "fired": {}, "missed": {}, "kinds": {}, "misses": {}, "notes": {}}})"
      "\n",
      json_string(explanation.rule), location_json(explanation.location),
      json_list(explanation.fired, json_string), explanation.missed, explanation.kinds,
      json_list(explanation.misses, miss_json), json_list(explanation.notes, json_string));
}

}  // namespace graft
