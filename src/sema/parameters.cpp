#include "sema/parameters.hpp"

#include <algorithm>
#include <utility>

#include <fmt/format.h>

#include "base/limits.hpp"

namespace graft::sema {

void check_argument_order(Compilation& compilation, const Site& site, Ref call) {
  bool after_name = false;
  NameMap<bool> seen;
  for (const Ref argument : call.from(1)) {
    const bool is_named = argument.is(Kind::named) || argument.is(Kind::spread_named);
    if (after_name && !is_named) {
      compilation.error(argument.range(), site.frame,
                        "an argument by position cannot follow one by name");
    }
    after_name = is_named;
    if (argument.is(Kind::named) && !seen.emplace(argument[0].text(), true).second) {
      compilation.error(argument[0].range(), site.frame,
                        fmt::format("'{}' is given twice", argument[0].text()));
    }
  }
}

bool match_parameters(Compilation& compilation, const Site& site, Ref call, Ref parameters,
                      std::vector<std::uint32_t>& keys) {
  if (compilation.is_hopeless() || !check_count(compilation, parameters)) {
    keys.assign(call.size() - 1, no_index);
    return false;
  }
  const std::string_view callee = call[0].text();
  bool fits = true, is_open = false;
  const auto fail = [&](Ref where, std::string message, std::string label = {}) {
    compilation.error(where.range(), site.frame, std::move(message), std::move(label));
    fits = false;
  };
  Names names;
  for (const Ref parameter : parameters) names.push_back(parameter[0].text());
  std::vector<bool> given(names.size());
  std::uint32_t position = 0;
  for (const Ref argument : call.from(1)) {
    std::uint32_t& key = keys.emplace_back(no_index);
    if (argument.is(Kind::spread) || argument.is(Kind::spread_named)) {
      is_open = true;
    } else if (argument.is(Kind::named)) {
      const std::string_view word = argument[0].text();
      const auto found = std::find(names.begin(), names.end(), word);
      if (found == names.end()) {
        fail(argument[0], fmt::format("'{}' has no parameter '{}'", callee, word),
             compilation.is_hopeless() ? "" : suggestion(word, names));
        continue;
      }
      key = static_cast<std::uint32_t>(found - names.begin());
      compilation.refer(argument[0], parameters[key][0].range());
      if (given[key]) fail(argument[0], fmt::format("'{}' is given twice", word));
    } else if (position < names.size()) {
      key = position++;
    } else if (fits) {
      fail(argument, fmt::format("'{}' takes {}", callee, counted(names.size(), "argument")),
           "this is one too many");
    }
    if (key != no_index) given[key] = true;
  }
  for (std::uint32_t i = 0; i < names.size() && fits && !is_open; ++i) {
    if (given[i] || parameters[i].find(Kind::default_value)) continue;
    fail(call, fmt::format("'{}' needs its argument '{}'", callee, names[i]));
  }
  return fits;
}

bool check_count(Compilation& compilation, Ref parameters) {
  if (parameters.size() <= limits::function_parameters) return true;
  compilation.error(parameters[limits::function_parameters].range(), no_index,
                    fmt::format("there are more than {} parameters", limits::function_parameters));
  return false;
}

void check_distinct(Compilation& compilation, Ref parameters) {
  NameMap<SourceRange> seen;
  for (const Ref parameter : parameters) {
    const Ref name = declared_name(parameter);
    const auto [first, is_new] = seen.emplace(name.text(), name.range());
    if (!is_new && name.text() != "_") compilation.duplicate(name, "the parameter", first->second);
  }
}

}  // namespace graft::sema
