// What one call works on: an ONNX model or a host in Python, with the job that suits it.
#pragma once

#include <graft/onnx.hpp>

#include "python/rules.hpp"

namespace graft::python {

class ForeignHost;

/// From a `graft._host.Source`. Only its constructor needs the GIL.
class Subject {
 public:
  explicit Subject(py::handle source);

  Job& job() { return foreign_ ? plain_job_ : onnx_job_; }
  Dialect dialect() const;
  /// Gives the job its packs and its target.
  void load_packs(const Rules& rules, std::vector<Diagnostic>& warnings);
  Host& open();
  /// Writes the result where it belongs. A model that has no output file is returned.
  std::optional<std::string> save();

 private:
  std::string path_;
  std::string_view bytes_;
  std::shared_ptr<py::object> owner_;
  std::optional<onnx::Model> model_;
  std::shared_ptr<ForeignHost> foreign_;
  onnx::Job onnx_job_;
  Job plain_job_;
};

}  // namespace graft::python
