// Reads NumPy's .npy files, and the zip archives of them that are called .npz.
#include <fmt/format.h>

#include <algorithm>
#include <boost/beast/zlib/inflate_stream.hpp>
#include <boost/crc.hpp>
#include <cerrno>
#include <charconv>
#include <cstring>
#include <fstream>
#include <graft/check.hpp>

#include "base/limits.hpp"
#include "base/text.hpp"

namespace graft {
namespace {

void require(bool condition, const char* otherwise = "it is cut short or damaged") {
  if (!condition) throw Error(otherwise);
}

std::string_view bytes_at(std::string_view bytes, std::uint64_t offset, std::uint64_t count) {
  require(offset <= bytes.size() && count <= bytes.size() - offset);
  return bytes.substr(offset, count);
}

std::uint64_t number_at(std::string_view bytes, std::uint64_t offset, std::size_t width) {
  std::uint64_t number = 0;
  std::memcpy(&number, bytes_at(bytes, offset, width).data(), width);
  return number;
}

// The header is a Python dictionary: {'descr': '<f4', 'fortran_order': False, 'shape': (2, 3), }.
std::string_view field(std::string_view header, std::string_view key, char open, char close) {
  const std::size_t start = header.find(open, header.find(':', header.find(key)));
  const std::size_t end = start == header.npos ? start : header.find(close, start + 1);
  require(end != header.npos);
  return header.substr(start + 1, end - start - 1);
}

DType element_type(std::string_view code) {
  constexpr std::pair<std::string_view, DType> types[] = {
      {"b1", DType::boolean}, {"i1", DType::i8},  {"i2", DType::i16}, {"i4", DType::i32},
      {"i8", DType::i64},     {"u1", DType::u8},  {"u2", DType::u16}, {"u4", DType::u32},
      {"u8", DType::u64},     {"f2", DType::f16}, {"f4", DType::f32}, {"f8", DType::f64}};
  for (const auto& [name, type] : types) {
    if (!code.empty() && code.substr(1) == name) return type;
  }
  throw Error(
      fmt::format("its elements are '{}', and not bools, integers or floats", printable(code)));
}

Tensor parse_npy(std::string_view bytes) {
  require(bytes.starts_with("\x93NUMPY"), "it is not a .npy array");
  const std::size_t length_width = number_at(bytes, 6, 1) == 1 ? 2 : 4;
  const std::string_view header =
      bytes_at(bytes, 8 + length_width, number_at(bytes, 8, length_width));
  const std::string_view data = bytes.substr(8 + length_width + header.size());
  const std::string_view code = field(header, "descr", '\'', '\'');
  const DType type = element_type(code);
  const std::size_t width = bit_width(type) / 8;

  std::vector<std::int64_t> shape;
  double count = 1;
  std::string_view sizes = field(header, "shape", '(', ')');
  for (std::size_t at; (at = sizes.find_first_not_of(", L")) != sizes.npos;) {
    const auto read = std::from_chars(&sizes[at], sizes.end(), shape.emplace_back());
    require(read.ec == std::errc() && shape.back() >= 0 && shape.size() <= limits::rank);
    count *= static_cast<double>(shape.back());
    sizes.remove_prefix(read.ptr - sizes.data());
  }
  require(count * static_cast<double>(width) == static_cast<double>(data.size()));

  Tensor tensor = Tensor::allocate(type, shape);
  const bool is_fortran = field(header, "fortran_order", ':', ',').find("True") != header.npos;
  for (std::int64_t i = 0; i < tensor.size(); ++i) {
    // In Fortran's order the first axis runs fastest, so an index has its digits reversed.
    std::int64_t from = is_fortran ? 0 : i;
    for (std::int64_t axis = std::ssize(shape), rest = i; is_fortran && axis-- > 0;
         rest /= shape[axis]) {
      from = from * shape[axis] + rest % shape[axis];
    }
    char* element = tensor.writable<char>() + i * width;
    std::memcpy(element, data.data() + from * width, width);
    if (code.front() == '>') std::reverse(element, element + width);
  }
  return tensor;
}

std::string inflated(std::string_view packed, std::uint64_t size) {
  namespace zlib = boost::beast::zlib;
  constexpr std::uint64_t greatest_ratio = 1032;
  require(size / greatest_ratio <= packed.size());
  std::string bytes(size, '\0');
  zlib::z_params stream{packed.data(), packed.size(), 0, bytes.data(), bytes.size()};
  boost::beast::error_code ignored;  // the checksum tells
  zlib::inflate_stream().write(stream, zlib::Flush::finish, ignored);
  return bytes;
}

Feed parse_npz(std::string_view bytes) {
  const std::size_t end = bytes.rfind("PK\5\6");
  require(bytes.starts_with("PK"), "it is not a .npz archive, as numpy.savez writes");
  require(end != bytes.npos);
  const std::size_t long_end = bytes.rfind("PK\6\6", end);
  std::uint64_t at = number_at(bytes, end + 16, 4);
  constexpr std::uint64_t too_long = 0xFFFF'FFFF;
  if (at == too_long) at = number_at(bytes, long_end + 48, 8);
  Feed feed;
  while (bytes_at(bytes, at, 4) == "PK\1\2") {
    std::string_view name = bytes_at(bytes, at + 46, number_at(bytes, at + 28, 2));
    const std::uint64_t extra = at + 46 + name.size();
    // A number that 32 bits cannot hold stands in the first extra field, in this order.
    std::uint64_t next_long = extra + 4;
    const auto number = [&](std::size_t offset) {
      const std::uint64_t found = number_at(bytes, at + offset, 4);
      return found != too_long ? found : number_at(bytes, (next_long += 8) - 8, 8);
    };
    const std::uint64_t size = number(24), packed_size = number(20), local = number(42);
    const std::string_view packed = bytes_at(
        bytes, local + 30 + number_at(bytes, local + 26, 2) + number_at(bytes, local + 28, 2),
        packed_size);
    const bool is_stored = number_at(bytes, at + 10, 2) == 0;
    const std::string unpacked = is_stored ? "" : inflated(packed, size);
    const std::string_view array = is_stored ? packed : unpacked;
    boost::crc_32_type checksum;
    checksum.process_bytes(array.data(), array.size());
    require(checksum() == number_at(bytes, at + 16, 4));
    if (name.ends_with(".npy")) name.remove_suffix(4);
    feed.emplace(name, parse_npy(array));
    at = extra + number_at(bytes, at + 30, 2) + number_at(bytes, at + 32, 2);
  }
  return feed;
}

template <class Parse>
auto read_with(const std::filesystem::path& path, Parse parse) {
  try {
    require(!std::filesystem::is_directory(path), "it is a folder");
    std::ifstream file(path, std::ios::binary);
    require(file.is_open(), std::strerror(errno));
    return parse(std::string(std::istreambuf_iterator<char>(file), {}));
  } catch (const Error& error) {
    throw Error(
        fmt::format("cannot read {}: {}", path.string(), error.diagnostics().front().message));
  }
}

}  // namespace

Tensor read_npy(const std::filesystem::path& path) { return read_with(path, parse_npy); }
Feed read_npz(const std::filesystem::path& path) { return read_with(path, parse_npz); }

}  // namespace graft
