// Random functions for the SSA example.
#include <algorithm>
#include <map>
#include <random>
#include <sstream>

#include <fmt/format.h>

#include "ssa_support.hpp"

namespace graft::ssa_tests {
namespace {

// Statements in prefix form. `Op:type` starts an instruction, whose type may be T: i32 or i64. A
// letter is one random value throughout a statement, k and l are constants, and `?` is any
// statement that touches memory. Most are what a rule looks for, or just not.
// clang-format off
constexpr std::string_view memory_statements[] = {
    "Load:T p", "Load:ptr p", "Store p a", "Store p q", "Call:T f a", "Call:T put p a",
};
constexpr std::string_view statements[] = {
    "Add:T a b", "Sub:T a b", "Mul:T a b", "UDiv:T a b", "URem:T a b", "Shl:T a b", "LShr:T a b",
    "And:T a b", "Or:T a b", "Xor:T a b", "Add:T k a", "Sub:T a k", "Mul:T k a", "UDiv:T a k",
    "URem:T a k", "And:T a k", "Or:T a k", "Xor:T a k", "UDiv:T k l", "URem:T k l", "Shl:T k l",
    "LShr:T k l", "Sub:T Add:T a b b", "Add:T Add:T a k l", "Mul:T Mul:T k a l",
    "And:T l And:T a k",
    "Add:T Mul:T a b Mul:T x a", "UDiv:T a b ? URem:T a b", "URem:T a b UDiv:T a b",
    "And:T a Or:T b a", "And:T Xor:T a -1:T Xor:T b -1:T", "Shl:T Shl:T a k l",
    "LShr:T LShr:T a k l", "LShr:T Shl:T a k k", "LShr:T Shl:T a k l", "Sub:T a b Sub:T b a",
    "And:T a b Or:T a b", "Convert:i32 Convert:i64 a", "Convert:i64 Convert:i32 a", "Convert:T c",
    "Convert:T k", "Cmp:bool a b", "Cmp:bool k l", "Cmp:bool a 0:T", "Cmp:bool Sub:T a b 0:T",
    "Xor:bool Cmp:bool a b 1:bool", "Xor:bool c 1:bool", "And:bool c d", "Or:bool c d",
    "Xor:bool c d", "Select:T c a b", "Select:T Xor:bool c 1:bool a b", "Select:T c 1:T 0:T",
    "Select:ptr c p q", "Select:bool c 1:bool 0:bool", "Offset:ptr p 4:i64", "Offset:ptr p 0:i64",
    "Offset:ptr p Convert:i64 a", "Offset:ptr Offset:ptr p 3:i64 -3:i64", "?", "? ?",
    "Store p a ? Load:T p", "Store p q ? Load:ptr p", "Store p a ? Store p b",
    "Load:T p ? Load:T p", "Load:T p ? Store p a", "Store p Load:T p", "Store p Xor:T a b",
    "Convert:i32 Load:i64 p",
    "Store p 7:i32 ? Store Offset:ptr p 4:i64 -2:i32", "Load:i32 p ? Load:i32 Offset:ptr p 4:i64",
    "Xor:T Load:T p Load:T p", "Add:T Load:T p Call:T f a", "Call:T f Xor:T a b",
};

// clang-format on

using Scope = std::map<std::string, std::vector<std::string>>;  // the values of each type

class Generator {
 public:
  explicit Generator(std::uint32_t seed) : random_(seed) {}

  std::string function(std::size_t least_instructions) {
    std::string text = "function %p:ptr %q:ptr %a:i32 %b:i32 %x:i64 %y:i64 %c:bool\n";
    for (bool is_last = false; !is_last;) {
      is_last = values_ >= least_instructions;
      text += part(is_last);
    }
    return text;
  }

 private:
  struct Block {
    std::vector<std::size_t> successors;
    std::uint32_t dominators = ~0U;
    Scope own, visible;
    std::vector<std::pair<std::string, std::string>> phis;  // names and types
    std::string code;
  };

  std::size_t below(std::size_t limit) { return random_() % limit; }
  template <class Items>
  auto any_of(const Items& items) {
    return std::data(items)[below(std::size(items))];
  }
  std::string label(std::size_t block) const { return fmt::format("b{}", first_label_ + block); }

  // Blocks that only their first can be entered by. The next part follows any that has no
  // successor.
  std::string part(bool is_last) {
    blocks_.assign(1 + below(6), {});
    connect();
    for (std::size_t i = 0; i < blocks_.size(); ++i) fill(i, is_last);
    std::vector<std::string> texts;
    for (std::size_t i = 0; i < blocks_.size(); ++i) {
      texts.push_back(label(i) + ":\n" + phis(i) + blocks_[i].code);
      if (i > 0) std::swap(texts.back(), texts[1 + below(i)]);
    }
    first_label_ += blocks_.size();
    std::string text;
    for (const std::string& block : texts) text += block;
    return text;
  }

  // Each block follows one with a lower number, so all that dominate it have lower numbers.
  void connect() {
    for (std::size_t i = 1; i < blocks_.size(); ++i) {
      const std::size_t parent = below(i);
      blocks_[blocks_[parent].successors.size() < 2 ? parent : i - 1].successors.push_back(i);
    }
    for (std::size_t i = 0; i + 1 < blocks_.size(); ++i) {
      while (blocks_[i].successors.size() < 2 && below(3) > 0) {
        blocks_[i].successors.push_back(1 + below(blocks_.size() - 1));
      }
    }
    blocks_[0].dominators = 1;
    for (std::size_t round = 0; round < blocks_.size(); ++round) {
      for (const Block& block : blocks_) {
        for (const std::size_t next : block.successors) {
          blocks_[next].dominators &= block.dominators | 1U << next;
        }
      }
    }
  }

