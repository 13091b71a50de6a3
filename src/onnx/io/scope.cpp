#include "onnx/io/scope.hpp"

#include <utility>

#include <graft/diagnostic.hpp>

#include "base/hash.hpp"
#include "base/huge_pages.hpp"

namespace graft::onnx {
namespace {

std::uint32_t hash_of(std::string_view name) { return static_cast<std::uint32_t>(hash_text(name)); }

}  // namespace

void Scope::reserve(std::size_t count) {
  const std::size_t size = count + count / 2 + queue_length;
  if (size <= slots_.size()) return;
  const std::vector<Entry> old = std::exchange(slots_, {});
  reserve_large(slots_, size);
  slots_.resize(size);
  for (const Entry entry : old) insert(entry);
}

void Scope::insert(Entry entry) {
  if (entry.value == ValueId::none) return;
  std::size_t slot = home(entry.hash);
  for (; slots_[slot].value != ValueId::none; slot = after(slot)) {
    if (slots_[slot].hash != entry.hash) continue;
    const std::string_view name = source_.name(entry.value);
    if (source_.name(slots_[slot].value) == name) {
      throw Error("the value " + in_quotes(name) + " is defined twice");
    }
  }
  slots_[slot] = entry;
}

void Scope::add(ValueId value, std::string_view name) {
  if (++count_ * 4 > slots_.size() * 3) reserve(2 * count_);
  const Entry entry{hash_of(name), value};
  __builtin_prefetch(&slots_[home(entry.hash)], 1);
  insert(std::exchange(queue_[count_ % queue_length], entry));
}

void Scope::settle() {
  for (Entry& entry : queue_) insert(std::exchange(entry, {}));
}

ValueId Scope::find(std::string_view name) const {
  if (count_ == 0) return ValueId::none;
  const std::uint32_t hash = hash_of(name);
  const auto matches = [&](Entry entry) {
    return entry.hash == hash && entry.value != ValueId::none && source_.name(entry.value) == name;
  };
  for (std::size_t age = 0; age < queue_length; ++age) {
    const Entry entry = queue_[(count_ - age) % queue_length];
    if (matches(entry)) return entry.value;
  }
  for (std::size_t slot = home(hash); slots_[slot].value != ValueId::none; slot = after(slot)) {
    if (matches(slots_[slot])) return slots_[slot].value;
  }
  return ValueId::none;
}

}  // namespace graft::onnx
