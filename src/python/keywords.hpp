// The options of a job as keyword arguments.
#pragma once

#include <span>
#include <string>
#include <string_view>

#include <graft/job.hpp>

#include "python/call.hpp"

namespace graft::python {

/// Stores each keyword that is not None. Throws TypeError or ValueError.
void set_keywords(std::span<const Option> table, const py::dict& keywords);

/// The message of a UsageError, with the option that starts it spelled as Python's keyword.
std::string with_keyword(std::string_view message);

}  // namespace graft::python
