#include <doctest/doctest.h>

#include <ctime>
#include <ostream>
#include <set>

#include <graft/rewrite.hpp>

#include "ssa_support.hpp"

namespace graft::ssa_tests {
namespace {

using Names = std::set<std::string>;

// Gives the rules and services that never fired.
Names check_random_functions(const Pack& pack, std::uint32_t count,
                             void (*prepare)(Graph&) = nullptr) {
  const std::vector<std::string> rules = pack.rule_names();
  Names idle(rules.begin(), rules.end());
  idle.insert({"dead_nodes", "duplicates"});
  for (std::uint32_t seed = 0; seed < count; ++seed) {
    const std::string text = random_function(seed);
    INFO("seed ", seed, "\n", text);
    Program program(text);
    // Marks on nodes can say nothing of an operator that the function does not use.
    if (prepare != nullptr && text.find("Load") == std::string::npos) continue;
    if (prepare != nullptr) prepare(program.graph());
    const std::string before = behaviour(program.function);
    const RunResult result = apply(pack, program);
    for (const RunResult::Firings& firings : result.firings) idle.erase(firings.rule);
    REQUIRE(render(result.warnings) == "");

    ssa::prune(program.function);
    INFO("became\n", ssa::print(program.function));
    REQUIRE_NOTHROW(ssa::verify(program.function));
    REQUIRE(behaviour(program.function) == before);
  }
  return idle;
}

std::string listed(const Names& names) {
  std::string text;
  for (const std::string& name : names) text += name + " ";
  return text;
}

TEST_CASE("random functions do the same after the peephole rules, each of which fires") {
  CHECK(listed(check_random_functions(peepholes(), 3000)) == "");
}

TEST_CASE("random functions do the same after rules that rebuild loads, stores and calls") {
  CHECK(listed(check_random_functions(Pack::load(dialect(), "tests/embed/ssa_rebuild.rule"),
                                      2000)) == "");
}

TEST_CASE("random functions do the same where only the adapter knows what loads and calls do") {
  const Dialect silent = dialect_without({"reads ", "writes "});

  for (const std::string pack : {"examples/ssa/rules", "tests/embed/ssa_rebuild.rule"}) {
    CAPTURE(pack);
    const Names idle = check_random_functions(Pack::load(silent, pack), 500, mark_loads_and_calls);
    CHECK_FALSE(idle.contains("forward_store"));
    CHECK_FALSE(idle.contains("rebuild_call"));
  }
}

TEST_CASE("a second run over a random function finds nothing more") {
  for (std::uint32_t seed = 0; seed < 1000; ++seed) {
    Program program(random_function(seed));
    apply(peepholes(), program);
    INFO("seed ", seed, "\n", ssa::print(program.function));
    const RunResult again = apply(peepholes(), program);
    REQUIRE((again.firings.empty() ? "" : again.firings.front().rule) == "");
  }
}

// Run it with: build/tests/test-embed --no-skip --test-case='the time*'
TEST_CASE("the time for large functions" * doctest::skip()) {
  const Pack& pack = peepholes();
  for (const std::size_t size : {100'000, 1'000'000}) {
    ssa::Function function = ssa::parse(random_function(0, size));
    std::size_t instructions = 0;
    for (const ssa::Block& block : function.blocks) instructions += block.code.size();
    const std::clock_t start = std::clock();
    ssa::Adapter adapter(function);
    const std::uint64_t rewrites = apply(pack, adapter).rewrites;
    MESSAGE(instructions, " instructions, ", rewrites, " rewrites, ",
            static_cast<double>(std::clock() - start) / CLOCKS_PER_SEC, " s");
    ssa::prune(function);
    CHECK_NOTHROW(ssa::verify(function));
  }
}

}  // namespace
}  // namespace graft::ssa_tests
