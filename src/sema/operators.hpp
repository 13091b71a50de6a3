// `op` declarations.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <utility>
#include <vector>

#include "sema/compilation.hpp"

namespace graft::sema {

/// Two steps, since a declaration's expressions may call any operator, param or function.
class OperatorCompiler {
 public:
  explicit OperatorCompiler(Compilation& compilation) : compilation_(compilation) {}

  /// Those of all loaded packs.
  void declare();
  void compile_expressions();

 private:
  struct Declared {
    Module* module;
    std::uint32_t op;
    std::vector<Ref> versions;    // oldest first
    std::vector<Ref> parameters;  // the name of each
  };
  void declare(Module& module);
  void add_operator(Module& module, std::vector<Ref> versions);
  bool gather_parameters(Declared& declared);
  OperatorVersion version(const Declared& declared, Ref declaration);
  void compile_expressions(const Declared& declared, Ref declaration, OperatorVersion& version);

  Compilation& compilation_;
  std::vector<Declared> declared_;
  std::map<std::pair<std::string, std::string>, std::uint32_t> by_name_;  // by name and domain
};

}  // namespace graft::sema
