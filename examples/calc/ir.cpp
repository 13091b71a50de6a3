#include "ir.hpp"

#include <cctype>
#include <charconv>
#include <map>
#include <stdexcept>

namespace calc {
namespace {

// Parsing and emitting recurse, so this also bounds the stack.
constexpr std::size_t longest_text = 2000;

class Parser {
 public:
  explicit Parser(std::string_view text) : rest_(text) {}

  Function parse() {
    function_.result = sum();
    if (next() != '\0') fail("an operator");
    return std::move(function_);
  }

 private:
  [[noreturn]] static void fail(const std::string& wanted) {
    throw std::invalid_argument("expected " + wanted);
  }

  unsigned char next() {
    while (!rest_.empty() && std::isspace(static_cast<unsigned char>(rest_[0])) != 0) {
      rest_.remove_prefix(1);
    }
    return rest_.empty() ? '\0' : rest_[0];
  }

  char take() {
    const char token = rest_[0];
    rest_.remove_prefix(1);
    return token;
  }

  bool take(unsigned char token) {
    if (next() != token) return false;
    take();
    return true;
  }

  Expr* add(Expr expr) { return &function_.expressions.emplace_back(std::move(expr)); }

  Expr* sum() {
    Expr* left = product();
    while (next() == '+' || next() == '-') {
      const char* name = take() == '+' ? "Add" : "Sub";
      left = add({.name = name, .operands = {left, product()}});
    }
    return left;
  }

  Expr* product() {
    Expr* left = power();
    while (next() == '*' || next() == '/') {
      const char* name = take() == '*' ? "Mul" : "Div";
      left = add({.name = name, .operands = {left, power()}});
    }
    return left;
  }

  Expr* power() {
    if (take('-')) return add({.name = "Neg", .operands = {power()}});
    Expr* base = primary();
    return take('^') ? add({.name = "Pow", .operands = {base, power()}}) : base;
  }

  Expr* primary() {
    if (take('(')) {
      Expr* inner = sum();
      if (!take(')')) fail("')'");
      return inner;
    }
    if (std::isalpha(next()) != 0) return variable();
    double number = 0;
    const auto [end, error] = std::from_chars(rest_.data(), rest_.data() + rest_.size(), number);
    if (error != std::errc()) fail("a number, a variable or '('");
    rest_.remove_prefix(end - rest_.data());
    return add({.kind = Expr::Kind::number, .number = number});
  }

  Expr* variable() {
    std::string name;
    while (!rest_.empty() && std::isalpha(static_cast<unsigned char>(rest_[0])) != 0) {
      name += take();
    }
    Expr*& known = variables_[name];
    if (known == nullptr) known = add({.kind = Expr::Kind::variable, .name = name});
    return known;
  }

  std::string_view rest_;
  Function function_;
  std::map<std::string, Expr*> variables_;
};

class Emitter {
 public:
  std::string emit(const Function& function) {
    const std::string result = operand(*function.result);
    return code_ + "return " + result + "\n";
  }

 private:
  std::string operand(const Expr& expr) {
    if (expr.kind == Expr::Kind::variable) return expr.name;
    if (expr.kind == Expr::Kind::number) {
      char digits[32];
      return {digits, std::to_chars(digits, digits + sizeof(digits), expr.number).ptr};
    }
    if (const auto known = registers_.find(&expr); known != registers_.end()) return known->second;
    std::string instruction = expr.name;
    for (const Expr* each : expr.operands) instruction += " " + operand(*each);
    std::string target = "t" + std::to_string(registers_.size());
    code_ += target + " = " + instruction + "\n";
    registers_[&expr] = target;
    return target;
  }

  std::string code_;
  std::map<const Expr*, std::string> registers_;
};

}  // namespace

Function parse(std::string_view text) {
  if (text.size() > longest_text) throw std::invalid_argument("the expression is too long");
  return Parser(text).parse();
}

std::string emit(const Function& function) { return Emitter().emit(function); }

}  // namespace calc
