// What surrounds every call from Python into the library.
#pragma once

#include <pybind11/pybind11.h>

#include <atomic>
#include <csignal>
#include <cstdint>
#include <memory>
#include <optional>

#include <graft/host.hpp>

namespace graft::python {

namespace py = pybind11;

/// A reference that may be copied and dropped without the GIL.
std::shared_ptr<py::object> share(py::object object);
/// Bytes that are not UTF-8 become surrogates, as in file names.
py::str to_str(std::string_view text);

/// One call, on this thread. It is made and destroyed with the GIL held.
class Call {
 public:
  Call();
  Call(const Call&) = delete;
  Call& operator=(const Call&) = delete;
  ~Call();

  /// The innermost one.
  static Call& current();

  /// Runs `work` without the GIL. What it throws becomes a Python exception.
  template <class Work>
  auto run(Work work) {
    try {
      const py::gil_scoped_release released;
      return work();
    } catch (...) {
      translate();
    }
  }

  /// Ctrl-C sets it. Null where Python would not raise KeyboardInterrupt.
  const std::atomic<bool>* cancel() const;

  /// The host that rules now run on, and a number that no other call has.
  const Host* host = nullptr;
  const std::uint64_t serial;
  /// What an extern function last raised.
  std::optional<py::error_already_set> raised;

 private:
  [[noreturn]] void translate();

  Call* outer_;
  bool is_interruptible_ = false, has_handler_ = false;
};

}  // namespace graft::python
