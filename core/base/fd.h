// An owned file descriptor, and whole reads and writes.
#pragma once

#include <fcntl.h>
#include <unistd.h>

#include <string>
#include <string_view>
#include <utility>

#include "core/base/result.h"

namespace bobbin {

class Fd {
 public:
  explicit Fd(int fd = -1) noexcept : fd_(fd) {}
  Fd(Fd&& from) noexcept : fd_(std::exchange(from.fd_, -1)) {}
  // By value: our old descriptor closes with `from`.
  Fd& operator=(Fd from) noexcept {
    std::swap(fd_, from.fd_);
    return *this;
  }
  ~Fd() {
    if (fd_ >= 0) ::close(fd_);
  }

  [[nodiscard]] int get() const noexcept { return fd_; }
  explicit operator bool() const noexcept { return fd_ >= 0; }

 private:
  int fd_;
};

// openat with O_CLOEXEC.
Result<Fd> open_file(const std::string& path, int flags, mode_t mode = 0600, int dir = AT_FDCWD);

Result<std::string> read_file(const std::string& path, int dir = AT_FDCWD);

// Writes all of `bytes`, waiting if `fd` is non-blocking. `name` is for the error.
Status write_all(int fd, std::string_view bytes, std::string_view name);

}  // namespace bobbin
