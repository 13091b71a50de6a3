#include "repl/line_editor.hpp"

#include <histedit.h>
#include <langinfo.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>
#include <clocale>
#include <cstdlib>
#include <new>

#include <fmt/format.h>

namespace graft::repl {
namespace {

constexpr int remembered_entries = 1000;

std::string history_file() {
  if (const char* chosen = std::getenv("GRAFT_HISTORY")) return chosen;
  const char* home = std::getenv("HOME");
  return home != nullptr ? std::string(home) + "/.graft_history" : "";
}

std::string_view common_start(const std::vector<std::string>& sorted) {
  const std::string &first = sorted.front(), &last = sorted.back();
  auto end = std::mismatch(first.begin(), first.end(), last.begin(), last.end()).first;
  while (end != first.begin() && end != first.end() && (*end & 0xc0) == 0x80) --end;
  return {first.begin(), end};
}

// Of names like paths, it shows only the next part.
std::string listing(std::vector<std::string> words, std::size_t common) {
  constexpr std::size_t most = 60, usual_width = 80;
  const std::size_t start = words.front().substr(0, common).rfind('/') + 1;
  for (std::string& word : words) {
    word = word.substr(start, std::min(word.find('/', start), word.size()) + 1 - start);
  }
  words.erase(std::unique(words.begin(), words.end()), words.end());
  const std::size_t shown = std::min(words.size(), most);
  std::size_t width = 0;
  for (std::size_t i = 0; i < shown; ++i) width = std::max(width, words[i].size() + 2);
  winsize window{};
  ioctl(STDIN_FILENO, TIOCGWINSZ, &window);
  const std::size_t columns =
      std::max<std::size_t>((window.ws_col > 0 ? window.ws_col : usual_width) / width, 1);
  std::string text;
  for (std::size_t i = 0; i < shown; ++i) {
    text += fmt::format("{}{:{}}", i % columns == 0 ? "\n" : "", words[i], width - 1);
    if ((i + 1) % columns != 0) text += ' ';
  }
  if (shown < words.size()) text += fmt::format("\n… and {} more", words.size() - shown);
  return text + '\n';
}

}  // namespace

LineEditor::LineEditor(std::function<Completions(std::string_view)> complete)
    : complete_(std::move(complete)), history_file_(history_file()) {
  // Rules are UTF-8, and in the plain locale libedit drops whatever is not ASCII.
  std::setlocale(LC_CTYPE, "");
  if (std::string_view(nl_langinfo(CODESET)) != "UTF-8") std::setlocale(LC_CTYPE, "C.UTF-8");
  // Prompts stay on the terminal when results are redirected.
  editor_ = el_init("graft", stdin, isatty(STDOUT_FILENO) != 0 ? stdout : stderr, stderr);
  history_ = history_init();
  if (editor_ == nullptr || history_ == nullptr) throw std::bad_alloc();
  HistEvent event;
  history(history_, &event, H_SETSIZE, remembered_entries);
  history(history_, &event, H_SETUNIQUE, 1);
  if (!history_file_.empty()) history(history_, &event, H_LOAD, history_file_.c_str());

  el_set(editor_, EL_CLIENTDATA, this);
  el_set(editor_, EL_EDITOR, "emacs");
  el_set(editor_, EL_SIGNAL, 1);
  el_set(editor_, EL_HIST, history, history_);
  el_set(
      editor_, EL_PROMPT, +[](EditLine* editor) { return owner_of(editor).prompt_.data(); });
  // The narrow form of this call leaks copies of its strings.
  el_wset(
      editor_, EL_ADDFN, L"complete", L"Complete the word",
      +[](EditLine* editor, wint_t /*key*/) { return owner_of(editor).complete_word(); });
  el_set(editor_, EL_BIND, "^I", "complete", nullptr);
  el_set(editor_, EL_BIND, "^R", "em-inc-search-prev", nullptr);
  el_set(editor_, EL_BIND, "^W", "ed-delete-prev-word", nullptr);
  el_set(editor_, EL_BIND, "\\e[3~", "ed-delete-next-char", nullptr);
  el_source(editor_, nullptr);
}

LineEditor::~LineEditor() {
  el_end(editor_);
  history_end(history_);
}

LineEditor& LineEditor::owner_of(editline* editor) {
  void* owner = nullptr;
  el_get(editor, EL_CLIENTDATA, &owner);
  return *static_cast<LineEditor*>(owner);
}

std::optional<std::string> LineEditor::read(std::string prompt) {
  prompt_ = std::move(prompt);
  int count = 0;
  const char* line = el_gets(editor_, &count);
  if (line == nullptr || count <= 0) return std::nullopt;
  std::string text = line;
  if (text.ends_with('\n')) text.pop_back();
  return text;
}

void LineEditor::remember(const std::string& entry) {
  HistEvent event;
  history(history_, &event, H_ENTER, entry.c_str());
  if (!history_file_.empty()) history(history_, &event, H_SAVE, history_file_.c_str());
}

unsigned char LineEditor::complete_word() {
  const LineInfo* info = el_line(editor_);
  const std::string line(info->buffer, info->cursor);
  // So that indented text can be pasted.
  if (line.find_first_not_of(' ') == line.npos) {
    el_insertstr(editor_, "  ");
    return CC_REFRESH;
  }
  try {
    const Completions found = complete_(line);
    if (found.words.empty()) return CC_ERROR;
    const std::string_view common = common_start(found.words);
    if (common.size() > found.typed) {
      el_insertstr(editor_, std::string(common.substr(found.typed)).c_str());
    } else if (found.words.size() > 1) {
      std::fflush(stdout);
      std::fputs(listing(found.words, common.size()).c_str(), stderr);
      return CC_REDISPLAY;
    }
    return CC_REFRESH;
  } catch (const std::exception&) {
    return CC_ERROR;  // it must not pass through libedit
  }
}

}  // namespace graft::repl
