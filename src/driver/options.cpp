#include "driver/options.hpp"

#include <algorithm>
#include <charconv>
#include <type_traits>

#include <fmt/format.h>

#include "base/text.hpp"

namespace graft {

void Option::set(std::string_view text) const {
  const auto store = [&]<class Target>(const Target& field) {
    if constexpr (std::is_same_v<Target, bool*>) {
      *field = true;
    } else if constexpr (std::is_same_v<Target, std::optional<std::uint64_t>*>) {
      *field = parse_count(names, text);
    } else if constexpr (std::is_same_v<Target, std::vector<std::string>*>) {
      field->emplace_back(text);
    } else if constexpr (std::is_same_v<Target, List>) {
      for (std::size_t start = 0; start <= text.size();) {
        start +=
            field.items->emplace_back(text.substr(start, text.find(',', start) - start)).size();
        ++start;
      }
    } else if constexpr (std::is_same_v<Target, Pairs>) {
      // Names such as "input:0" hold colons, and values such as "a == b" hold equals signs.
      const std::size_t at = field.separator == ':' ? text.rfind(':') : text.find(field.separator);
      if (at == 0 || at == std::string_view::npos) {
        throw UsageError(fmt::format("{} takes {}, not '{}'", names, value_name, text));
      }
      field.add(std::string(text.substr(0, at)), std::string(text.substr(at + 1)));
    } else {
      *field = std::string(text);
    }
  };
  std::visit(store, target);
}

std::uint64_t parse_count(std::string_view option, std::string_view text) {
  std::uint64_t count = 0;
  const char* end = text.data() + text.size();
  const auto [stop, error] = std::from_chars(text.data(), end, count);
  if (error != std::errc() || stop != end) {
    throw UsageError(fmt::format("{} takes a whole number from 0 up, not '{}'", option, text));
  }
  return count;
}

void require_params(const PackOptions& options, std::span<const Pack> packs) {
  if (options.params.empty()) return;
  std::vector<std::string> known;
  for (const Pack& pack : packs) {
    for (std::string& name : pack.param_names()) known.push_back(std::move(name));
  }
  for (const auto& param : options.params) require_known("-D", "param", param.first, known);
}

void require_known(std::string_view option, std::string_view kind, std::string_view name,
                   std::span<const std::string> known) {
  if (std::find(known.begin(), known.end(), name) != known.end()) return;
  throw UsageError(
      fmt::format("{}: the packs have no {} '{}'{}", option, kind, name, suggestion(name, known)));
}

std::string suggestion(std::string_view word, std::span<const std::string> known) {
  const std::vector<std::string_view> candidates(known.begin(), known.end());
  const std::optional<std::string_view> meant = closest(word, candidates);
  return meant ? fmt::format(": did you mean '{}'?", *meant) : "";
}

}  // namespace graft
