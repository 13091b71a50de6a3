// Python callables as `extern fn`s.
#pragma once

#include <graft/pack.hpp>

#include "python/call.hpp"

namespace graft::python {

/// The classes of the arguments that Python has no type for.
void define_arguments(py::module_& module);
/// Throws the Python exception that says why rules cannot take it.
Argument to_argument(py::handle object);
ExternFunction extern_function(py::object callable);

}  // namespace graft::python
