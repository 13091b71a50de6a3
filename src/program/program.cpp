#include "program/program.hpp"

#include <algorithm>
#include <cstring>
#include <utility>

namespace graft {
namespace {

// An image is a header of each table's place, then the tables. Reading it touches only the header.
struct TablePlace {
  std::uint64_t offset, count;
};
constexpr std::size_t alignment = 8;

enum TableNumber : std::size_t {
#define GRAFT_NUMBER(type, name) name##_number,
  GRAFT_PROGRAM_TABLES(GRAFT_NUMBER) table_count
#undef GRAFT_NUMBER
};

template <class T>
void write_table(std::vector<std::byte>& image, TableNumber number, const std::vector<T>& table) {
  image.resize((image.size() + alignment - 1) / alignment * alignment);
  const TablePlace place{image.size(), table.size()};
  std::memcpy(image.data() + number * sizeof place, &place, sizeof place);
  const auto bytes = std::as_bytes(std::span(table));
  image.insert(image.end(), bytes.begin(), bytes.end());
}

template <class T>
void read_table(std::span<const std::byte> image, TableNumber number, std::span<const T>& table) {
  TablePlace place{};
  std::memcpy(&place, image.data() + number * sizeof place, sizeof place);
  table = {reinterpret_cast<const T*>(image.data() + place.offset), place.count};
}

}  // namespace

Program Program::from_image(std::span<const std::byte> image) {
  Program program;
#define GRAFT_READ(type, name) read_table(image, name##_number, program.name);
  GRAFT_PROGRAM_TABLES(GRAFT_READ)
#undef GRAFT_READ
  return program;
}

std::optional<std::uint32_t> Program::find_operator(std::string_view domain,
                                                    std::string_view name) const {
  const auto key = [this](std::uint32_t op) {
    return std::pair((*this)[operators[op].name], (*this)[operators[op].domain]);
  };
  const std::pair wanted(name, domain);
  const auto found = std::partition_point(operator_order.begin(), operator_order.end(),
                                          [&](std::uint32_t op) { return key(op) < wanted; });
  if (found == operator_order.end() || key(*found) != wanted) return std::nullopt;
  return *found;
}

Location Program::locate(SourceRange range) const {
  if (range.source == no_index) return {};
  const Source& source = sources[range.source];
  return graft::locate((*this)[source.name], (*this)[source.text], range.begin, range.end);
}

ProgramDraft::ProgramDraft(const Program& base) {
#define GRAFT_COPY(type, name) name.assign(base.name.begin(), base.name.end());
  GRAFT_PROGRAM_TABLES(GRAFT_COPY)
#undef GRAFT_COPY
}

Text ProgramDraft::add_text(std::string_view characters) {
  const Text added{static_cast<std::uint32_t>(text.size()),
                   static_cast<std::uint32_t>(characters.size())};
  text.insert(text.end(), characters.begin(), characters.end());
  return added;
}

Program ProgramDraft::view() const {
  Program program;
#define GRAFT_VIEW(type, name) program.name = name;
  GRAFT_PROGRAM_TABLES(GRAFT_VIEW)
#undef GRAFT_VIEW
  return program;
}

std::vector<std::byte> ProgramDraft::image() const {
  std::vector<std::byte> image(table_count * sizeof(TablePlace));
#define GRAFT_WRITE(type, name) write_table(image, name##_number, name);
  GRAFT_PROGRAM_TABLES(GRAFT_WRITE)
#undef GRAFT_WRITE
  return image;
}

}  // namespace graft
