// The compiler's entry points beyond Pack and Dialect. All of them throw Error.
#pragma once

#include <cstddef>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include <graft/pack.hpp>

#include "program/library.hpp"

namespace graft {

/// The image of a Library's prelude, from files of `op`s, `define`s and their helper `fn`s.
/// They can `use` the functions of the library's `packs`.
std::vector<std::byte> compile_prelude(std::span<const SourceFile> files,
                                       std::span<const BuiltinFile> packs = {});

/// The pack in which the test's stubs stand in for their extern functions.
Pack with_stubs(const Pack& pack, const Test& test);

/// For RunOptions::target: a target of this name that allows everything.
Pack open_target(const Dialect& dialect, std::string_view name);

/// The image of the pack `name` ("std.cleanup") among `library.files`. It ignores `library.images`.
std::vector<std::byte> compile_builtin(const Library& library, std::string_view name);

/// The name of every pack among `files`, sorted: each file, and each folder below "std".
std::vector<std::string> builtin_pack_names(std::span<const BuiltinFile> files);

/// One stage with one rule that has no rewrites. `text` is what follows `match` in a rule, with or
/// without that word. It sees the definitions of `packs` (paths or dotted names) and `definitions`.
Pack compile_query(const Dialect& dialect, std::string_view text,
                   std::span<const std::string> packs = {}, const PackOptions& options = {},
                   std::span<const SourceFile> definitions = {});

/// As Pack::compile, for a text that sees the definitions of `packs` as if it used them.
Pack compile_beside(const Dialect& dialect, const SourceFile& source,
                    std::span<const std::string> packs, const PackOptions& options = {});

/// A pack whose last Function takes no arguments and returns the expression `text`.
Pack compile_expression(const Dialect& dialect, std::string_view text,
                        std::span<const std::string> packs = {}, const PackOptions& options = {},
                        std::span<const SourceFile> definitions = {});

}  // namespace graft
