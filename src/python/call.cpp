#include "python/call.hpp"

#include <utility>

#include <graft/job.hpp>

#include "python/keywords.hpp"

namespace graft::python {
namespace {

thread_local Call* innermost = nullptr;
std::atomic<std::uint64_t> calls = 0;

// Only the main thread uses these.
std::atomic<bool> interrupted = false;
struct sigaction pythons_action {};

// Python's own handler only notes the signal, which a run without the GIL would not see.
void on_interrupt(int number) {
  interrupted = true;
  pythons_action.sa_handler(number);
}

}  // namespace

std::shared_ptr<py::object> share(py::object object) {
  return {new py::object(std::move(object)), [](py::object* shared) {
            const py::gil_scoped_acquire held;
            delete shared;
          }};
}

py::str to_str(std::string_view text) {
  PyObject* decoded =
      PyUnicode_DecodeUTF8(text.data(), static_cast<Py_ssize_t>(text.size()), "surrogateescape");
  if (decoded == nullptr) throw py::error_already_set();
  return py::reinterpret_steal<py::str>(decoded);
}

Call::Call()
    : serial(++calls),
      outer_(innermost),
      is_interruptible_(
          py::module_::import("graft._host").attr("is_interruptible")().cast<bool>()) {
  innermost = this;
  struct sigaction action {};
  if (!is_interruptible_ || sigaction(SIGINT, nullptr, &action) != 0 ||
      action.sa_handler == on_interrupt) {
    return;
  }
  is_interruptible_ = (action.sa_flags & SA_SIGINFO) == 0 && action.sa_handler != SIG_DFL &&
                      action.sa_handler != SIG_IGN;
  if (!is_interruptible_) return;
  interrupted = false;
  pythons_action = action;
  action.sa_handler = on_interrupt;
  has_handler_ = sigaction(SIGINT, &action, nullptr) == 0;
}

Call::~Call() {
  innermost = outer_;
  struct sigaction action {};
  // An extern function may have set a handler of its own.
  if (has_handler_ && sigaction(SIGINT, nullptr, &action) == 0 &&
      action.sa_handler == on_interrupt) {
    sigaction(SIGINT, &pythons_action, nullptr);
  }
}

Call& Call::current() { return *innermost; }

const std::atomic<bool>* Call::cancel() const { return is_interruptible_ ? &interrupted : nullptr; }

void Call::translate() {
  if (PyErr_CheckSignals() != 0) throw py::error_already_set();
  if (raised && !raised->matches(PyExc_Exception)) throw *std::move(raised);
  if (is_interruptible_ && interrupted) {
    PyErr_SetNone(PyExc_KeyboardInterrupt);
    throw py::error_already_set();
  }
  try {
    throw;
  } catch (const UsageError& error) {
    PyErr_SetObject(PyExc_ValueError, to_str(with_keyword(error.what())).ptr());
  } catch (const Error& error) {
    const py::object make = py::module_::import("graft._reports").attr("error_from");
    const py::object made = make(to_str(error.what()), to_json(error.diagnostics()));
    if (raised) {
      if (raised->trace()) PyException_SetTraceback(raised->value().ptr(), raised->trace().ptr());
      made.attr("__cause__") = raised->value();
    }
    PyErr_SetObject(py::type::handle_of(made).ptr(), made.ptr());
  }
  throw py::error_already_set();
}

}  // namespace graft::python
