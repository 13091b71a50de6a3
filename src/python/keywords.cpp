#include "python/keywords.hpp"

#include <algorithm>

#include "driver/options.hpp"
#include "python/externs.hpp"

namespace graft::python {
namespace {

// "--max-rewrites" gives "max_rewrites", and "-o,--output" gives "output".
std::string keyword_of(std::string_view names) {
  if (names == "-D") return "params";
  std::string keyword(names.substr(names.rfind("--") + 2));
  std::replace(keyword.begin(), keyword.end(), '-', '_');
  return keyword;
}

[[noreturn]] void reject(const Option& option, const char* wanted, py::handle given) {
  throw py::type_error(keyword_of(option.names) + " must be " + wanted + ", not " +
                       Py_TYPE(given.ptr())->tp_name);
}

bool is_text(py::handle given) {
  return py::isinstance<py::str>(given) || py::isinstance<py::bytes>(given) ||
         py::hasattr(given, "__fspath__");
}

std::string text_of(const Option& option, py::handle given) {
  if (!is_text(given)) reject(option, "a string", given);
  return py::module_::import("os").attr("fsencode")(given).cast<std::string>();
}

std::uint64_t count_of(const Option& option, py::handle given) {
  if (!py::hasattr(given, "__index__")) reject(option, "a whole number", given);
  const py::object number = given.attr("__index__")();
  const auto text = py::str(number).cast<std::string>();
  if (text.starts_with('-')) {
    throw py::value_error(keyword_of(option.names) + " must be 0 or more, not " + text);
  }
  return parse_count(option.names, text);
}

// A string is read as on the command line. The items of a list or a dict are taken as they are.
void set_several(const Option& option, py::handle given) {
  if (is_text(given)) return option.set(text_of(option, given));
  const auto* pairs = std::get_if<Option::Pairs>(&option.target);
  if (pairs != nullptr && py::hasattr(given, "items")) {
    for (const py::handle name : given) {
      const py::object value = given[name];
      pairs->add(text_of(option, name),
                 is_text(value) ? text_of(option, value) : to_argument(value));
    }
    return;
  }
  if (!py::isinstance<py::iterable>(given)) {
    reject(option, pairs != nullptr ? "a dict" : "a string or a list", given);
  }
  const auto* list = std::get_if<Option::List>(&option.target);
  for (const py::handle item : given) {
    if (list != nullptr) {
      list->items->push_back(text_of(option, item));
    } else {
      option.set(text_of(option, item));
    }
  }
}

void set(const Option& option, py::handle given) {
  if (bool* const* flag = std::get_if<bool*>(&option.target)) {
    **flag = py::bool_(py::reinterpret_borrow<py::object>(given));
  } else if (auto* const* count = std::get_if<std::optional<std::uint64_t>*>(&option.target)) {
    **count = count_of(option, given);
  } else if (std::holds_alternative<std::optional<std::string>*>(option.target)) {
    option.set(text_of(option, given));
  } else {
    set_several(option, given);
  }
}

}  // namespace

void set_keywords(std::span<const Option> table, const py::dict& keywords) {
  std::vector<std::string> known;
  for (const Option& option : table) known.push_back(keyword_of(option.names));
  for (const auto [key, value] : keywords) {
    const auto keyword = key.cast<std::string>();
    const auto found = std::find(known.begin(), known.end(), keyword);
    if (found == known.end()) {
      throw py::type_error("unexpected keyword argument '" + keyword + "'" +
                           suggestion(keyword, known));
    }
    try {
      if (!value.is_none()) set(table[found - known.begin()], value);
    } catch (const UsageError& error) {
      throw py::value_error(with_keyword(error.what()));
    }
  }
}

std::string with_keyword(std::string_view message) {
  if (!message.starts_with("--") && !message.starts_with("-D")) return std::string(message);
  const std::string_view option = message.substr(0, message.find_first_of(": "));
  return keyword_of(option).append(message.substr(option.size()));
}

}  // namespace graft::python
