#include <algorithm>

#include "base/text.hpp"
#include "cli/command.hpp"
#include "cli/terminal.hpp"
#include "editor/format.hpp"
#include "onnx/io/output_file.hpp"
#include "sema/sources.hpp"

namespace graft::cli {
namespace {

namespace fs = std::filesystem;

std::vector<fs::path> rule_files(const fs::path& path) {
  if (!fs::is_directory(path)) return {path};
  std::vector<fs::path> files;
  for (fs::recursive_directory_iterator entry(path); entry != end(entry); ++entry) {
    if (entry->path().filename().native().starts_with('.')) {
      entry.disable_recursion_pending();
    } else if (entry->path().extension() == ".rule" && entry->is_regular_file()) {
      files.push_back(entry->path());
    }
  }
  std::sort(files.begin(), files.end());
  return files;
}

// The file is replaced in one step, so that a full disk cannot cut it short.
void replace(const fs::path& path, std::string_view text) {
  onnx::check_writable(path);
  onnx::writing(path, [&] {
    const fs::path file = onnx::follow_links(path);
    struct stat status {};
    if (stat(file.c_str(), &status) != 0) onnx::throw_system_error();
    onnx::Encoder bytes;
    bytes.append(text);
    onnx::StagedFile staged(onnx::folder_of(file), bytes, {}, &status);
    staged.sync();
    staged.publish(file);
  });
}

class Fmt final : public Command {
 public:
  Parameters parameters() override {
    return {{.names = "PATH",
             .target = &paths_,
             .help = "A rule file, a folder to search for them, or - for standard input",
             .required = true},
            {"--check", &checks_,
             "Change nothing; list the files that would change, and exit 1 if any"}};
  }

  Exit run() override {
    bool is_fine = true;
    for (const std::string& path : paths_) {
      for (const fs::path& file : rule_files(path)) {
        try {
          is_fine &= format(file);
        } catch (const Error& error) {
          report(error.diagnostics());
          is_fine = false;
        }
      }
    }
    return is_fine ? Exit::done : Exit::fault;
  }

 private:
  bool format(const fs::path& path) const {
    const bool is_piped = onnx::is_standard_stream(path);
    const SourceFile file = sema::read_file(is_piped ? "/dev/stdin" : path);
    const std::string text = editor::formatted(file);
    if (checks_) {
      if (text != file.text) print_result(printable(path.string()) + '\n');
      return text == file.text;
    }
    if (is_piped || onnx::is_stream(path)) {
      print_result(text);
    } else if (text != file.text) {
      replace(path, text);
    }
    return true;
  }

  std::vector<std::string> paths_;
  bool checks_ = false;
};

}  // namespace

std::unique_ptr<Command> fmt_command() { return std::make_unique<Fmt>(); }

}  // namespace graft::cli
