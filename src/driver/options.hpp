// Checks of the values that users give to options. All of them throw UsageError.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>

#include <graft/job.hpp>

namespace graft {

/// A whole number from 0 up.
std::uint64_t parse_count(std::string_view option, std::string_view text);

/// Each param that is set must be in one of the packs.
void require_params(const PackOptions& options, std::span<const Pack> packs);

/// `name` must be among `known`, the names that the packs have for this `kind` of thing.
void require_known(std::string_view option, std::string_view kind, std::string_view name,
                   std::span<const std::string> known);

/// ": did you mean 'x'?", or nothing.
std::string suggestion(std::string_view word, std::span<const std::string> known);

}  // namespace graft
