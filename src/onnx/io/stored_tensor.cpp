#include "onnx/io/stored_tensor.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <boost/container/small_vector.hpp>
#include <charconv>
#include <optional>

#include <graft/diagnostic.hpp>

#include "base/streamed.hpp"
#include "onnx/io/encoder.hpp"

namespace graft::onnx {
namespace {

Key typed_field(DType type) {
  switch (type) {
    case DType::f32:
    case DType::c64:
      return tensor_field::float_data;
    case DType::f64:
    case DType::c128:
      return tensor_field::double_data;
    case DType::i64:
      return tensor_field::int64_data;
    case DType::u32:
    case DType::u64:
      return tensor_field::uint64_data;
    case DType::string:
      return tensor_field::string_data;
    default:
      return tensor_field::int32_data;
  }
}

bool holds_varints(Key key) { return key == varint_key(key >> 3U); }

// Types narrower than a byte are packed into one byte for each varint.
std::size_t bytes_per_varint(DType type) {
  return static_cast<std::size_t>(std::max(bit_width(type) / 8, 1));
}

template <class Visit>
void for_each_typed_run(const StoredTensor& stored, Visit visit) {
  const Key key = typed_field(stored.dtype);
  for (Fields fields(stored.message); fields.next();) {
    if (packed(fields.key()) != packed(key)) continue;
    if (fields.key() == key || fields.key() == packed(key)) visit(fields.bytes());
  }
}

void check_size(std::uint64_t found, std::uint64_t needed, std::string_view unit) {
  if (found == needed) return;
  throw Error(fmt::format("it holds {} {}, but its shape needs {}", found, unit, needed));
}

void check_typed_data(StoredTensor& stored, std::int64_t element_count) {
  const bool is_varints = holds_varints(typed_field(stored.dtype));
  std::size_t runs = 0, size = 0;
  std::string_view last_run;
  for_each_typed_run(stored, [&](std::string_view run) {
    ++runs;
    last_run = run;
    if (!is_varints) {
      size += run.size();
      return;
    }
    const auto ends_varint = [](char byte) { return static_cast<signed char>(byte) >= 0; };
    if (!run.empty() && !ends_varint(run.back())) throw Error("its last number is cut short");
    size += static_cast<std::size_t>(std::count_if(run.begin(), run.end(), ends_varint));
  });
  if (stored.dtype == DType::string) {
    check_size(runs, static_cast<std::uint64_t>(element_count), "strings");
  } else if (is_varints) {
    check_size(size, stored.byte_size / bytes_per_varint(stored.dtype), "numbers");
  } else {
    check_size(size, stored.byte_size, "bytes");
    if (runs == 1) stored.elements = last_run;
  }
}

std::uint64_t parse_size(std::string_view key, std::string_view text) {
  std::uint64_t number = 0;
  const char* const end = text.data() + text.size();
  const std::from_chars_result result = std::from_chars(text.data(), end, number);
  if (result.ec == std::errc() && result.ptr == end) return number;
  throw Error(fmt::format("the {} of its external data is {}, not a size", key, in_quotes(text)));
}

class FileRange final : public StreamedSource {
 public:
  FileRange(std::shared_ptr<const InputFile> file, std::size_t offset, std::size_t size)
      : StreamedSource(size, 1), file_(std::move(file)), offset_(offset) {}

 private:
  void produce(std::size_t first, std::size_t count, std::byte* to) const override {
    file_->read(offset_ + first, {to, count});
  }

