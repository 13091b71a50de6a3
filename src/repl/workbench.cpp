#include "repl/workbench.hpp"

namespace graft::repl {

Workbench::Workbench(const std::filesystem::path& path)
    : path_(path), now_{onnx::Model::load(path)}, opened_(now_.model) {}

void Workbench::change(std::string label, const std::function<bool()>& edit) {
  // Some hundreds of megabytes. Weights are shared, and do not count.
  constexpr std::size_t most_kept_values = 2'000'000;
  State before = now_;
  try {
    if (!edit()) return;
  } catch (...) {
    now_ = std::move(before);
    throw;
  }
  before.next_change = std::move(label);
  kept_values_ += before.model.graph().value_count();
  earlier_.push_back(std::move(before));
  while (earlier_.size() > 1 && kept_values_ > most_kept_values) {
    kept_values_ -= earlier_.front().model.graph().value_count();
    earlier_.pop_front();
    has_forgotten_ = true;
  }
}

std::string Workbench::undo() {
  if (earlier_.empty()) {
    throw Error(has_forgotten_ ? "older steps were dropped to save memory; :open starts again"
                               : "there is nothing to undo");
  }
  kept_values_ -= earlier_.back().model.graph().value_count();
  now_ = std::move(earlier_.back());
  earlier_.pop_back();
  return std::move(now_.next_change);
}

}  // namespace graft::repl
