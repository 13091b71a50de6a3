// The test runner, `verify` and the host kit.
#pragma once

#include "python/call.hpp"

namespace graft::python {

void define_checks(py::module_& module);

}  // namespace graft::python