  void fill(std::size_t index, bool is_last) {
    block_ = &blocks_[index];
    block_->visible = {
        {"ptr", {"%p", "%q"}}, {"i32", {"%a", "%b"}}, {"i64", {"%x", "%y"}}, {"bool", {"%c"}}};
    for (std::size_t i = 0; i < index; ++i) {
      if ((block_->dominators >> i & 1) == 0) continue;
      for (const auto& [type, names] : blocks_[i].own) {
        block_->visible[type].insert(block_->visible[type].end(), names.begin(), names.end());
      }
    }
    for (std::size_t count = index == 0 ? 0 : below(3); count > 0; --count) {
      const std::string type = any_of(std::array{"i32", "i64", "ptr"});
      block_->phis.emplace_back(define(type), type);
    }
    for (std::size_t count = below(8); count > 0; --count) statement(any_of(statements));

    const std::vector<std::size_t>& next = block_->successors;
    if (next.size() == 2) {
      const std::string condition = below(8) == 0 ? constant("bool") : value("bool");
      block_->code += fmt::format("Branch {} {} {}\n", condition, label(next[0]), label(next[1]));
    } else if (next.empty() && is_last) {
      block_->code += "Return " + value(any_of(std::array{"i32", "i64"})) + "\n";
    } else {
      block_->code += "Jump " + label(next.empty() ? blocks_.size() : next[0]) + "\n";
    }
  }

  std::string phis(std::size_t index) {
    std::string text;
    for (const auto& [name, type] : blocks_[index].phis) {
      text += fmt::format("{}:{} = Phi", name, type);
      for (std::size_t i = 0; i < blocks_.size(); ++i) {
        block_ = &blocks_[i];
        if (std::count(block_->successors.begin(), block_->successors.end(), index) == 0) continue;
        const bool is_loop = (block_->dominators >> index & 1) != 0;
        text += fmt::format(" {} {}", is_loop && below(2) == 0 ? name : value(type), label(i));
      }
      text += "\n";
    }
    return text;
  }

  std::string define(const std::string& type) {
    std::string name = fmt::format("%v{}", values_++);
    block_->own[type].push_back(name);
    block_->visible[type].push_back(name);
    return name;
  }

  // Half of the time it is the newest, so that values build on each other.
  std::string value(const std::string& type) {
    const std::vector<std::string>& names = block_->visible.at(type);
    return below(2) == 0 ? names.back() : any_of(names);
  }

  std::string constant(const std::string& type) {
    if (type == "bool") return fmt::format("{}:bool", below(2));
    const std::int64_t lowest = type == "i32" ? INT32_MIN : INT64_MIN;
    const std::int64_t numbers[] = {0,  1,  -1, 2,   3,  8,      20,
                                    31, 32, 63, 255, -7, lowest, -(lowest + 1)};
    return fmt::format("{}:{}", any_of(numbers), type);
  }

  struct Statement {
    std::istringstream words;
    std::string type;
    std::map<std::string, std::string> letters;
  };

  // Most results go to a call, since a wrong value that nothing uses would not show.
  void statement(std::string_view text) {
    Statement statement{
        std::istringstream(std::string(text)), any_of(std::array{"i32", "i64"}), {}};
    std::string results;
    while (!statement.words.eof()) results += " " + expression(statement);
    if (below(3) == 0 || results.find('%') == std::string::npos) return;
    block_->code += fmt::format("%v{}:i32 = Call show{}\n", values_++, results);
  }

  std::string expression(Statement& statement) {
    std::string word;
    statement.words >> word;
    if (word.ends_with(":T")) word.replace(word.size() - 1, 1, statement.type);
    if (word == "?") {
      if (below(2) == 0) this->statement(any_of(memory_statements));
      return "";
    }
    if (word[0] >= 'a') {
      const std::string type = word == "p" || word == "q"   ? "ptr"
                               : word == "c" || word == "d" ? "bool"
                                                            : statement.type;
      const bool is_constant = word == "k" || word == "l";
      return statement.letters.emplace(word, is_constant ? constant(type) : value(type))
          .first->second;
    }
    if (word[0] < 'A') return word;

    const std::string op = word.substr(0, word.find(':'));
    std::string line = op, extra;
    if (op == "Call") statement.words >> extra;
    if (op == "Cmp") extra = any_of(std::array{"eq", "ne", "slt", "sle", "ult", "ule"});
    const bool is_unary = op == "Load" || op == "Convert" || extra == "f";
    for (int count = op == "Select" ? 3 : is_unary ? 1 : 2; count > 0; --count) {
      line += " " + expression(statement);
    }
    const std::string type = op == "Store" ? "" : word.substr(op.size() + 1);
    std::string name = type.empty() ? "" : define(type);
    if (!type.empty()) block_->code += fmt::format("{}:{} = ", name, type);
    block_->code += line + " " + extra + "\n";
    return name;
  }

  std::mt19937 random_;
  std::vector<Block> blocks_;
  Block* block_ = nullptr;
  std::size_t values_ = 0, first_label_ = 0;
};

}  // namespace

std::string random_function(std::uint32_t seed, std::size_t least_instructions) {
  return Generator(seed).function(least_instructions);
}

}  // namespace graft::ssa_tests