  std::shared_ptr<const InputFile> file_;
  std::size_t offset_;
};

void find_external_data(StoredTensor& stored, std::optional<std::uint64_t> length,
                        DataFiles& data_files) {
  std::uint64_t offset = 0;
  for (Fields fields(stored.message); fields.next(tensor_field::external_data);) {
    const std::string_view key = field_bytes(fields.bytes(), entry_field::key);
    const std::string_view value = field_bytes(fields.bytes(), entry_field::value);
    if (key == "location") stored.location = value;
    if (key == "offset") offset = parse_size(key, value);
    // Some writers give a length of 0 to mean what the shape needs.
    if (key == "length" && parse_size(key, value) != 0) length = parse_size(key, value);
  }
  stored.data_file = data_files.open(stored.location);
  if (!stored.data_file) return;
  const std::size_t file_size = stored.data_file->size();
  if (offset > file_size || length.value_or(0) > file_size - offset) {
    throw Error(fmt::format(
        "its external data {} is too short: it has {} bytes, and {} are needed at offset {}",
        in_quotes(stored.location), file_size, length.value_or(0), offset));
  }
  const std::size_t size = length.value_or(file_size - offset);
  if (size == 0) {
    stored.elements = "";
  } else if (stored.data_file->bytes().empty()) {
    stored.unmapped = std::make_shared<FileRange>(stored.data_file, offset, size);
  } else {
    stored.elements = stored.data_file->bytes().substr(offset, size);
  }
}

struct Header {
  boost::container::small_vector<std::int64_t, 8> shape;
  std::string_view raw;
  bool is_external = false, is_segment = false;
};

void read_header(StoredTensor& stored, Header& header) {
  for (Fields fields(stored.message); fields.next();) {
    switch (fields.key()) {
      case tensor_field::dims:
      case packed(tensor_field::dims):
        for_each_varint(fields.bytes(), [&](std::int64_t dim) { header.shape.push_back(dim); });
        break;
      case tensor_field::data_type: {
        const std::int64_t code = fields.integer();
        stored.dtype = code > 0 && code < dtype_count ? static_cast<DType>(code) : DType::unknown;
        break;
      }
      case tensor_field::name:
        stored.name = fields.bytes();
        break;
      case tensor_field::raw_data:
        header.raw = fields.bytes();
        break;
      case tensor_field::data_location:
        header.is_external = fields.integer() == 1;
        break;
      case tensor_field::segment:
        header.is_segment = true;
        break;
      default:
        break;
    }
  }
}

Tensor checked_tensor(const std::shared_ptr<StoredTensor>& stored, const Header& header,
                      DataFiles& data_files) {
  if (stored->dtype == DType::unknown || header.is_segment) {
    if (header.is_external) find_external_data(*stored, std::nullopt, data_files);
    return {};
  }
  Tensor tensor = Tensor::stored(stored->dtype, {header.shape.data(), header.shape.size()}, stored);
  stored->byte_size = tensor.byte_size();
  if (header.is_external) {
    if (stored->dtype == DType::string) throw Error("strings cannot be external data");
    find_external_data(*stored, stored->byte_size, data_files);
    if (!stored->data_file) return {};
  } else if (header.raw.empty() || stored->dtype == DType::string) {
    check_typed_data(*stored, tensor.size());
    return tensor;
  } else {
    stored->elements = header.raw;
  }
  check_size(stored->unmapped ? stored->unmapped->byte_size() : stored->elements.size(),
             stored->byte_size, "bytes");
  return tensor;
}

}  // namespace

std::span<const std::byte> StoredTensor::load() const {
  if (elements.data() != nullptr || dtype == DType::string) {
    return std::as_bytes(std::span(elements));
  }
  const std::scoped_lock lock(mutex_);
  if (decoded_.size() != byte_size) decoded_ = decode();
  return decoded_;
}

std::vector<std::byte> StoredTensor::decode() const {
  std::vector<std::byte> bytes(byte_size);
  std::byte* next = bytes.data();
  const auto put = [&next](const void* data, std::size_t size) {
    std::memcpy(next, data, size);
    next += size;
  };
  if (unmapped) {
    constexpr std::size_t block_bytes = std::size_t{1} << 20;
    unmapped->stream(block_bytes, [&](std::span<const std::byte> block) {
      put(block.data(), block.size());
      return true;
    });
    return bytes;
  }
  try {
    for_each_typed_run(*this, [&](std::string_view run) {
      if (!holds_varints(typed_field(dtype))) return put(run.data(), run.size());
      const std::size_t width = bytes_per_varint(dtype);
      for_each_varint(run, [&](std::int64_t number) {
        if (dtype == DType::boolean) number = number != 0 ? 1 : 0;
        put(&number, width);
      });
    });
  } catch (const protozero::exception&) {
    throw Error("the tensor " + in_quotes(name) + " holds a malformed number");
  }
  return bytes;
}

ReadTensor read_tensor(std::string_view message, std::shared_ptr<const void> owner,
                       DataFiles& data_files) {
  const auto stored = std::make_shared<StoredTensor>();
  stored->message = message;
  stored->owner = std::move(owner);
  Header header;
  read_header(*stored, header);
  try {
    return {stored, checked_tensor(stored, header, data_files)};
  } catch (const Error& error) {
    const std::size_t shown_rank = std::min<std::size_t>(header.shape.size(), 16);
    throw Error(fmt::format("tensor {} ({}[{}]): {}", in_quotes(stored->name), name(stored->dtype),
                            fmt::join(std::span(header.shape.data(), shown_rank), ", "),
                            error.diagnostics().front().message));
  }
}

Tensor string_tensor(Tensor::Shape shape, std::span<const std::string_view> strings) {
  Encoder encoder;
  for (const std::int64_t dim : shape) encoder.integer(tensor_field::dims, dim);
  encoder.integer(tensor_field::data_type, static_cast<std::int64_t>(DType::string));
  for (const std::string_view text : strings) encoder.text(tensor_field::string_data, text);
  const auto message = std::make_shared<const std::string>(encoder.flatten());
  DataFiles no_files;
  return read_tensor(*message, message, no_files).tensor;
}

bool is_data_field(Key key) {
  using namespace tensor_field;
  constexpr Key keys[] = {float_data,  int32_data,  string_data,   int64_data,   raw_data,
                          double_data, uint64_data, external_data, data_location};
  return std::any_of(std::begin(keys), std::end(keys),
                     [key](Key data) { return packed(data) == packed(key); });
}

}  // namespace graft::onnx
