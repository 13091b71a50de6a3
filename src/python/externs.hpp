// Python callables as `extern fn`s and as runtimes.
#pragma once

#include <graft/check.hpp>
#include <graft/pack.hpp>

#include "python/call.hpp"

namespace graft::python {

/// The classes of the arguments that Python has no type for.
void define_arguments(py::module_& module);
/// Throws the Python exception that says why rules cannot take it.
Argument to_argument(py::handle object);
ExternFunction extern_function(py::object callable);
/// From a dict of arrays.
Feed to_feed(py::handle arrays);
/// From a callable that takes a model's bytes and a dict of its inputs, and returns its outputs.
Runtime runtime_function(py::object callable);

}  // namespace graft::python
