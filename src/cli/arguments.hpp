// What a subcommand accepts. Only arguments.cpp sees the parsing library, which is slow to compile.
#pragma once

#include <cstdint>
#include <optional>
#include <stdexcept>
#include <string>
#include <variant>
#include <vector>

namespace graft::cli {

struct Parameter {
  /// "MODEL" for a positional one, or "-o,--output".
  const char* names;
  /// A bool is a flag. An option with a vector may be repeated.
  std::variant<bool*, std::string*, std::optional<std::string>*, std::optional<std::uint64_t>*,
               std::vector<std::string>*>
      target;
  const char* help;
  /// What the help calls an option's value.
  const char* value_name = "";
  bool required = false;
  /// Flags that are `exclusive` cannot be given together.
  bool exclusive = false;
};

using Parameters = std::vector<Parameter>;

/// The command line is wrong: exit status 2.
class UsageError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// Fills the targets from `argv`, which starts at the subcommand's name. False if it printed help
/// instead. Throws UsageError.
bool parse_arguments(const char* summary, const Parameters& parameters, int argc, char** argv);

/// Throws UsageError if `first`, which should be `what` precedes MODEL, is the model.
void require_model_last(const char* what, const std::string& first);

}  // namespace graft::cli
