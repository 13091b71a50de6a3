#include "onnx/io/encoder.hpp"

#include <bit>
#include <iterator>
#include <protozero/varint.hpp>

#include "base/activity.hpp"
#include "base/streamed.hpp"
#include "onnx/io/input_file.hpp"

namespace graft::onnx {

static_assert(std::endian::native == std::endian::little, "ONNX's numbers are little-endian");

void Encoder::end_run() {
  if (run_.empty()) return;
  // Below this, a copy costs less than another entry in a writev.
  constexpr std::size_t smallest_splice = 512;
  if (run_.size() < smallest_splice) {
    own_.append(run_);
  } else {
    splices_.push_back({own_.size(), {run_}});
    spliced_bytes_ += run_.size();
  }
  run_ = {};
}

void Encoder::refer(const StreamedSource& source, std::string_view name) {
  end_run();
  splices_.push_back({own_.size(), {{}, &source, std::string(name)}});
  spliced_bytes_ += source.byte_size();
}

void Encoder::append(std::string_view bytes) {
  end_run();
  own_.append(bytes);
}

void Encoder::any_varint(std::uint64_t number) {
  end_run();
  protozero::write_varint(std::back_inserter(own_), number);
}

void Encoder::integer(std::uint32_t key, std::int64_t number) {
  varint(key);
  varint(static_cast<std::uint64_t>(number));
}

void Encoder::real(std::uint32_t key, double number) {
  const auto narrow = static_cast<float>(number);
  varint(key);
  own_.append(reinterpret_cast<const char*>(&narrow), sizeof narrow);
}

void Encoder::text(std::uint32_t key, std::string_view bytes) {
  varint(key);
  varint(bytes.size());
  own_.append(bytes);
}

void Encoder::lasting_text(std::uint32_t key, std::string_view bytes) {
  varint(key);
  varint(bytes.size());
  refer(bytes);
}

Encoder::Opening Encoder::open(std::uint32_t key) {
  varint(key);
  own_.push_back(0);  // the length of most messages fits here
  return {own_.size() - 1, size(), splices_.size()};
}

void Encoder::close(const Opening& opening) {
  end_run();
  char length[protozero::max_varint_length];
  const auto width =
      static_cast<std::size_t>(protozero::add_varint_to_buffer(length, size() - opening.size));
  own_[opening.offset] = length[0];
  if (width == 1) return;
  own_.insert(opening.offset + 1, length + 1, width - 1);
  for (std::size_t i = opening.splices; i < splices_.size(); ++i) splices_[i].offset += width - 1;
}

void Encoder::Piece::each_block(const std::function<void(std::string_view)>& take) const {
  if (streamed == nullptr) return take(bytes);
  constexpr std::size_t block_bytes = std::size_t{512} << 10;
  const auto pass_on = [&](std::span<const std::byte> block) {
    take({reinterpret_cast<const char*>(block.data()), block.size()});
    return true;
  };
  naming_memory_faults([this] { return "computing the weight " + in_quotes(name); },
                       [&] { streamed->stream(block_bytes, pass_on); });
}

std::vector<Encoder::Piece> Encoder::pieces() const {
  std::vector<Piece> pieces;
  pieces.reserve(2 * splices_.size() + 2);
  const auto add = [&pieces](std::string_view piece) {
    if (!piece.empty()) pieces.push_back({piece});
  };
  const std::string_view own = own_;
  std::size_t done = 0;
  for (const Splice& splice : splices_) {
    add(own.substr(done, splice.offset - done));
    pieces.push_back(splice.piece);
    done = splice.offset;
  }
  add(own.substr(done));
  add(run_);
  return pieces;
}

std::string Encoder::flatten() const {
  std::string bytes;
  bytes.reserve(size());
  for (const Piece& piece : pieces()) {
    piece.each_block([&bytes](std::string_view block) { bytes.append(block); });
  }
  return bytes;
}

}  // namespace graft::onnx
