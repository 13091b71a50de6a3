#include "python/subject.hpp"

#include "python/foreign_host.hpp"

namespace graft::python {

Subject::Subject(py::handle source) : path_(source.attr("path").cast<std::string>()) {
  if (py::object data = source.attr("data"); !data.is_none()) {
    bytes_ = py::reinterpret_borrow<py::bytes>(data);
    owner_ = share(std::move(data));
  }
  const py::object host = source.attr("host");
  if (host.is_none()) return;
  foreign_ = std::make_shared<ForeignHost>(host.attr("dialect"), host);
  plain_job_.options.may_touch = [this](NodeId node) { return foreign_->may_touch(node); };
}

Dialect Subject::dialect() const { return foreign_ ? foreign_->dialect() : onnx::dialect(); }

void Subject::load_packs(const Rules& rules, std::vector<Diagnostic>& warnings) {
  if (!foreign_) {
    onnx_job_.check_outputs(path_);
    onnx_job_.load_target(rules.options());
  }
  job().packs = rules.load(warnings, job().legalizers);
  if (foreign_) {
    for (const Pack& pack : job().packs) foreign_->expect(pack);
  }
  // A check of values takes the operators' declarations from a pack.
  if (job().packs.empty()) job().packs = {Pack::compile(rules.dialect, {"no rules", ""})};
}

Host& Subject::open() {
  if (!foreign_)
    model_.emplace(owner_ ? onnx::Model::parse(bytes_, owner_) : onnx::Model::load(path_));
  return model_ ? static_cast<Host&>(*model_) : *foreign_;
}

std::optional<std::string> Subject::save() {
  if (model_) {
    std::string bytes = onnx_job_.save(*model_);
    return onnx_job_.output ? std::nullopt : std::optional(std::move(bytes));
  }
  const py::gil_scoped_acquire held;
  foreign_->write_back();
  return std::nullopt;
}

}  // namespace graft::python
