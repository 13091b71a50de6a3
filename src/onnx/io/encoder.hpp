// Writing protobuf messages whose large parts stay where they are.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

namespace graft {
class StreamedSource;
}

namespace graft::onnx {

/// Bytes of its own, with views of other memory spliced in.
class Encoder {
 public:
  /// `bytes` must outlive the encoder. Views that follow each other in memory become one.
  void refer(std::string_view bytes) {
    if (bytes.data() != run_.data() + run_.size()) {
      end_run();
      run_ = bytes;
    } else {
      run_ = {run_.data(), run_.size() + bytes.size()};
    }
  }
  /// `source` must outlive the encoder too. `name` is that of its tensor, for reports.
  void refer(const StreamedSource& source, std::string_view name);
  void append(std::string_view bytes);
  void varint(std::uint64_t number) {
    constexpr std::uint64_t one_byte = 128;
    number < one_byte&& run_.empty() ? own_.push_back(static_cast<char>(number))
                                     : any_varint(number);
  }

  void integer(std::uint32_t key, std::int64_t number);
  void real(std::uint32_t key, double number);
  void text(std::uint32_t key, std::string_view bytes);
  /// As `text`, for bytes that outlive the encoder.
  void lasting_text(std::uint32_t key, std::string_view bytes);
  /// A nested message, which `fill` writes.
  template <class Fill>
  void message(std::uint32_t key, Fill fill) {
    const Opening opening = open(key);
    fill();
    close(opening);
  }

  std::size_t size() const { return own_.size() + spliced_bytes_ + run_.size(); }
  /// The last bytes that were written, none of them by `refer`. Valid until the next change.
  std::string_view last(std::size_t count) const {
    return std::string_view(own_).substr(own_.size() - count);
  }
  /// Either bytes, or what makes them.
  struct Piece {
    std::string_view bytes;
    const StreamedSource* streamed = nullptr;
    std::string name;

    /// Passes them on in blocks that stay in the cache.
    void each_block(const std::function<void(std::string_view)>& take) const;
  };
  /// All of it in order. Valid until the next change.
  std::vector<Piece> pieces() const;
  std::string flatten() const;

 private:
  struct Splice {
    std::size_t offset;
    Piece piece;
  };
  struct Opening {
    std::size_t offset, size, splices;
  };
  Opening open(std::uint32_t key);
  void close(const Opening& opening);
  void end_run();
  void any_varint(std::uint64_t number);

  std::string own_;
  std::vector<Splice> splices_;
  std::size_t spliced_bytes_ = 0;
  std::string_view run_;
};

}  // namespace graft::onnx
