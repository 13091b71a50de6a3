// What the user types, before the compiler sees it.
#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace graft::repl {

std::string_view trimmed(std::string_view text);
/// Takes the first word, and the space after it, off `text`.
std::string_view take_word(std::string_view& text);

bool is_command(std::string_view line);
/// Nothing but space and comments.
bool is_blank(std::string_view entry);
/// A bracket is open, or it ends in an operator or a decorator.
bool is_unfinished(std::string_view entry);
/// "rule fuse_gelu", if the entry is a declaration.
std::optional<std::string> declared_in(std::string_view entry);

/// Whether what `declared_in` gave is a test.
inline bool is_test(std::string_view declared) { return declared.starts_with("test "); }

}  // namespace graft::repl
