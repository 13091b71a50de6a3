#include <doctest/doctest.h>
#include <unistd.h>

#include <filesystem>
#include <fstream>
#include <ostream>

#include <graft/graft.hpp>

namespace graft {
namespace {

using Names = std::vector<std::string>;

struct RuleFile {
  ~RuleFile() { std::filesystem::remove(path); }
  void write(std::string_view text) const { std::ofstream(path) << text; }
  std::filesystem::path path =
      std::filesystem::temp_directory_path() / ("reload" + std::to_string(getpid()) + ".rule");
};

TEST_CASE("a reload keeps the old pack until the new one compiles") {
  const RuleFile file;
  file.write("rule first { match Neg(Neg(x)) rewrite x }");
  ReloadablePack rules(onnx::dialect(), file.path.string());
  const Pack held = rules.current();

  file.write("rule second {\n  match Negg(x) rewrite x }");
  const std::vector<Diagnostic> errors = rules.reload();
  REQUIRE(errors.size() == 1);
  CHECK(errors[0].message.find("'Negg'") != std::string::npos);
  CHECK(errors[0].location.line == 2);
  CHECK(errors[0].location.column == 9);
  CHECK(rules.current().rule_names() == Names{"first"});

  file.write("rule third { match Abs(Abs(x)) rewrite Abs(x) }");
  CHECK(rules.reload().empty());
  CHECK(rules.current().rule_names() == Names{"third"});
  CHECK(held.rule_names() == Names{"first"});
}

TEST_CASE("the first load has no pack to fall back on") {
  CHECK_THROWS_WITH_AS(ReloadablePack(onnx::dialect(), "absent.rule"),
                       doctest::Contains("absent.rule"), Error);
}

}  // namespace
}  // namespace graft
