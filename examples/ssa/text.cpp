// The text form. A line is words with space between them: `%name` is a value, `7:i32` is a
// constant, and `#` starts a comment.
#include <algorithm>
#include <charconv>
#include <iterator>
#include <sstream>
#include <stdexcept>
#include <unordered_map>

#include "ir.hpp"

namespace ssa {
namespace {

class Parser {
 public:
  Function parse(std::string_view text) {
    if (text.starts_with("\xEF\xBB\xBF")) text.remove_prefix(3);
    std::string source(text);
    for (std::size_t i = 0; i < source.size(); ++i) {
      if (source[i] == '\r' && source[i + 1] != '\n') source[i] = '\n';
    }
    std::istringstream lines(source);
    for (std::string line; std::getline(lines, line); ++line_) {
      std::istringstream stream(line.substr(0, line.find('#')));
      const std::vector<std::string> words(std::istream_iterator<std::string>(stream), {});
      if (!words.empty()) read_line(words);
    }
    for (const Use& use : uses_) {
      line_ = use.line;
      if (!values_.contains(use.name)) fail(use.name + " is not defined");
      use.user->operands[use.position] = values_[use.name];
    }
    verify(function_);
    return std::move(function_);
  }

 private:
  // A value may be used above its definition, so names are looked up last.
  struct Use {
    Instruction* user;
    std::size_t position;
    std::string name;
    int line;
  };

  [[noreturn]] void fail(const std::string& why) const {
    throw std::invalid_argument("line " + std::to_string(line_) + ": " + why);
  }

  void read_line(std::span<const std::string> words) {
    if (words[0] == "function" && function_.blocks.empty()) {
      for (const std::string& word : words.subspan(1)) {
        define(word, function_.parameters.emplace_back(Instruction{Opcode::parameter}));
      }
    } else if (words.size() == 1 && words[0].ends_with(':')) {
      function_.blocks.push_back({words[0].substr(0, words[0].size() - 1), {}});
    } else if (function_.blocks.empty()) {
      fail("expected 'function' or the label of a block");
    } else {
      read_instruction(words, function_.blocks.back().code.emplace_back());
    }
  }

  void read_instruction(std::span<const std::string> words, Instruction& instruction) {
    if (words.size() > 2 && words[1] == "=") {
      define(words[0], instruction);
      words = words.subspan(2);
    }
    const auto* opcode = std::find(opcode_names.begin(), opcode_names.end(), words[0]);
    if (opcode == opcode_names.end()) fail("'" + words[0] + "' is not an instruction");
    instruction.opcode = static_cast<Opcode>(opcode - opcode_names.begin());
    for (const std::string& word : words.subspan(1)) {
      if (word.starts_with('%')) {
        uses_.push_back({&instruction, instruction.operands.size(), word, line_});
        instruction.operands.push_back(nullptr);
      } else if (word.find(':') != std::string::npos) {
        instruction.operands.push_back(constant(word));
      } else {
        instruction.words.push_back(word);
      }
    }
  }

  Type type_in(const std::string& word) const {
    const std::string name = word.substr(word.find(':') + 1);
    const auto* type = std::find(type_names.begin() + 1, type_names.end(), name);
    if (type == type_names.end()) fail("'" + word + "' must end in :bool, :i32, :i64 or :ptr");
    return static_cast<Type>(type - type_names.begin());
  }

  void define(const std::string& word, Instruction& instruction) {
    if (!word.starts_with('%')) fail("the name '" + word + "' must start with %");
    instruction.type = type_in(word);
    instruction.name = word.substr(0, word.find(':'));
    if (!values_.emplace(instruction.name, &instruction).second) {
      fail(instruction.name + " is defined twice");
    }
  }

  Instruction* constant(const std::string& word) {
    const Type type = type_in(word);
    std::int64_t number = 0;
    const auto [end, error] = std::from_chars(word.data(), word.data() + word.size(), number);
    const std::uint64_t bits = truncated(number, type);
    if (error != std::errc() || *end != ':' || type == Type::ptr ||
        sign_extended(bits, type) != number) {
      fail("'" + word + "' is not a constant");
    }
    return &function_.constants.emplace_back(Instruction{.type = type, .bits = bits});
  }

  Function function_;
  std::unordered_map<std::string, Instruction*> values_;
  std::vector<Use> uses_;
  int line_ = 1;
};

std::string typed(const std::string& text, Type type) {
  return text + ":" + std::string(type_names[static_cast<int>(type)]);
}

std::string spelled(const Instruction& operand) {
  if (operand.opcode != Opcode::constant) return operand.name;
  return typed(std::to_string(sign_extended(operand.bits, operand.type)), operand.type);
}

std::string line_of(const Instruction& instruction) {
  std::string line = "  ";
  if (instruction.type != Type::none) line += typed(instruction.name, instruction.type) + " = ";
  line += opcode_names[static_cast<int>(instruction.opcode)];
  std::span<const std::string> words = instruction.words;
  if (instruction.opcode == Opcode::call) {
    line += " " + words[0];
    words = {};
  }
  for (std::size_t i = 0; i < std::max(instruction.operands.size(), words.size()); ++i) {
    if (i < instruction.operands.size()) line += " " + spelled(*instruction.operands[i]);
    if (i < words.size()) line += " " + words[i];
  }
  return line + "\n";
}

}  // namespace

Function parse(std::string_view text) { return Parser().parse(text); }

std::string print(const Function& function) {
  std::string text = "function";
  for (const Instruction& parameter : function.parameters) {
    text += " " + typed(parameter.name, parameter.type);
  }
  text += "\n";
  for (const Block& block : function.blocks) {
    text += block.name + ":\n";
    for (const Instruction& instruction : block.code) text += line_of(instruction);
  }
  return text;
}

}  // namespace ssa
