// Compiled rules.
#pragma once

#include <concepts>
#include <filesystem>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include <graft/diagnostic.hpp>
#include <graft/graph.hpp>

namespace graft {

class Host;
struct Program;
struct Library;

struct SourceFile {
  std::string name;  ///< As reports show it.
  std::string text;
};

/// The operators that rules for one host see without an import, and the packs built in beside them.
class Dialect {
 public:
  /// From a text of `op` declarations. Throws Error.
  explicit Dialect(const SourceFile& declarations);
  /// The same, where a `define` can compute with the operators of `lender`, as in `onnx.Add(a, b)`.
  Dialect(const SourceFile& declarations, const Dialect& lender);
  explicit Dialect(std::shared_ptr<const Library> library) : library_(std::move(library)) {}
  const Library& library() const { return *library_; }

 private:
  std::shared_ptr<const Library> library_;
};

/// What an `extern fn` takes and returns. A constant arrives as a Tensor.
struct Argument : std::variant<std::monostate, bool, std::int64_t, double, std::string, DType, Dim,
                               Tensor, ValueId, std::vector<Argument>> {
  using variant::variant;
};

/// Made from a callable that takes the arguments, or the host that is being rewritten and then the
/// arguments. It must not edit the host.
class ExternFunction {
 public:
  using Arguments = std::span<const Argument>;

  ExternFunction() = default;
  template <std::invocable<Host&, Arguments> Callable>
  ExternFunction(Callable callable) : call_(std::move(callable)) {}
  template <std::invocable<Arguments> Callable>
  ExternFunction(Callable callable)
      : call_(
            [plain = std::move(callable)](Host& /*host*/, Arguments arguments) mutable -> Argument {
              return plain(arguments);
            }) {}

  Argument operator()(Host& host, Arguments arguments) const { return call_(host, arguments); }

 private:
  std::function<Argument(Host&, Arguments)> call_;
};

struct PackOptions {
  /// Where dotted names are looked up, after the importing file's folder.
  std::vector<std::filesystem::path> search_path;
  /// Asked first for each imported name; no files means that it does not know the name.
  std::function<std::vector<SourceFile>(std::string_view name)> resolver;
  /// Values for `param`s, as rule-language text. Names that the pack lacks are ignored.
  std::map<std::string, std::string, std::less<>> params;
  std::map<std::string, ExternFunction, std::less<>> externs;
  /// For checking a pack without the program that supplies its `extern fn`s.
  bool allow_missing_externs = false;
};

/// Immutable, cheap to copy, and safe to use from many threads at once.
class Pack {
 public:
  /// From a file, a folder or a dotted name. Throws Error with every independent error.
  static Pack load(const Dialect& dialect, std::string_view path_or_name,
                   const PackOptions& options = {});
  static Pack compile(const Dialect& dialect, const SourceFile& source,
                      const PackOptions& options = {});

  const std::string& name() const;
  const std::vector<Diagnostic>& warnings() const;
  std::vector<std::string> rule_names() const;
  std::vector<std::string> param_names() const;

  const Dialect& dialect() const;
  const Program& program() const;
  /// Null if none was supplied.
  const ExternFunction* extern_function(std::string_view name) const;

  struct State;
  explicit Pack(std::shared_ptr<const State> state) : state_(std::move(state)) {}

 private:
  std::shared_ptr<const State> state_;
};

}  // namespace graft
