// Reading lines from a terminal, with history and completion.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <string_view>

#include "repl/completion.hpp"

struct editline;
struct history;

namespace graft::repl {

class LineEditor {
 public:
  explicit LineEditor(std::function<Completions(std::string_view)> complete);
  LineEditor(const LineEditor&) = delete;
  LineEditor& operator=(const LineEditor&) = delete;
  ~LineEditor();

  /// Nothing at the end of input, or after a signal.
  std::optional<std::string> read(std::string prompt);
  void remember(const std::string& entry);

 private:
  static LineEditor& owner_of(editline* editor);
  unsigned char complete_word();

  std::function<Completions(std::string_view)> complete_;
  std::string prompt_, history_file_;
  editline* editor_ = nullptr;
  struct history* history_ = nullptr;
};

}  // namespace graft::repl
