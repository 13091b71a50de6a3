// The inputs that once found a fault. Beside each, NAME.report has a piece of what it must report;
// without that file it must report nothing.
#include <doctest/doctest.h>

#include <filesystem>
#include <fstream>
#include <iterator>

#include "targets.hpp"

namespace {

namespace fs = std::filesystem;

std::string contents(const fs::path& path) {
  std::ifstream file(path, std::ios::binary);
  return {std::istreambuf_iterator<char>(file), {}};
}

void replay(const fs::path& folder, std::string (*target)(std::string_view)) {
  for (const fs::directory_entry& entry : fs::directory_iterator("tests/fuzz/inputs" / folder)) {
    const fs::path& path = entry.path();
    if (path.extension() == ".report") continue;
    const std::string expected = contents(fs::path(path).replace_extension(".report"));
    INFO(path.string(), " must report: ", expected);
    const std::string report = target(contents(path));
    INFO(report);
    CHECK(report.empty() == expected.empty());
    CHECK(report.find(expected) != std::string::npos);
  }
}

}  // namespace

TEST_CASE("rules that found a fault") { replay("rules", graft::fuzz::rules); }
TEST_CASE("models that found a fault") { replay("model", graft::fuzz::model); }
TEST_CASE("histories that found a fault") { replay("provenance", graft::fuzz::provenance); }
