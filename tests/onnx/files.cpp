#include <sys/resource.h>

#include <csignal>

#include "protos.hpp"

namespace graft::onnx::testing {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view negate_weight = "rule r { match x - (w: const) rewrite x + Neg(w) }";

Bytes weights(float value) { return floats(std::vector<float>(1000, value)); }

Bytes with_data_at(std::string_view location, const Bytes& more = {}) {
  const Bytes place = entry(13, "location", location) + more + number(14, 1);
  return model(input("x", DType::f32, {1000}) + field(5, tensor("w", DType::f32, {1000}, place)) +
               node("Sub(x, w) -> y") + output("y"));
}

Bytes weights_in(const fs::path& path) {
  return find_all(Model::load(path).serialize(), {7, 5, 9}).at(0);
}

// Stands in for a full disk.
class SizeLimit {
 public:
  explicit SizeLimit(rlim_t bytes) : handler_(std::signal(SIGXFSZ, SIG_IGN)) {
    ::getrlimit(RLIMIT_FSIZE, &before_);
    const rlimit limit{bytes, before_.rlim_max};
    ::setrlimit(RLIMIT_FSIZE, &limit);
  }
  SizeLimit(const SizeLimit&) = delete;
  ~SizeLimit() {
    ::setrlimit(RLIMIT_FSIZE, &before_);
    std::signal(SIGXFSZ, handler_);
  }

