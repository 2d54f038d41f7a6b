// Messages and descriptors over a connected Unix stream socket. For one thread. Nothing blocks but
// the calls named wait_*.
#pragma once

#include <sys/socket.h>

#include <deque>
#include <span>
#include <vector>

#include "core/base/clock.h"
#include "core/base/fd.h"
#include "core/channel/frames.h"

namespace bobbin {

class MessageSocket {
 public:
  // For one message: a job's three streams are the most.
  static constexpr std::size_t kMaxFds = 4;
  // Descriptors that a peer may have sent and we have not taken. More is an error, so that a peer
  // cannot fill our table.
  static constexpr std::size_t kMaxWaitingFds = 64;

  explicit MessageSocket(Fd socket = Fd()) : socket_(std::move(socket)) {}
  [[nodiscard]] int fd() const { return socket_.get(); }
  // The process at the other end, as the kernel saw it connect.
  [[nodiscard]] Result<ucred> peer() const;

  // Queues a message; flush() sends it. `fds`, at most kMaxFds, arrive with its first byte.
  template <class Message>
  void send(const Message& message, std::vector<Fd> fds = {}) {
    BOBBIN_CHECK(fds.size() <= kMaxFds);
    if (!fds.empty()) fds_out_.push_back({sent_ + out_.size(), std::move(fds)});
    out_.put_frame(message);
  }
  // Sends what the socket will take. If unsent() is not zero afterwards, wait for EPOLLOUT.
  Status flush();
  [[nodiscard]] std::size_t unsent() const { return out_.size(); }

  // Reads once. A closed peer is an error with the code ECONNRESET.
  Status fill();
  // The next message that fill() has read, if any.
  template <class Message>
  Result<std::optional<Message>> receive() {
    return in_.take_frame<Message>();
  }
  // The oldest `count` descriptors received.
  Result<std::vector<Fd>> take_fds(std::size_t count);

  // Flushes, then waits for a message. Past `deadline`, fails with the code ETIMEDOUT.
  template <class Message>
  Result<Message> wait_receive(Instant deadline = kNever) {
    while (true) {
      auto message = BOBBIN_TRY(receive<Message>());
      if (message) return std::move(*message);
      BOBBIN_TRY(wait_fill(deadline));
    }
  }

  // Gives up the socket, for use as a channel's doorbell.
  Fd release() && { return std::move(socket_); }

 private:
  struct Attachment {
    std::uint64_t position = 0;  // of its message in the stream
    std::vector<Fd> fds;
  };

  Status wait_fill(Instant deadline);

  Fd socket_;
  ByteQueue in_;
  ByteQueue out_;
  std::deque<Fd> fds_in_;
  std::deque<Attachment> fds_out_;
  std::uint64_t sent_ = 0;
};

}  // namespace bobbin
