// Verdicts as text and as JSON.
#include <fmt/ranges.h>

#include <graft/check.hpp>

#include "base/report.hpp"
#include "base/text.hpp"
#include "provenance/words.hpp"

namespace graft {
namespace {

constexpr std::string_view kind_names[] = {"holds", "wrong", "unreached"};

std::string_view name_of(Verdict::Kind kind) { return kind_names[static_cast<int>(kind)]; }

std::string alternative_text(const Location& place) {
  constexpr std::size_t longest = 60;
  std::string text =
      place.excerpt.substr(place.excerpt_begin, place.excerpt_end - place.excerpt_begin);
  const std::size_t end = std::min(text.find_first_of("\r\n"), text.find(' ', longest));
  if (end != std::string::npos) text = text.substr(0, end) + " …";
  return fmt::format("{}:{}:{}: {}", place.file, place.line, place.column, text);
}

}  // namespace

std::string render(const Verdict& verdict, bool colour) {
  constexpr Style styles[] = {Style::green, Style::red, Style::yellow};
  constexpr std::size_t most_alternatives = 8;
  std::string text = painted(styles[static_cast<int>(verdict.kind)],
                             fmt::format("{:9} ", name_of(verdict.kind)), colour);
  const bool holds = verdict.kind == Verdict::Kind::holds;
  text += fmt::format("{}: {}\n", verdict.rule,
                      holds ? counted(verdict.instances, "instance") : printable(verdict.reason));
  const auto add = [&](const std::string& line) { text += fmt::format("{:10}{}\n", "", line); };
  for (const std::string& caveat : verdict.caveats) add(caveat);
  const std::vector<Location>& unfired = verdict.unfired_alternatives;
  for (std::size_t i = 0; i < std::min(unfired.size(), most_alternatives); ++i)
    add("never fired through " + printable(alternative_text(unfired[i])));
  if (unfired.size() > most_alternatives)
    add(fmt::format("… and {} more alternatives", unfired.size() - most_alternatives));
  if (holds && !verdict.reason.empty()) add("but before it fires, " + printable(verdict.reason));
  return verdict.counterexample.empty() ? text : text + '\n' + verdict.counterexample + '\n';
}

std::string to_json(std::span<const Verdict> verdicts) {
  std::vector<std::string> entries;
  for (const Verdict& verdict : verdicts) {
    std::string entry =
        fmt::format(R"({{"rule": {}, "verdict": "{}", "instances": {})", json_string(verdict.rule),
                    name_of(verdict.kind), verdict.instances);
    if (!verdict.reason.empty()) entry += ", \"reason\": " + json_string(verdict.reason);
    if (verdict.kind == Verdict::Kind::wrong)
      entry += ", \"counterexample\": " + json_string(verdict.counterexample);
    std::vector<std::string> unfired;
    for (const Location& place : verdict.unfired_alternatives)
      unfired.push_back(alternative_text(place));
    entries.push_back(fmt::format(R"({}, "unfired_alternatives": {}, "caveats": {}}})", entry,
                                  json_list(unfired, json_string),
                                  json_list(verdict.caveats, json_string)));
  }
  return fmt::format("[{}]", fmt::join(entries, ",\n "));
}

}  // namespace graft