 private:
  void (*handler_)(int);
  rlimit before_{};
};

TEST_CASE("a file that cannot be read is named") {
  const Folder folder;
  CHECK(error_of([&] { Model::load(folder / "none"); }) ==
        "cannot load " + (folder / "none").string() + ": No such file or directory");
  CHECK(error_of([&] { Model::load(folder / "."); }).ends_with(": it is a folder"));
  CHECK(error_of([&] { Model::load(folder.write("empty", "")); }).ends_with(": it is empty"));
}

TEST_CASE("external data must be whole, and in the model's folder") {
  const Folder folder;
  fs::create_directory(folder / "in");
  folder.write("outside", weights(1));
  folder.write("in/data", weights(1));
  fs::create_symlink("../outside", folder / "in/link");
  fs::create_symlink("..", folder / "in/up");
  fs::create_symlink("data", folder / "in/alias");
  const auto refusal = [&](std::string_view location, const Bytes& more = {}) {
    return error_of([&] { Model::load(folder.write("in/m.onnx", with_data_at(location, more))); });
  };
  CHECK(refusal("./data") == "no error");
  CHECK(refusal("alias") == "no error");
  CHECK(refusal("gone").ends_with(
      "tensor 'w' (f32[1000]): cannot read its external data 'gone': No such file or directory"));
  CHECK(refusal("../outside").ends_with("the path leaves the model's folder"));
  CHECK(refusal((folder / "outside").string()).ends_with("data must lie in the model's folder"));
  CHECK(refusal("link").ends_with("a link leads out of the model's folder"));
  CHECK(refusal("up/outside").ends_with("a link leads out of the model's folder"));
  CHECK(refusal(".").ends_with("it is not a regular file"));
  CHECK(refusal("data", entry(13, "offset", "4"))
            .ends_with("is too short: it has 4000 bytes, and 4000 are needed at offset 4"));
  CHECK(refusal("data", entry(13, "offset", "-4")).ends_with("is '-4', not a size"));
  CHECK(refusal("data", entry(13, "length", "8")).ends_with("8 bytes, but its shape needs 4000"));
}

TEST_CASE("saving replaces a file, keeps its permissions, and writes through links and devices") {
  const Folder folder;
  const Bytes bytes = model(input("x") + output("x"));
  const Model loaded = Model::load(folder.write("m.onnx", bytes));
  const fs::perms mode = fs::perms::owner_read | fs::perms::owner_write | fs::perms::group_write;
  fs::permissions(folder.write("old", "old"), mode);
  fs::create_symlink("old", folder / "link");
  fs::create_symlink("new", folder / "dangling");
  for (const char* name : {"link", "dangling", "m.onnx"}) loaded.save(folder / name);
  for (const char* name : {"old", "new", "m.onnx"}) CHECK(folder.read(name) == bytes);
  CHECK(fs::status(folder / "old").permissions() == mode);
  CHECK(fs::is_symlink(folder / "link"));
  CHECK(folder.listing() == "dangling link m.onnx new old");
  loaded.save("/dev/null");
  CHECK(fs::is_character_file("/dev/null"));
  CHECK(error_of([&] { loaded.save(folder / "no/m.onnx"); }) ==
        "cannot write " + (folder / "no/m.onnx").string() + ": No such file or directory");
  CHECK(error_of([&] { loaded.save(folder / "."); }).ends_with(": Is a directory"));
}

TEST_CASE("an output has data of its own, under the same name each time") {
  const Folder from, to;
  from.write("weights", weights(1));
  Model loaded = Model::load(from.write("m.onnx", with_data_at("weights")));
  loaded.save(to / "out.onnx");
  CHECK(weights_in(to / "out.onnx") == weights(1));
  run(loaded, negate_weight);
  loaded.save(to / "out.onnx");
  CHECK(to.listing() == "out.onnx out.onnx.data");
  CHECK(fs::hard_link_count(to / "out.onnx.data") == 1);
  CHECK(weights_in(to / "out.onnx") == weights(-1));

  // The renamed model still needs the data file.
  fs::rename(to / "out.onnx", to / "kept.onnx");
  Model::load(from / "m.onnx").save(to / "out.onnx");
  CHECK(weights_in(to / "kept.onnx") == weights(-1));
  CHECK(weights_in(to / "out.onnx") == weights(1));

  fs::create_symlink(to / "linked.onnx", from / "link.onnx");
  loaded.save(from / "link.onnx");
  CHECK(weights_in(from / "link.onnx") == weights(-1));
  CHECK(weights_in(to / "linked.onnx") == weights(-1));
}

TEST_CASE("the input's data is never changed") {
  const Folder folder;
  folder.write("m.onnx.data", weights(1));
  const Bytes bytes = with_data_at("m.onnx.data");
  Model loaded = Model::load(folder.write("m.onnx", bytes));
  loaded.save(folder / "m.onnx");
  CHECK(folder.read("m.onnx") == bytes);
  run(loaded, negate_weight);
  for (int time = 0; time < 2; ++time) loaded.save(folder / "m.onnx");
  CHECK(weights_in(folder / "m.onnx") == weights(-1));
  CHECK(folder.listing() == "m.onnx m.onnx.1.data m.onnx.data");
  CHECK(error_of([&] { loaded.save(folder / "m.onnx.data"); }).find("holds the external data") !=
        Bytes::npos);
  CHECK(folder.read("m.onnx.data") == weights(1));
}

TEST_CASE("a model that would pass 2 GB gets external data") {
  const Folder folder;
  const Bytes typed = tensor("w", DType::i32, {1000}, field(5, Bytes(1000, '\x07')));
  Model large = parse(model(field(5, typed) + initializer("small", {1})));
  const Tensor block = Tensor::integers(std::vector<std::int64_t>(1 << 20, 5));
  for (int i = 0; i < 256; ++i) {
    large.create_constant(large.graph().add_constant(RegionId{0}, block), {});
  }
  CHECK(error_of([&] { large.serialize(); }).starts_with("m.onnx is over protobuf's limit"));
  large.save(folder / "m.onnx");
  CHECK(find_all(folder.read("m.onnx"), {7, 5, 14}).size() == 257);
  const Model loaded = Model::load(folder / "m.onnx");
  const std::vector<ValueId>& constants = loaded.graph()[RegionId{0}].constants;
  CHECK(loaded.graph().constant(constants.front())->integer(999) == 7);
  CHECK(identical(*loaded.graph().constant(constants.back()), block));
}

TEST_CASE("a failed write leaves the earlier output and nothing else") {
  const Folder from, to;
  from.write("weights", weights(1));
  Model loaded = Model::load(from.write("m.onnx", with_data_at("weights")));
  loaded.save(to / "out.onnx");
  run(loaded, negate_weight);
  for (const rlim_t room : {10, 2000}) {
    CHECK(error_of([&] {
            const SizeLimit limit(room);
            loaded.save(to / "out.onnx");
          }).ends_with(": File too large"));
    CHECK(to.listing() == "out.onnx out.onnx.data");
    CHECK(weights_in(to / "out.onnx") == weights(1));
  }
}

}  // namespace
}  // namespace graft::onnx::testing
