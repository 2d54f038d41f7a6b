#include "core/base/fd.h"

#include <poll.h>

#include <array>

namespace bobbin {

Result<Fd> open_file(const std::string& path, int flags, mode_t mode, int dir) {
  Fd fd(::openat(dir, path.c_str(), flags | O_CLOEXEC, mode));
  if (!fd) return os_error("open", path);
  return fd;
}

Result<std::string> read_file(const std::string& path, int dir) {
  const Fd fd = BOBBIN_TRY(open_file(path, O_RDONLY, 0, dir));
  std::string text;
  std::array<char, 16384> block;
  while (true) {
    const ssize_t count = ::read(fd.get(), block.data(), block.size());
    if (count == 0) return text;
    if (count > 0) {
      text.append(block.data(), count);
    } else if (errno != EINTR) {
      return os_error("read", path);
    }
  }
}

Status write_all(int fd, std::string_view bytes, std::string_view name) {
  while (!bytes.empty()) {
    const ssize_t count = ::write(fd, bytes.data(), bytes.size());
    if (count >= 0) {
      bytes.remove_prefix(count);
    } else if (errno == EAGAIN) {
      pollfd writable{.fd = fd, .events = POLLOUT};
      ::poll(&writable, 1, -1);
    } else if (errno != EINTR) {
      return os_error("write", name);
    }
  }
  return {};
}

}  // namespace bobbin
