// The IR of a small expression compiler. It knows nothing of graft.
#pragma once

#include <list>
#include <string>
#include <string_view>
#include <vector>

namespace calc {

struct Expr {
  enum class Kind { variable, number, operation };
  Kind kind = Kind::operation;
  std::string name;  // of the variable or the operation
  double number = 0;
  std::vector<Expr*> operands;
};

struct Function {
  Function() = default;
  Function(const Function&) = delete;
  Function(Function&&) = default;

  std::list<Expr> expressions;  // in any order
  Expr* result = nullptr;
};

/// From `+ - * / ^`, brackets, numbers and variables. Throws std::invalid_argument.
Function parse(std::string_view text);

/// Three-address code.
std::string emit(const Function& function);

}  // namespace calc
