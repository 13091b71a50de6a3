// .ci/thread-sanitizer runs these too.
#include <doctest/doctest.h>

#include <future>
#include <ostream>

#include <graft/graft.hpp>

#ifdef __GLIBC__
#include <malloc.h>
#endif

namespace graft {
namespace {

constexpr int thread_count = 4;

std::string rewritten(const Pack& pack, onnx::Model model) {
  apply(pack, model);
  return model.serialize();
}

onnx::Model example() { return onnx::Model::load("examples/whisper.onnx"); }

template <class Work>
void check_each_thread_gives(const std::string& expected, const Work& work) {
  std::vector<std::future<std::string>> results(thread_count);
  for (auto& result : results) result = std::async(std::launch::async, work);
  for (auto& result : results) CHECK((result.get() == expected));
}

TEST_CASE("one pack rewrites a model on each of several threads") {
  const Pack pack = Pack::load(onnx::dialect(), "std.cleanup");
  const std::string expected = rewritten(pack, example());
  REQUIRE((expected != example().serialize()));
  check_each_thread_gives(expected, [&] { return rewritten(pack, example()); });
}

TEST_CASE("threads rewrite and save copies of one model, which stays as it was") {
  const Pack pack = Pack::load(onnx::dialect(), "std.cleanup");
  const onnx::Model original = example();
  check_each_thread_gives(rewritten(pack, example()), [&] { return rewritten(pack, original); });
  CHECK((original.serialize() == example().serialize()));

  onnx::Model changed = example();
  apply(pack, changed);
  check_each_thread_gives(rewritten(pack, example()), [&] { return changed.serialize(); });
}

#ifdef __GLIBC__
TEST_CASE("a copy that is gone leaves no memory behind in its original") {
  const Pack pack = Pack::load(onnx::dialect(), "std.cleanup");
  const onnx::Model original = example();
  const auto bytes_in_use_after = [&](int copies) {
    for (int i = 0; i < copies; ++i) rewritten(pack, original);
    const struct mallinfo2 heap = mallinfo2();
    return heap.uordblks + heap.hblkhd;
  };
  const std::size_t settled = bytes_in_use_after(3);
  CHECK(bytes_in_use_after(20) < settled + 200'000);
}
#endif

TEST_CASE("threads compile with one dialect") {
  const Dialect dialect = onnx::dialect();
  const auto work = [&] { return rewritten(Pack::load(dialect, "examples/gelu.rule"), example()); };
  check_each_thread_gives(work(), work);
}

TEST_CASE("threads reload a pack while others use it") {
  ReloadablePack rules(onnx::dialect(), "examples/gelu.rule");
  const auto work = [&] {
    return rules.reload().empty() ? rewritten(rules.current(), example()) : "";
  };
  check_each_thread_gives(rewritten(rules.current(), example()), work);
}

}  // namespace
}  // namespace graft
