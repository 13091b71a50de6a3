#include "provenance/words.hpp"

#include <algorithm>
#include <charconv>
#include <vector>

#include <fmt/format.h>
#include <utf8proc.h>

#include "base/text.hpp"

namespace graft {
namespace {

// Without a branch, so that the compiler tests many bytes at once.
bool needs_no_escape(std::string_view text) {
  constexpr std::size_t block = 16;
  const auto is_special = [](char c) {
    return static_cast<int>(static_cast<signed char>(c) < ' ') | static_cast<int>(c == '"') |
           static_cast<int>(c == '\\') | static_cast<int>(c == '\x7f');
  };
  if (text.size() < block) return std::none_of(text.begin(), text.end(), is_special);
  unsigned char found[block] = {};
  for (std::size_t at = 0; at < text.size(); at += block) {
    const char* bytes = text.data() + std::min(at, text.size() - block);
    for (std::size_t i = 0; i < block; ++i) found[i] |= is_special(bytes[i]);
  }
  unsigned char any = 0;
  for (const unsigned char flag : found) any |= flag;
  return any == 0;
}

// Returns the number of bytes that it took.
std::size_t append_escaped(std::string& out, std::string_view text) {
  if (text[0] == '"' || text[0] == '\\' || text[0] == '\n') {
    out += '\\';
    out += text[0] == '\n' ? 'n' : text[0];
    return 1;
  }
  utf8proc_int32_t code = 0;
  const utf8proc_ssize_t length =
      utf8proc_iterate(reinterpret_cast<const utf8proc_uint8_t*>(text.data()),
                       static_cast<utf8proc_ssize_t>(text.size()), &code);
  if (length <= 0 || code == 0) {
    out += fmt::format("\\u0000{:02x}", static_cast<unsigned char>(text[0]));
    return 1;
  }
  if (code <= 0xffff) {
    out += fmt::format("\\u{:04x}", code);
  } else {
    out += text.substr(0, static_cast<std::size_t>(length));
  }
  return static_cast<std::size_t>(length);
}

}  // namespace

std::string ticked(std::string_view name) { return '`' + printable(name) + '`'; }

std::string full_name(OpName op) {
  return std::string(op.domain).append(op.domain.empty() ? "" : ".").append(op.name);
}

std::string listed(std::span<const std::string> items, std::string_view conjunction) {
  std::string text;
  for (std::size_t i = 0; i < items.size(); ++i) {
    if (i > 0) text += i + 1 < items.size() ? ", " : fmt::format(" {} ", conjunction);
    text += items[i];
  }
  return text;
}

std::string near_names(std::string_view word, std::span<const std::string_view> names) {
  constexpr std::size_t most = 3;
  std::vector<std::string> near;
  const auto offer = [&](std::string_view name) {
    const std::string shown = ticked(name);
    if (std::find(near.begin(), near.end(), shown) == near.end()) near.push_back(shown);
  };
  if (const auto meant = closest(word, names)) offer(*meant);
  for (const std::string_view name : names) {
    if (near.size() < most && !word.empty() && name.find(word) != name.npos) offer(name);
  }
  return near.empty() ? "" : "did you mean " + listed(near, "or") + "?";
}

void append_json_string(std::string& out, std::string_view text) {
  out += '"';
  if (needs_no_escape(text)) {
    out += text;
    text = {};
  }
  while (!text.empty()) {
    const auto plain = static_cast<std::size_t>(
        std::find_if(text.begin(), text.end(),
                     [](char c) { return c < ' ' || c > '~' || c == '"' || c == '\\'; }) -
        text.begin());
    out += text.substr(0, plain);
    text.remove_prefix(plain);
    if (!text.empty()) text.remove_prefix(append_escaped(out, text));
  }
  out += '"';
}

std::string json_string(std::string_view text) {
  std::string out;
  append_json_string(out, text);
  return out;
}

std::string json_bytes(std::string_view parsed) {
  std::string bytes;
  for (auto at = parsed.find('\0'); at != parsed.npos; at = parsed.find('\0')) {
    const std::string_view digits = parsed.substr(at + 1, 2);
    unsigned char byte = 0;
    const char* end = std::from_chars(digits.data(), digits.data() + digits.size(), byte, 16).ptr;
    bytes.append(parsed.substr(0, at)).push_back(static_cast<char>(byte));
    parsed.remove_prefix(static_cast<std::size_t>(end - parsed.data()));
  }
  return bytes.append(parsed);
}

}  // namespace graft
