// Reading protobuf messages in place, and the numbers of ONNX's fields.
#pragma once

#include <cstdint>
#include <cstring>
#include <protozero/exception.hpp>
#include <protozero/types.hpp>
#include <protozero/varint.hpp>
#include <string_view>

namespace graft::onnx {

using WireType = protozero::pbf_wire_type;

/// A field's number with its wire type. A known number with another type is an unknown field.
using Key = std::uint32_t;
constexpr Key bytes_key(std::uint32_t number) {
  return protozero::tag_and_type(number, WireType::length_delimited);
}
constexpr Key varint_key(std::uint32_t number) {
  return protozero::tag_and_type(number, WireType::varint);
}
constexpr Key fixed32_key(std::uint32_t number) {
  return protozero::tag_and_type(number, WireType::fixed32);
}
constexpr Key fixed64_key(std::uint32_t number) {
  return protozero::tag_and_type(number, WireType::fixed64);
}
/// The key of a repeated number's packed form.
constexpr Key packed(Key key) { return bytes_key(key >> 3U); }

/// Steps through a message. Throws protozero::exception if it is malformed.
class Fields {
 public:
  explicit Fields(std::string_view message)
      : cursor_(message.data()), end_(message.data() + message.size()) {}

  bool next() {
    start_ = cursor_;
    if (cursor_ == end_) return false;
    // Most fields are short strings, whose key and length are one byte each.
    if (end_ - cursor_ >= 2) {
      const auto key = static_cast<signed char>(cursor_[0]);
      const auto size = static_cast<signed char>(cursor_[1]);
      if (key > 7 && (key & 7) == 2 && size >= 0 && size <= end_ - cursor_ - 2) {
        key_ = static_cast<unsigned char>(key);
        payload_ = cursor_ + 2;
        cursor_ = payload_ + size;
        return true;
      }
    }
    read_any_field();
    return true;
  }
  bool next(Key key) {
    while (next()) {
      if (key_ == key) return true;
    }
    return false;
  }

  Key key() const { return key_; }
  /// The encoded value, without key or length.
  std::string_view bytes() const { return {payload_, cursor_}; }
  /// The field with its key.
  std::string_view whole() const { return {start_, cursor_}; }
  std::int64_t integer() const {
    const char* cursor = payload_;
    return static_cast<std::int64_t>(protozero::decode_varint(&cursor, cursor_));
  }

 private:
  void read_any_field();

  const char* cursor_;
  const char* end_;
  const char* start_ = nullptr;
  const char* payload_ = nullptr;
  Key key_ = 0;
};

/// The last value of a field; a null view if there is none.
inline std::string_view field_bytes(std::string_view message, Key key) {
  std::string_view found;
  for (Fields fields(message); fields.next(key);) found = fields.bytes();
  return found;
}

/// Visits a run of varints, which is what both a packed field and a single one hold.
template <class Visit>
void for_each_varint(std::string_view bytes, Visit visit) {
  const char* const end = bytes.data() + bytes.size();
  for (const char* cursor = bytes.data(); cursor != end;) {
    visit(static_cast<std::int64_t>(protozero::decode_varint(&cursor, end)));
  }
}

/// ONNX's own domain has two spellings.
inline std::string_view plain_domain(std::string_view domain) {
  return domain == "ai.onnx" ? std::string_view() : domain;
}

namespace model_field {
inline constexpr Key ir_version = varint_key(1), producer_name = bytes_key(2), graph = bytes_key(7),
                     opset_import = bytes_key(8), training_info = bytes_key(20),
                     function = bytes_key(25);
}
namespace opset_field {
inline constexpr Key domain = bytes_key(1), version = varint_key(2);
}
namespace graph_field {
inline constexpr Key node = bytes_key(1), name = bytes_key(2), initializer = bytes_key(5),
                     input = bytes_key(11), output = bytes_key(12), value_info = bytes_key(13),
                     quantization = bytes_key(14), sparse_initializer = bytes_key(15);
}
namespace function_field {
inline constexpr Key name = bytes_key(1), input = bytes_key(4), output = bytes_key(5),
                     node = bytes_key(7), opset_import = bytes_key(9), domain = bytes_key(10),
                     attribute_default = bytes_key(11), value_info = bytes_key(12),
                     overload = bytes_key(13);
}
namespace node_field {
inline constexpr Key input = bytes_key(1), output = bytes_key(2), name = bytes_key(3),
                     op_type = bytes_key(4), attribute = bytes_key(5), doc_string = bytes_key(6),
                     domain = bytes_key(7), overload = bytes_key(8), metadata = bytes_key(9),
                     device_configuration = bytes_key(10);
}
namespace attribute_field {
inline constexpr Key name = bytes_key(1), real = fixed32_key(2), integer = varint_key(3),
                     text = bytes_key(4), tensor = bytes_key(5), graph = bytes_key(6),
                     reals = fixed32_key(7), integers = varint_key(8), texts = bytes_key(9),
                     tensors = bytes_key(10), graphs = bytes_key(11), type = varint_key(20),
                     reference = bytes_key(21), sparse_tensor = bytes_key(22),
                     sparse_tensors = bytes_key(23);
}
/// AttributeProto.AttributeType, as far as rules can read the value.
// clang-format off
enum class AttributeKind : std::int64_t {
  undefined, real, integer, text, tensor, graph, reals, integers, texts,
};
// clang-format on
namespace tensor_field {
inline constexpr Key dims = varint_key(1), data_type = varint_key(2), segment = bytes_key(3),
                     float_data = fixed32_key(4), int32_data = varint_key(5),
                     string_data = bytes_key(6), int64_data = varint_key(7), name = bytes_key(8),
                     raw_data = bytes_key(9), double_data = fixed64_key(10),
                     uint64_data = varint_key(11), external_data = bytes_key(13),
                     data_location = varint_key(14);
}
namespace sparse_field {
inline constexpr Key values = bytes_key(1), indices = bytes_key(2);
}
namespace value_info_field {
inline constexpr Key name = bytes_key(1), type = bytes_key(2);
}
namespace type_field {
inline constexpr Key tensor = bytes_key(1), sequence = bytes_key(4), map = bytes_key(5),
                     opaque = bytes_key(7), sparse_tensor = bytes_key(8), optional = bytes_key(9);
// Within those.
inline constexpr Key element_type = varint_key(1), shape = bytes_key(2), item_type = bytes_key(1),
                     dim = bytes_key(1), dim_value = varint_key(1), dim_param = bytes_key(2);
}  // namespace type_field
namespace entry_field {
inline constexpr Key key = bytes_key(1), value = bytes_key(2);
}
namespace training_field {
inline constexpr Key initialization = bytes_key(1), algorithm = bytes_key(2),
                     initialization_binding = bytes_key(3), update_binding = bytes_key(4);
}
namespace quantization_field {
inline constexpr Key tensor_name = bytes_key(1), parameter = bytes_key(2);
}
namespace device_field {
inline constexpr Key sharding = bytes_key(2), sharded_tensor = bytes_key(1);
}

}  // namespace graft::onnx
