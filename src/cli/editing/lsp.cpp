#include "cli/checking/dialect.hpp"
#include "cli/command.hpp"
#include "lsp/server.hpp"

namespace graft::cli {
namespace {

class Lsp final : public Command {
 public:
  Parameters parameters() override {
    Parameters parameters{{"-I,--include", &packs_.folders,
                           "Look for dotted names here, and then in GRAFT_PATH", "FOLDER"},
                          {"--stdio", &uses_stdio_, "Has no effect; some editors pass it"}};
    dialect_.add_option(parameters);
    return parameters;
  }

  Exit run() override {
    // The server tells a user's files from the built-in ones by their absolute paths.
    if (dialect_.file)
      dialect_.file = std::filesystem::weakly_canonical(std::filesystem::absolute(*dialect_.file));
    return lsp::serve(dialect_.load(), packs_.options(), dialect_.hosts()) ? Exit::done
                                                                           : Exit::fault;
  }

 private:
  PackSelection packs_;
  DialectArgument dialect_;
  bool uses_stdio_ = false;
};

}  // namespace

std::unique_ptr<Command> lsp_command() { return std::make_unique<Lsp>(); }

}  // namespace graft::cli
