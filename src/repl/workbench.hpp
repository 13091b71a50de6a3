// The open model, and its earlier states.
#pragma once

#include <deque>
#include <filesystem>
#include <functional>
#include <optional>
#include <string>

#include <graft/onnx.hpp>
#include <graft/provenance.hpp>

namespace graft::repl {

class Workbench {
 public:
  /// Where `:step` goes on.
  struct Cursor {
    std::size_t pack = 0, stage = 0;
  };

  explicit Workbench(const std::filesystem::path& path);
  Workbench(const Workbench&) = delete;  // the recorder points at the model
  Workbench& operator=(const Workbench&) = delete;

  /// One step of undo, unless `edit` gives false for having changed nothing. If it throws, the
  /// model is put back.
  void change(std::string label, const std::function<bool()>& edit);
  /// Gives the label of what it undid. Throws Error if there is nothing.
  std::string undo();

  const std::filesystem::path& path() const { return path_; }
  onnx::Model& model() { return now_.model; }
  ProvenanceRecorder& recorder() { return now_.recorder; }
  Cursor& cursor() { return now_.cursor; }
  onnx::Model& as_opened() { return opened_; }
  /// Null if there was no change.
  onnx::Model* before_last_change() { return earlier_.empty() ? nullptr : &earlier_.back().model; }

 private:
  struct State {
    onnx::Model model;
    ProvenanceRecorder recorder{model};
    Cursor cursor;
    std::string next_change;
  };

  std::filesystem::path path_;
  State now_;
  onnx::Model opened_;
  std::deque<State> earlier_;
  std::size_t kept_values_ = 0;
  bool has_forgotten_ = false;
};

}  // namespace graft::repl
