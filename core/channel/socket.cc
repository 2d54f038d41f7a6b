#include "core/channel/socket.h"

#include <poll.h>

#include <algorithm>
#include <array>

namespace bobbin {
namespace {

struct Control {
  alignas(cmsghdr) std::array<char, CMSG_SPACE(MessageSocket::kMaxFds * sizeof(int))> bytes{};
};

}  // namespace

Result<ucred> MessageSocket::peer() const {
  ucred peer{};
  socklen_t size = sizeof peer;
  if (::getsockopt(fd(), SOL_SOCKET, SO_PEERCRED, &peer, &size) != 0) {
    return os_error("identify the socket's peer");
  }
  return peer;
}

Status MessageSocket::flush() {
  while (!out_.empty()) {
    // Each call ends before the next message with descriptors, so none runs ahead of its message.
    const bool attached = !fds_out_.empty() && fds_out_.front().position == sent_;
    const std::size_t fd_count = attached ? fds_out_.front().fds.size() : 0;
    const std::size_t next = attached ? 1 : 0;
    const std::size_t size = next < fds_out_.size() ? fds_out_[next].position - sent_ : out_.size();
    iovec data{const_cast<char*>(out_.bytes().data()), size};
    msghdr header{.msg_iov = &data, .msg_iovlen = 1};
    Control control;
    if (fd_count > 0) {
      header.msg_control = control.bytes.data();
      header.msg_controllen = CMSG_SPACE(fd_count * sizeof(int));
      auto* rights = reinterpret_cast<cmsghdr*>(control.bytes.data());
      rights->cmsg_level = SOL_SOCKET;
      rights->cmsg_type = SCM_RIGHTS;
      rights->cmsg_len = CMSG_LEN(fd_count * sizeof(int));
      for (std::size_t i = 0; i < fd_count; ++i) {
        const int passed = fds_out_.front().fds[i].get();
        std::memcpy(CMSG_DATA(rights) + i * sizeof passed, &passed, sizeof passed);
      }
    }
    const ssize_t sent = ::sendmsg(fd(), &header, MSG_DONTWAIT | MSG_NOSIGNAL);
    if (sent < 0) {
      if (errno == EAGAIN) break;
      return os_error("send a message");
    }
    out_.consume(sent);
    sent_ += sent;
    if (attached) fds_out_.pop_front();
  }
  return {};
}

Status MessageSocket::fill() {
  std::array<char, 32768> block;
  iovec data{block.data(), block.size()};
  Control control;
  msghdr header{.msg_iov = &data,
                .msg_iovlen = 1,
                .msg_control = control.bytes.data(),
                .msg_controllen = control.bytes.size()};
  const ssize_t count = ::recvmsg(fd(), &header, MSG_DONTWAIT | MSG_CMSG_CLOEXEC);
  if (count < 0) return errno == EAGAIN ? Status() : os_error("receive a message");
  if (count == 0) return Error{.what = "the connection was closed", .code = ECONNRESET};
  in_.append({block.data(), static_cast<std::size_t>(count)});
  for (cmsghdr* part = CMSG_FIRSTHDR(&header); part != nullptr; part = CMSG_NXTHDR(&header, part)) {
    if (part->cmsg_level != SOL_SOCKET || part->cmsg_type != SCM_RIGHTS) continue;
    for (std::size_t at = 0; at < part->cmsg_len - CMSG_LEN(0); at += sizeof(int)) {
      int passed = -1;
      std::memcpy(&passed, CMSG_DATA(part) + at, sizeof passed);
      fds_in_.emplace_back(passed);
    }
  }
  if ((header.msg_flags & MSG_CTRUNC) != 0 || fds_in_.size() > kMaxWaitingFds) {
    return os_error("receive descriptors", {}, EMFILE);
  }
  return {};
}

Result<std::vector<Fd>> MessageSocket::take_fds(std::size_t count) {
  if (fds_in_.size() < count) return Error{"received a message without its descriptors"};
  std::vector<Fd> fds;
  for (; fds.size() < count; fds_in_.pop_front()) fds.push_back(std::move(fds_in_.front()));
  return fds;
}

Status MessageSocket::wait_fill(Instant deadline) {
  // A peer that has closed may still have left its last words, so read before blaming the send.
  const bool sending = flush() && unsent() > 0;
  pollfd ready{.fd = fd(), .events = static_cast<short>(sending ? POLLIN | POLLOUT : POLLIN)};
  int timeout_ms = -1;
  if (deadline != kNever) {
    const auto left = std::chrono::ceil<std::chrono::milliseconds>(deadline - now());
    timeout_ms = static_cast<int>(std::max<std::int64_t>(left.count(), 0));
  }
  if (::poll(&ready, 1, timeout_ms) == 0) return os_error("wait for an answer", {}, ETIMEDOUT);
  return fill();
}

}  // namespace bobbin
