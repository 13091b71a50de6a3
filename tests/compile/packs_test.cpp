#include <filesystem>
#include <fstream>
#include <future>
#include <random>

#include <graft/onnx.hpp>

#include "compile/compile.hpp"
#include "tests/compile/support.hpp"

using namespace graft;
using namespace graft::testing_compiler;
namespace fs = std::filesystem;

namespace {

std::string rule(std::string_view name) {
  return " rule " + std::string(name) + " { match Relu(x) where true rewrite x } ";
}

// "a b; fuse: c +dead"
std::string layout(const Pack& pack) {
  const Program& program = pack.program();
  std::string text;
  for (const Stage& stage : program.stages) {
    text += (text.empty() ? "" : "; ") + std::string(program[stage.name]) + ":";
    for (const std::uint32_t index : part(program.indices, stage.rules)) {
      text += " " + std::string(program[program.rules[index].name]);
    }
    if (stage.dead_nodes) text += " +dead";
  }
  return text;
}

struct Folder {
  Folder() { fs::create_directories(path); }
  ~Folder() { fs::remove_all(path); }
  std::string write(const std::string& name, std::string_view text) const {
    fs::create_directories((path / name).parent_path());
    std::ofstream(path / name) << text;
    return (path / name).string();
  }
  fs::path path =
      fs::temp_directory_path() / ("graft pâck " + std::to_string(std::random_device()()));
};

Literal param_value(const Pack& pack) {
  const Program& program = pack.program();
  return program.literals[program.expressions[program.params[0].value].a];
}

}  // namespace

TEST_CASE("stages run in order, and rules by priority and then source") {
  CHECK(layout(compiled("stage s {" + rule("a") + rule("b priority 2") + "} stage empty {}" +
                        rule("c") + "stage t { enable dead_nodes } stage s {" +
                        rule("d priority 2") + "}")) == ": c; s: b d a; t: +dead");
  check_error("enable «dead_node»", "did you mean 'dead_nodes'?");
  check_error(rule("a") + rule("«a»"), "the rule 'a' is defined twice");
}

TEST_CASE("include joins the current stage, and its named stages follow") {
  const PackOptions options =
      with_packs({{"flat", "enable dead_nodes" + rule("f")},
                  {"mixed", rule("m") + "stage late {" + rule("l") + "}"},
                  {"staged", "stage one {" + rule("o") + "} stage two { include flat }"}});
  CHECK(layout(compiled("stage s { include mixed" + rule("a") + "} stage t {" + rule("b") + "}",
                        options)) == "s: m a; late: l; t: b");
  CHECK(layout(compiled("stage s {" + rule("a") + "include staged }", options)) ==
        "s: a o; two: f +dead");
  const Pack twice = compiled("stage s { include flat, flat } stage t { include flat }", options);
  CHECK(layout(twice) == "s: f +dead; t: f +dead");
  CHECK(twice.rule_names() == std::vector<std::string>{"f"});
  CHECK(layout(compiled("use mixed" + rule("a"), options)) == ": a");
}

TEST_CASE("what imports make visible") {
  const PackOptions options = with_packs({{"a", "fn f() = 1 fn g() = 1 op d.Own(x) -> y"},
                                          {"b", "fn f() = 2 op d.Own(x) -> y"},
                                          {"uses", "use a"},
                                          {"includes", "include a fn f() = 3"}});
  CHECK(errors_in("use a, b param p = d.Own(g())", options).empty());
  CHECK(errors_in("use a, b fn f() = 3 param p = f()", options).empty());
  CHECK(errors_in("use includes param p = f() + g()", options).empty());
  check_error("use a, b param p = «f»()", "'f' is defined in both 'a' and 'b'", options);
  check_error("use uses param p = «g»()", "no operator or function named 'g'", options);
  check_error("use «missing» param p = g()", "no pack named 'missing'", options);
}

TEST_CASE("an error shows the chain that led to it, once") {
  const PackOptions options = with_packs({{"norms",
                                           "fn bad(x) = y\npattern inner(s) = Softmax(s, "
                                           "axsi=-1)\npattern outer(s) = inner(s) where bad(s)"},
                                          {"middle", "\ninclude unused"},
                                          {"unused", "fn f() = z"}});
  const auto errors = errors_in(
      "use norms, middle\nrule a { match outer(x) rewrite x }\n"
      "rule b { match Relu(inner(x)) rewrite x }",
      options);
  INFO(render(errors));
  REQUIRE(errors.size() == 3);
  const auto chain = [](const Diagnostic& error) {
    std::string text = error.location.file + ":" + std::to_string(error.location.line);
    for (const Note& note : error.notes)
      text += " " + note.location.file + ":" + std::to_string(note.location.line);
    return text;
  };
  CHECK(chain(errors[0]) == "norms.rule:1 norms.rule:3 main.rule:2");
  CHECK(chain(errors[1]) == "norms.rule:2 norms.rule:3 main.rule:2");
  CHECK(chain(errors[2]) == "unused.rule:1 middle.rule:2 main.rule:1");
  CHECK(errors[1].notes[1].message == "'outer' is being compiled since it was called from 'a'");
}

