#include <algorithm>
#include <bit>
#include <type_traits>

#include <graft/graph.hpp>

namespace graft {
namespace {

template <class T>
bool same_bits(const T& a, const T& b) {
  return a == b;
}
bool same_bits(double a, double b) {
  return std::bit_cast<std::uint64_t>(a) == std::bit_cast<std::uint64_t>(b);
}
bool same_bits(const Tensor& a, const Tensor& b) { return identical(a, b); }
bool same_bits(const Opaque& a, const Opaque& b) { return a.bytes == b.bytes; }
template <class T>
bool same_bits(std::span<const T> a, std::span<const T> b) {
  return std::equal(a.begin(), a.end(), b.begin(), b.end(),
                    [](const T& x, const T& y) { return same_bits(x, y); });
}

}  // namespace

bool identical(const Attribute::Payload& a, const Attribute::Payload& b) {
  return a.index() == b.index() &&
         std::visit([&b]<class T>(const T& value) { return same_bits(value, std::get<T>(b)); }, a);
}

const Attribute* find_attribute(std::span<const Attribute> attributes, std::string_view name) {
  for (const Attribute& attribute : attributes) {
    if (attribute.name == name) return &attribute;
  }
  return nullptr;
}

}  // namespace graft
