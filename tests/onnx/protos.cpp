#include "protos.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <cstdlib>
#include <fstream>
#include <protozero/pbf_reader.hpp>
#include <protozero/pbf_writer.hpp>
#include <set>
#include <sstream>

namespace graft::onnx::testing {
namespace {

Bytes names(std::uint32_t field_number, std::string list) {
  std::replace(list.begin(), list.end(), ',', ' ');
  std::istringstream words(list);
  Bytes bytes;
  for (std::string word; words >> word;) bytes += field(field_number, word == "_" ? "" : word);
  return bytes;
}

std::string shown(std::vector<Bytes> names) {
  for (Bytes& name : names) {
    if (name.find("__") != Bytes::npos) name = "*";
  }
  return fmt::format("{}", fmt::join(names, ", "));
}

std::string outline_graph(const Bytes& graph) {
  std::string text;
  if (const auto inputs = find_all(graph, {11, 1}); !inputs.empty()) {
    text += "(" + shown(inputs) + ") ";
  }
  if (const auto constants = find_all(graph, {5, 8}); !constants.empty()) {
    text += "[" + shown(constants) + "] ";
  }
  for (const Bytes& node : find_all(graph, {1})) {
    text += fmt::format("{} = {}({})", shown(find_all(node, {2})), find_all(node, {4}).at(0),
                        shown(find_all(node, {1})));
    for (const Bytes& body : find_all(node, {5, 6})) text += " {" + outline_graph(body) + "}";
    text += "; ";
  }
  return text + "-> " + shown(find_all(graph, {12, 1}));
}

}  // namespace

Bytes field(std::uint32_t number, std::string_view bytes) {
  Bytes out;
  protozero::pbf_writer(out).add_bytes(number, bytes.data(), bytes.size());
  return out;
}

Bytes number(std::uint32_t field_number, std::int64_t value) {
  Bytes out;
  protozero::pbf_writer(out).add_int64(field_number, value);
  return out;
}

Bytes entry(std::uint32_t field_number, std::string_view key, std::string_view value) {
  return field(field_number, field(1, key) + field(2, value));
}

Bytes floats(const std::vector<float>& numbers) {
  const auto* bytes = reinterpret_cast<const char*>(numbers.data());
  return {bytes, bytes + numbers.size() * sizeof(float)};
}

Bytes node_proto(std::string_view text, const Bytes& more) {
  const std::size_t open = text.find('('), close = text.find(") -> ");
  const std::size_t dot = text.rfind('.', open);
  return names(1, Bytes(text.substr(open + 1, close - open - 1))) +
         names(2, Bytes(text.substr(close + 5))) + field(4, text.substr(dot + 1, open - dot - 1)) +
         (dot != Bytes::npos ? field(7, text.substr(0, dot)) : "") + more;
}

Bytes tensor(std::string_view name, DType type, const std::vector<std::int64_t>& shape,
             const Bytes& data) {
  Bytes bytes;
  for (const std::int64_t dim : shape) bytes += number(1, dim);
  return bytes + number(2, static_cast<int>(type)) + field(8, name) + data;
}

Bytes type_proto(DType type, const std::vector<std::int64_t>& shape) {
  Bytes dims;
  for (const std::int64_t dim : shape) dims += field(1, number(1, dim));
  return field(1, number(1, static_cast<int>(type)) + field(2, dims));
}

Bytes named(std::string_view name) { return field(3, name); }
Bytes int_attribute(std::string_view name, std::int64_t value) {
  return field(5, field(1, name) + number(3, value) + number(20, 2));
}
Bytes graph_attribute(std::string_view name, const Bytes& graph) {
  return field(5, field(1, name) + field(6, graph) + number(20, 5));
}
Bytes branches(const Bytes& then_branch, const Bytes& else_branch) {
  return graph_attribute("then_branch", then_branch) + graph_attribute("else_branch", else_branch);
}

Bytes node(std::string_view text, const Bytes& more) { return field(1, node_proto(text, more)); }
Bytes input(std::string_view name, DType type, const std::vector<std::int64_t>& shape) {
  return field(11, field(1, name) + field(2, type_proto(type, shape)));
}
Bytes output(std::string_view name) {
  return field(12, field(1, name) + field(2, type_proto(DType::f32, {2})));
}
Bytes value_info(std::string_view name) {
  return field(13, field(1, name) + field(2, type_proto(DType::f32, {7})));
}
Bytes initializer(std::string_view name, const std::vector<float>& numbers) {
  const auto length = static_cast<std::int64_t>(numbers.size());
  return field(5, tensor(name, DType::f32, {length}, field(9, floats(numbers))));
}

Bytes import(std::string_view domain, int version, std::uint32_t field_number) {
  return field(field_number, field(1, domain) + number(2, version));
}
Bytes model(const Bytes& graph, int opset, int ir_version) {
  return number(1, ir_version) + field(7, graph) + import("", opset);
}
Bytes function(std::string_view name, const Bytes& more, int opset) {
  return field(25, field(1, name) + field(4, "x") + field(5, "y") + more + import("", opset, 9) +
                       field(10, "local"));
}

Model parse(const Bytes& bytes) {
  const auto copy = std::make_shared<const Bytes>(bytes);
  return Model::parse(*copy, copy, "m.onnx");
}

void run(Model& model, std::string_view rules, const RunOptions& options) {
  apply(Pack::compile(dialect(), {"test.rule", std::string(rules)}), model, options);
}

Bytes rewritten(const Bytes& bytes, std::string_view rules) {
  Model model = parse(bytes);
  run(model, rules);
  Bytes result = model.serialize();
  CHECK_NOTHROW(parse(result));
  return result;
}

std::string outline(const Bytes& bytes) { return outline_graph(find_all(bytes, {7}).at(0)); }

std::vector<Bytes> find_all(const Bytes& message, const std::vector<std::uint32_t>& path) {
  if (path.empty()) return {message};
  std::vector<Bytes> found;
  for (protozero::pbf_reader reader(message); reader.next(path.front());) {
    const bool is_number = reader.wire_type() == protozero::pbf_wire_type::varint;
    const Bytes value = is_number ? std::to_string(reader.get_int64()) : reader.get_bytes();
    for (Bytes& inner : find_all(value, {path.begin() + 1, path.end()})) {
      found.push_back(std::move(inner));
    }
  }
  return found;
}

Folder::Folder() {
  std::string name = std::filesystem::temp_directory_path() / "graft-test-XXXXXX";
  REQUIRE(::mkdtemp(name.data()) != nullptr);
  path_ = name;
}

Folder::~Folder() {
  std::error_code ignored;
  std::filesystem::remove_all(path_, ignored);
}

std::filesystem::path Folder::write(std::string_view name, const Bytes& bytes) const {
  std::ofstream(path_ / name, std::ios::binary) << bytes;
  return path_ / name;
}

Bytes Folder::read(std::string_view name) const {
  std::ostringstream bytes;
  bytes << std::ifstream(path_ / name, std::ios::binary).rdbuf();
  return bytes.str();
}

std::string Folder::listing() const {
  std::set<std::string> names;
  for (const auto& item : std::filesystem::directory_iterator(path_)) {
    names.insert(item.path().filename().string());
  }
  return fmt::format("{}", fmt::join(names, " "));
}

}  // namespace graft::onnx::testing
