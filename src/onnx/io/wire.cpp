#include "onnx/io/wire.hpp"

#include <protozero/pbf_reader.hpp>

namespace graft::onnx {

void Fields::read_any_field() {
  protozero::pbf_reader reader(cursor_, static_cast<std::size_t>(end_ - cursor_));
  reader.next();
  key_ = reader.tag_and_type();
  if (reader.wire_type() == WireType::length_delimited) {
    payload_ = reader.get_view().data();
  } else {
    payload_ = reader.data().data();
    reader.skip();
  }
  cursor_ = reader.data().data();
}

}  // namespace graft::onnx
