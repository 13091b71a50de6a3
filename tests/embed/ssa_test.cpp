// Where the engine puts a replacement among blocks and effects, and why it refuses one.
#include <doctest/doctest.h>

#include <ostream>
#include <stdexcept>

#include <graft/rewrite.hpp>

#include "ssa_support.hpp"

namespace graft::ssa_tests {
namespace {

const std::string head = "function %p:ptr %q:ptr %a:i32 %b:i32 %c:bool\nentry:\n";

// The body afterwards, in one line.
std::string rewritten(const std::string& rules, const std::string& body) {
  Program program(head + body);
  const std::string before = behaviour(program.function);
  apply(Pack::compile(dialect(), {"test.rule", rules}), program);
  ssa::verify(program.function);
  CHECK(behaviour(program.function) == before);
  std::string text = ssa::print(program.function).substr(head.size() + 2);
  for (std::size_t at = 0; (at = text.find('\n')) != std::string::npos;) {
    text.replace(at, text.find_first_not_of("\n ", at) - at, "; ");
  }
  return text.substr(0, text.size() - 2);
}

std::string refusal(const std::string& rule, const std::string& body) {
  Program program(head + body);
  return why_not(Pack::compile(dialect(), {"test.rule", "rule r { " + rule + " }"}), "r", program);
}

const std::string forward = "match s @ Store(p, v), Load(p, type=i32) rewrite s, v";

TEST_CASE("a rewrite does not reach across a write") {
  CHECK(refusal(forward, "Store %p %a\n %w:i32 = Call f\n %x:i32 = Load %p\n Return %x") ==
        "`%w` writes between the reads and writes of the rewrite");
  CHECK(refusal("match Load(p, type=T) + x rewrite Load(p, type=T) - (0 - x)",
                "%x:i32 = Load %p\n Store %q %a\n %y:i32 = Add %x %a\n Return %y") ==
        "`Store_1 in entry` writes between the reads and writes of the rewrite");
}

TEST_CASE("a read between matters only to a rewrite that changes a write") {
  const std::string start = "Store %p %a\n %r:i32 = Load %q\n";
  CHECK(rewritten("rule r { " + forward + " }",
                  start + "%x:i32 = Load %p\n %y:i32 = Sub %x %r\n Return %y") ==
        "Store %p %a; %r:i32 = Load %q; %y:i32 = Sub %a %r; Return %y");
  CHECK(refusal("match Store(p, a), s @ Store(p, b) "
                "rewrite erase, s",
                start + "Store %p %b\n Return %r")
            .find("`%r` reads between the reads and writes of the rewrite") != std::string::npos);
}

TEST_CASE("roots that read or write match in the order written, and in one block") {
  CHECK(refusal(forward, "%x:i32 = Load %p\n Store %p %a\n Return %x") ==
        "`%x` runs before an earlier root, and roots that read or write match in the order "
        "written");
  CHECK(refusal(forward, "Store %p %a\n Jump next\n next:\n %x:i32 = Load %p\n Return %x") ==
        "`Store_0 in entry` reads or writes in another block than the rest of the rewrite");
}

TEST_CASE("a call inside a match is neither dropped nor repeated") {
  const std::string body = "%x:i32 = Call f %a\n %y:i32 = Mul %x 0:i32\n Return %y";
  CHECK(rewritten("enable dead_nodes rule r { match Call(_, **_) * 0 rewrite 0 }", body) ==
        "%x:i32 = Call f %a; Return 0:i32");
  CHECK(refusal("match Call(a, **call) * 0 rewrite Call(a, **call) & 0", body) ==
        "`%x` would stay and write, and so would the replacement: make it a root, and erase it");
}

TEST_CASE("rebuilt loads, stores and calls keep their effects") {
  const std::string rules = R"(
    enable dead_nodes, duplicates
    rule load  { match Load(Offset(p, 0), type=T)  rewrite Load(p, type=T) }
    rule store { match Store(p, v + 0)             rewrite Store(p, v) }
    rule call  { match Call(v + 0, **call)         rewrite Call(v, **call) }
    stage again { enable dead_nodes, duplicates })";
  CHECK(rewritten(rules,
                  "%x:i32 = Load %p\n %v:i32 = Add %a 0:i32\n Store %q %v\n"
                  "%o:ptr = Offset %p 0:i64\n %y:i32 = Load %o\n %w:i32 = Add %b 0:i32\n"
                  "%unused:i32 = Call f %w\n %z:i32 = Sub %x %y\n Return %z") ==
        "%x:i32 = Load %p; Store %q %a; %t11:i32 = Load %p; %t12:i32 = Call f %b; "
        "%z:i32 = Sub %x %t11; Return %z");
}

TEST_CASE("duplicates merges loads up to the next write, and others where one dominates") {
  CHECK(rewritten("enable duplicates",
                  "%x:i32 = Load %p\n %y:i32 = Load %p\n Store %q %y\n %z:i32 = Load %p\n"
                  "Return %z") == "%x:i32 = Load %p; Store %q %x; %z:i32 = Load %p; Return %z");
  CHECK(rewritten("enable duplicates",
                  "Branch %c left right\n last:\n %z:i32 = Add %b %a\n Return %z\n"
                  "right:\n %y:i32 = Add %a %b\n Return %y\n"
                  "left:\n %x:i32 = Add %a %b\n Store %p %x\n Jump last") ==
        "Branch %c left right; last:; Return %x; right:; %y:i32 = Add %a %b; Return %y; "
        "left:; %x:i32 = Add %a %b; Store %p %x; Jump last");
}

TEST_CASE("a rule with several roots needs a place that dominates their users") {
  const std::string rule = "match URem(a, b), q @ UDiv(a, b) rewrite a - q * b, q";
  CHECK(rewritten("rule r { " + rule + " }",
                  "%x:i32 = UDiv %a %b\n Store %p %x\n Jump next\n"
                  "next:\n %y:i32 = URem %a %b\n Return %y") ==
        "%x:i32 = UDiv %a %b; Store %p %x; Jump next; "
        "next:; %t6:i32 = Mul %x %b; %t7:i32 = Sub %a %t6; Return %t7");
  CHECK(refusal(rule,
                "Branch %c left right\n left:\n %x:i32 = UDiv %a %b\n Return %x\n"
                "right:\n %y:i32 = URem %a %b\n Return %y") ==
        "`%x` would not be computed yet on every path to `%y`");
}

const std::string diamond =
    "Branch %c left right\n left:\n %x:i32 = Xor %a %b\n Jump join\n"
    "right:\n %y:i32 = Xor %b %a\n Jump join\n"
    "join:\n %m:i32 = Phi %x left %y right\n %n:i32 = Phi %a left %b right\n"
    "%z:i32 = Sub %m %n\n Return %z";

TEST_CASE("what replaces a phi stands after the phis, and uses only what dominates them") {
  CHECK(rewritten("rule r { match Phi(a ^ b, a ^ b) rewrite a ^ b }", diamond) ==
        "Branch %c left right; left:; Jump join; right:; Jump join; join:; "
        "%n:i32 = Phi %a left %b right; %t10:i32 = Xor %a %b; %z:i32 = Sub %t10 %n; Return %z");
  CHECK(refusal("match Phi(x @ (_ ^ _), _) rewrite x", diamond)
            .starts_with("`%x` would not be computed yet on every path to `%m`"));
}

TEST_CASE("a rule neither builds a phi nor looks through one") {
  CHECK(refusal("match x - y rewrite Phi(x, y)", diamond).find("a rule cannot build a phi") !=
        std::string::npos);
  CHECK(refusal("match Phi(x, _) - _ rewrite x", diamond) ==
        "Phi `%m` is a phi, which matches only as the first root");
}

TEST_CASE("the example refuses text that is no valid function") {
  const auto rejects = [](const std::string& body, const char* message) {
    CHECK_THROWS_WITH_AS(ssa::parse(head + body), message, std::invalid_argument);
  };
  rejects("Return %x", "line 3: %x is not defined");
  rejects("%a:i32 = Load %p", "line 3: %a is defined twice");
  rejects("Return 4294967296:i32", "line 3: '4294967296:i32' is not a constant");
  rejects("%x:f32 = Load %p", "line 3: '%x:f32' must end in :bool, :i32, :i64 or :ptr");
  rejects("Halt", "line 3: 'Halt' is not an instruction");
  rejects("Store %p %a", "entry must end in Jump, Branch or Return");
  rejects("Jump away", "away labels no block");
  rejects("%x:i64 = Add %a %b\n Return %x", "Add in entry has the wrong operands or type");
  rejects("Return %a\n Return %b", "Return in entry is out of place");
  rejects("Jump next\n next:\n %x:i32 = Phi %a next\n Return %x",
          "Phi in next must take one value from each predecessor");
  rejects("Branch %c left right\n left:\n %x:i32 = Load %p\n Jump right\n right:\n Return %x",
          "%x does not dominate a use");
  rejects("Jump loop\n loop:\n %x:i32 = Add %x %a\n Jump loop", "%x does not dominate a use");
}

}  // namespace
}  // namespace graft::ssa_tests