TEST_CASE("an import cycle is named") {
  const auto errors = errors_in("use a", with_packs({{"a", "use b"}, {"b", "\ninclude a"}}));
  REQUIRE(errors.size() == 1);
  CHECK(errors[0].message == "packs import each other in a cycle: a -> b -> a");
  CHECK(errors[0].location.line == 2);
}

TEST_CASE("packs on disk") {
  const Folder folder;
  folder.write("pack/b.rule", "stage s {" + rule("b") + "} fn helper() = near()");
  folder.write("pack/a.rule", "use \"../lib/near.rule\" use far.away stage t {} stage s {" +
                                  rule("a") + "} param p = helper() + far()");
  folder.write("pack/notes.txt", "not rules");
  folder.write("lib/near.rule", "fn near() = 1");
  folder.write("path/far/away.rule", "fn far() = 1");
  const PackOptions options{.search_path = {folder.path / "path"}};
  const Pack pack = Pack::load(small_dialect(), (folder.path / "pack").string(), options);
  CHECK(pack.name() == "pack");
  CHECK(layout(pack) == "s: a b");
  CHECK(Pack::load(small_dialect(), "far.away", options).name() == "far.away");

  const auto failure = [&](const std::string& path) -> std::string {
    try {
      Pack::load(small_dialect(), path, options);
      return {};
    } catch (const Error& error) {
      return error.what();
    }
  };
  CHECK(failure(folder.write("lib/typo.rule", "use naer")).find("did you mean 'near'?") !=
        std::string::npos);
  CHECK(failure((folder.path / "none.rule").string()).find("No such file") != std::string::npos);
  CHECK(failure((folder.path / "path").string()).find("holds no .rule file") != std::string::npos);
  const std::string refusal = failure(folder.write("peek.rule", "use \"pack/notes.txt\""));
  CHECK(refusal.find("no pack named") != std::string::npos);
  CHECK(refusal.find("not rules") == std::string::npos);
}

TEST_CASE("a param takes the text that the user gives") {
  CHECK(param_value(compiled("param n = 1", {.params = {{"n", "-128"}, {"other", "("}}})).integer ==
        -128);
  for (const char* text : {"tanh", "\"tanh\""}) {
    const Pack pack = compiled("param mode = \"none\"", {.params = {{"mode", text}}});
    CHECK(pack.program()[param_value(pack).text] == "tanh");
  }
  const auto errors = errors_in("param n = 1", {.params = {{"n", "1 +"}}});
  REQUIRE(errors.size() == 1);
  CHECK(errors[0].location.file == "<value of n>");
  check_error("param a = «b» param b = a", "has no value yet");
}

TEST_CASE("a built-in pack is viewed in place unless the options change it") {
  const BuiltinFile files[] = {{"std/base.rule", "param k = 1"},
                               {"std/tidy/a.rule", "use std.base rule a { match x - k rewrite x }"},
                               {"std/tidy/b.rule", "rule b { match Neg(x) rewrite x }"}};
  CHECK(builtin_pack_names(files) ==
        std::vector<std::string>{"std.base", "std.tidy", "std.tidy.a", "std.tidy.b"});
  const auto library = std::make_shared<Library>(Library{small_dialect().library().prelude, files});
  const std::vector<std::byte> image = compile_builtin(*library, "std.tidy");
  const BuiltinImage images[] = {{"std.tidy", image}};
  library->images = images;
  const Dialect dialect(library);
  const auto is_viewed = [&](const PackOptions& options) {
    const Pack pack = Pack::load(dialect, "std.tidy", options);
    CHECK(layout(pack) == ": a b");
    return pack.program().code.data() == Program::from_image(image).code.data();
  };
  CHECK(is_viewed({}));
  CHECK(is_viewed({.params = {{"other", "2"}}}));
  CHECK(is_viewed(with_packs({{"other", ""}})));
  CHECK(!is_viewed({.params = {{"k", "2"}}}));
  CHECK(!is_viewed(with_packs({{"std.base", "param k = 3"}})));
}

TEST_CASE("two threads compile at once") {
  const auto work = [](const std::string& name) {
    std::string report;
    for (int i = 0; i < 100; ++i) {
      report =
          render(errors_in("pattern p(x) = Rleu(x) rule " + name + " { match p(x) rewrite x }"));
    }
    return report;
  };
  auto other = std::async(std::launch::async, work, "first");
  CHECK(work("second").find("called from 'second'") != std::string::npos);
  CHECK(other.get().find("called from 'first'") != std::string::npos);
}
