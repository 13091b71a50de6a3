#include "lsp/positions.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>
#include <charconv>
#include <filesystem>

#include "base/text.hpp"

namespace graft::lsp {
namespace {

constexpr std::string_view file_scheme = "file://";

// The UTF-16 code units of the character that starts with this byte; 0 if it continues one.
std::uint32_t units_of(unsigned char byte) {
  return (byte & 0xc0) == 0x80 ? 0 : byte >= 0xf0 ? 2 : 1;
}

}  // namespace

Lines::Lines(std::string text) : text_(std::move(text)) {
  if (const std::size_t size = byte_order_mark_size(text_); size > 0) {
    text_.erase(0, size);
    mark_ = 1;
  }
  for (std::uint32_t at = 0; at < text_.size(); ++at) {
    if (text_[at] == '\n' || (text_[at] == '\r' && text_[at + 1] != '\n'))
      starts_.push_back(at + 1);
  }
}

Position Lines::position(std::uint32_t offset) const {
  const auto start = std::upper_bound(starts_.begin(), starts_.end(), offset) - 1;
  Position place{static_cast<std::uint32_t>(start - starts_.begin()), *start == 0 ? mark_ : 0};
  for (const char byte : std::string_view(text_).substr(*start, offset - *start))
    place.character += units_of(byte);
  return place;
}

std::uint32_t Lines::advance(std::uint32_t line, std::uint32_t count, bool in_utf16) const {
  if (line >= starts_.size()) return static_cast<std::uint32_t>(text_.size());
  std::uint32_t at = starts_[line];
  for (std::uint32_t passed = 0; at < text_.size() && text_[at] != '\n' && text_[at] != '\r';
       ++at) {
    const std::uint32_t units = units_of(text_[at]);
    if (units > 0 && passed >= count) break;
    passed += in_utf16 ? units : std::min(units, 1U);
  }
  return at;
}

std::uint32_t Lines::offset(Position place) const {
  return advance(place.line,
                 place.character - (place.line == 0 ? std::min(mark_, place.character) : 0), true);
}

std::uint32_t Lines::offset(std::uint32_t line, std::uint32_t column) const {
  return advance(line - 1, column - 1, false);
}

std::string path_of(std::string_view uri) {
  if (!uri.starts_with(file_scheme)) return std::string(uri);
  std::string path;
  for (std::size_t at = uri.find('/', file_scheme.size()); at < uri.size(); ++at) {
    unsigned char byte = uri[at];
    if (byte == '%' && at + 2 < uri.size()) {
      std::from_chars(uri.data() + at + 1, uri.data() + at + 3, byte, 16);
      at += 2;
    }
    path += static_cast<char>(byte);
  }
  std::error_code fault;
  const std::filesystem::path canonical = std::filesystem::weakly_canonical(path, fault);
  return fault ? path : canonical.string();
}

std::string uri_of(std::string_view path) {
  std::string uri(file_scheme);
  for (const char c : path) {
    const auto byte = static_cast<unsigned char>(c);
    const bool is_plain = std::isalnum(byte) != 0 || std::string_view("/-._~").find(c) != path.npos;
    uri += is_plain ? std::string(1, c) : fmt::format("%{:02X}", byte);
  }
  return uri;
}

}  // namespace graft::lsp
