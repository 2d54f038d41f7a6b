// Length-prefixed messages over a byte stream. These buffers are private to one thread, and keep
// their memory, so steady traffic allocates none.
#pragma once

#include <cstdint>
#include <cstring>
#include <optional>
#include <string>
#include <string_view>

#include "core/base/result.h"
#include "core/channel/wire.h"

namespace bobbin {

// The kernel takes at most 6 MB of arguments and environment, and a frame may carry both. A peer
// that announces more is cut off.
inline constexpr std::uint32_t kMaxFrameBytes = 16 << 20;

// Bytes that are appended at the back and consumed from the front.
class ByteQueue {
 public:
  [[nodiscard]] std::string_view bytes() const { return std::string_view(buffer_).substr(start_); }
  [[nodiscard]] std::size_t size() const { return buffer_.size() - start_; }
  [[nodiscard]] bool empty() const { return size() == 0; }

  void append(std::string_view more) { buffer_.append(more); }

  void consume(std::size_t count) {
    start_ += count;
    if (start_ >= size()) {  // so each byte moves at most once
      buffer_.erase(0, start_);
      start_ = 0;
    }
  }

  template <class Message>
  void put_frame(const Message& message) {
    const std::size_t header = buffer_.size();
    wire::Encoder encoder(buffer_);
    encoder.put(std::uint32_t{0});
    encoder.put(message);
    const auto length = static_cast<std::uint32_t>(buffer_.size() - header - sizeof(std::uint32_t));
    std::memcpy(&buffer_[header], &length, sizeof length);
  }

  // A frame with no message, which the reader passes over.
  void put_empty_frame() { buffer_.append(sizeof(std::uint32_t), '\0'); }

  // The next message; nothing if it has not wholly arrived; an error if the stream is corrupt.
  template <class Message>
  Result<std::optional<Message>> take_frame() {
    std::uint32_t length = 0;
    for (;; consume(sizeof length)) {
      if (size() < sizeof length) return std::optional<Message>();
      std::memcpy(&length, bytes().data(), sizeof length);
      if (length > 0) break;
    }
    if (length > kMaxFrameBytes) return Error{"received a message longer than 16 MB"};
    if (size() - sizeof length < length) return std::optional<Message>();
    auto message = wire::decode<Message>(bytes().substr(sizeof length, length));
    if (!message) return Error{"received a malformed message"};
    consume(sizeof length + length);
    return message;
  }

 private:
  std::string buffer_;
  std::size_t start_ = 0;
};

}  // namespace bobbin
