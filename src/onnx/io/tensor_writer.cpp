#include "onnx/io/tensor_writer.hpp"

#include <algorithm>

#include <graft/diagnostic.hpp>

#include "base/streamed.hpp"

namespace graft::onnx {
namespace {

std::string_view characters(const std::byte* data, std::size_t size) {
  return {reinterpret_cast<const char*>(data), size};
}

// Aligned weights can be mapped by a runtime, and shared between files by the file system.
std::string_view padding(std::size_t offset, std::size_t size) {
  constexpr std::size_t page = 4096, cache_line = 64;
  static constexpr char zeros[page] = {};
  const std::size_t alignment = size >= 16 * page ? page : cache_line;
  return {zeros, (alignment - offset % alignment) % alignment};
}

}  // namespace

TensorWriter::TensorWriter(const Source& source, const DataPlan& plan, EncodedModel& encoded)
    : source_(source),
      plan_(plan),
      out_(encoded.model),
      data_(encoded.data),
      relocates_(plan.moves_all ||
                 (!source.data_files.opened().empty() && !plan.keeps_references)) {}

const StoredTensor* TensorWriter::first_movable_in(std::string_view bytes) const {
  if (!lies_within(bytes, source_.bytes)) return nullptr;
  const auto& tensors = source_.movable_tensors;
  const auto first = std::partition_point(tensors.begin(), tensors.end(), [&](const auto& tensor) {
    return tensor->message.data() < bytes.data();
  });
  return first != tensors.end() && lies_within((*first)->message, bytes) ? first->get() : nullptr;
}

void TensorWriter::copy_relocating(std::string_view message) {
  if (first_movable_in(message) == nullptr) return out_.refer(message);
  for (Fields fields(message); fields.next();) {
    const StoredTensor* stored = first_movable_in(fields.bytes());
    if (stored == nullptr) {
      out_.refer(fields.whole());
    } else if (stored->message.data() == fields.bytes().data()) {
      out_.message(fields.key(), [&] { write_stored(*stored, false, [](Key) { return false; }); });
    } else {
      out_.message(fields.key(), [&] { copy_relocating(fields.bytes()); });
    }
  }
}

void TensorWriter::write_elements(const Encoder::Piece& elements, bool is_external) {
  const StreamedSource* streamed = elements.streamed;
  const std::size_t size = streamed != nullptr ? streamed->byte_size() : elements.bytes.size();
  const auto refer_in = [&](Encoder& encoder) {
    streamed != nullptr ? encoder.refer(*streamed, elements.name) : encoder.refer(elements.bytes);
  };
  if (!is_external) {
    out_.varint(tensor_field::raw_data);
    out_.varint(size);
    return refer_in(out_);
  }
  const void* identity =
      streamed != nullptr ? static_cast<const void*>(streamed) : elements.bytes.data();
  const auto [place, is_first] = offsets_.try_emplace({identity, size});
  if (is_first) {
    data_.append(padding(data_.size(), size));
    place->second = data_.size();
    refer_in(data_);
  }
  const auto entry = [this](std::string_view key, std::string_view value) {
    out_.message(tensor_field::external_data, [&] {
      out_.text(entry_field::key, key);
      out_.text(entry_field::value, value);
    });
  };
  entry("location", plan_.location);
  entry("offset", std::to_string(place->second));
  entry("length", std::to_string(size));
  out_.integer(tensor_field::data_location, 1);
}

void TensorWriter::write_stored(const StoredTensor& stored, bool is_new,
                                const std::function<bool(Key)>& is_written) {
  const bool is_large = stored.byte_size >= large_tensor_bytes;
  bool moves = plan_.moves_all && is_large;
  bool is_external = !plan_.location.empty();
  if (stored.data_file) {
    // Runtimes read shapes and axes only from the model itself, so a small constant moves there.
    is_external &= is_new ? is_large : stored.has_external_bytes();
    moves = !plan_.keeps_references || !lies_within(stored.message, source_.bytes) ||
            (is_new && !is_large);
  }
  for (Fields fields(stored.message); fields.next();) {
    if (is_written(fields.key()) || (moves && is_data_field(fields.key()))) continue;
    out_.refer(fields.whole());
  }
  if (!moves) return;
  if (stored.unmapped)
    return write_elements({{}, stored.unmapped.get(), std::string(stored.name)}, is_external);
  const std::span<const std::byte> elements = stored.load();
  write_elements({characters(elements.data(), elements.size())}, is_external);
}

void TensorWriter::write_renamed(Key key, std::string_view message, std::string_view name) {
  out_.message(key, [&] {
    out_.text(tensor_field::name, name);
    if (const StoredTensor* stored = first_movable_in(message)) {
      return write_stored(*stored, false, [](Key field) { return field == tensor_field::name; });
    }
    for (Fields fields(message); fields.next();) {
      if (fields.key() != tensor_field::name) out_.refer(fields.whole());
    }
  });
}

void TensorWriter::write(Key key, const Tensor& tensor, std::string_view name) {
  out_.message(key, [&] {
    for (const std::int64_t dim : tensor.shape()) out_.integer(tensor_field::dims, dim);
    out_.integer(tensor_field::data_type, static_cast<std::int64_t>(tensor.dtype()));
    if (!name.empty()) out_.text(tensor_field::name, name);
    if (const auto* stored = dynamic_cast<const StoredTensor*>(tensor.source())) {
      return write_stored(*stored, true, [](Key field) {
        return field == tensor_field::name || field == tensor_field::data_type ||
               packed(field) == packed(tensor_field::dims);
      });
    }
    if (bit_width(tensor.dtype()) == 0) {
      if (tensor.size() == 0) return;
      throw Error("the constant " + in_quotes(name) + " has elements that graft cannot write");
    }
    const StreamedSource* streamed = StreamedSource::of(tensor);
    write_elements(
        {streamed != nullptr ? std::string_view() : characters(tensor.data(), tensor.byte_size()),
         streamed, std::string(streamed != nullptr ? name : "")},
        !plan_.location.empty() && tensor.byte_size() >= large_tensor_bytes);
  });
}

}  // namespace graft::onnx
