#include <doctest/doctest.h>

#include <ostream>
#include <string>

#include <graft/diagnostic.hpp>

#include "base/text.hpp"

namespace graft {
namespace {

Location place_of(const std::string& text, const std::string& part) {
  const std::size_t begin = text.find(part);
  return locate("a.rule", text, begin, begin + part.size());
}

// The report without its heading, place and first gutter line.
std::string underlined(const std::string& text, const std::string& part) {
  const std::string report = render(Diagnostic{.message = "m", .location = place_of(text, part)});
  return report.substr(report.find("|\n") + 2);
}

TEST_CASE("a report shows the range, the label and the chain") {
  const std::string norms = "# norms\npattern weights(s) = Softmax(s, axsi=-1)\n";
  const std::string attention = std::string(8, '\n') + "  match MatMul(weights(scores), v)\n";
  const Diagnostic diagnostic{
      .message = "Softmax has no attribute 'axsi'",
      .location = locate("norms.rule", norms, 40, 44),
      .label = "did you mean 'axis'?",
      .notes = {{"'weights' is being compiled since it was called from 'fuse_attention'",
                 locate("attention.rule", attention, 23, 38)}}};
  CHECK(render(diagnostic) == R"(error: Softmax has no attribute 'axsi'
 --> norms.rule:2:33
  |
2 | pattern weights(s) = Softmax(s, axsi=-1)
  |                                 ^^^^ did you mean 'axis'?
note: 'weights' is being compiled since it was called from 'fuse_attention'
 --> attention.rule:9:16
  |
9 |   match MatMul(weights(scores), v)
  |                ^^^^^^^^^^^^^^^
)");
  CHECK(render(diagnostic, true).starts_with("\x1b[1;31merror:\x1b[0m"));
  CHECK(Error(diagnostic).what() == render(diagnostic));
}

TEST_CASE("a report without a place is one line") {
  CHECK(std::string(Error("no\x1b[2J\nfile").what()) == "error: no\\x1b[2J\\nfile\n");
}

TEST_CASE("a range across lines is underlined on each") {
  CHECK(underlined("x = f(a,\n\n  b) + 1\n", "f(a,\n\n  b)") ==
        "1 | x = f(a,\n  |     ^^^^\n2 |\n3 |   b) + 1\n  |   ^^\n");
  CHECK(underlined("a\nb\nc\nd\ne\nf\ng\n", "a\nb\nc\nd\ne\nf\ng\n")
            .ends_with("4 | d\n  | ^\n...\n7 | g\n  | ^\n"));
}

TEST_CASE("underlines stay aligned") {
  CHECK(underlined("\ta\tbad", "bad") == "1 |     a   bad\n  |         ^^^\n");
  CHECK(underlined("\"日本\" 語", "語") == "1 | \"日本\" 語\n  |        ^^\n");
  CHECK(underlined("e\u0301 bad", "bad") == "1 | e\u0301 bad\n  |   ^^^\n");
  CHECK(underlined("\x07\xff bad", "bad") == "1 | \\x07\\xff bad\n  |          ^^^\n");
  CHECK(place_of("\"日本\" 語", "語").column == 6);
}

TEST_CASE("line ends and a byte-order mark do not move a place") {
  for (const char* text : {"a\n b c\n", "a\r\n b c\r\n", "a\r b c\r",
                           "\xef\xbb\xbf"
                           "a\n b c"}) {
    const Location location = place_of(text, "c");
    CHECK(location.line == 2);
    CHECK(location.column == 4);
    CHECK(location.excerpt == " b c");
  }
  CHECK(place_of("\xef\xbb\xbfx", "x").column == 1);
}

TEST_CASE("an empty range, or one past the end, gets one mark") {
  CHECK(render(Diagnostic{.location = locate("a", "ab", 9, 12)}).ends_with("1 | ab\n  |   ^\n"));
  CHECK(render(Diagnostic{.location = locate("a", "", 0, 0)}).ends_with("1 |\n  | ^\n"));
}

TEST_CASE("a huge line is shortened around the range") {
  const std::string text = std::string(100'000, 'a') + "bad" + std::string(100'000, 'z');
  CHECK(place_of(text, "bad").column == 100'001);
  CHECK(underlined(text, "bad") == "1 | …" + std::string(40, 'a') + "bad" + std::string(40, 'z') +
                                       "…\n  | " + std::string(41, ' ') + "^^^\n");
  CHECK(locate("a", text, 0, text.size()).excerpt.size() < 100);
}

TEST_CASE("JSON holds any bytes") {
  const Diagnostic diagnostic{.message = "\"\xff\x1b", .location = place_of("x\ny", "y")};
  const std::string json = to_json({&diagnostic, 1});
  CHECK(json.find(R"("message": "\"\ufffd\u001b")") != json.npos);
  CHECK(json.find(R"("line": 2)") != json.npos);
  CHECK(to_json({}) == "[]");
}

TEST_CASE("printable keeps text and escapes the rest") {
  CHECK(printable("é 日本") == "é 日本");
  CHECK(printable("\t\x7f\xc2\x9b\xe2\x80\xae\xc3") == "\\t\\x7f\\u009b\\u202e\\xc3");
}

TEST_CASE("closest suggests only near words") {
  constexpr std::string_view words[] = {"axis", "MatMul", "Relu", "x"};
  CHECK(closest("axsi", words).value_or("") == "axis");
  CHECK(closest("matmul", words).value_or("") == "MatMul");
  CHECK(closest("Rellu", words).value_or("") == "Relu");
  CHECK_FALSE(closest("y", words).has_value());
  CHECK_FALSE(closest("Softmax", words).has_value());
}

}  // namespace
}  // namespace graft
