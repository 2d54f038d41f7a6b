#include "tools/cli/run/terminal.h"

#include <poll.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <unistd.h>

namespace bobbin::cli {

bool is_pipe(int fd) {
  struct stat file{};
  return ::fstat(fd, &file) == 0 && (S_ISFIFO(file.st_mode) || S_ISSOCK(file.st_mode));
}

bool has_input(int fd) {
  pollfd closed{.fd = fd};
  if (is_pipe(fd) && ::poll(&closed, 1, 0) == 0) return true;
  int unread = 0;
  return ::isatty(fd) == 0 && ::ioctl(fd, FIONREAD, &unread) == 0 && unread != 0;
}

bool keeps_output(int fd) {
  struct stat file{};
  return ::fstat(fd, &file) == 0 && !S_ISCHR(file.st_mode);
}

bool in_background(int fd) {
  const pid_t owner = ::tcgetpgrp(fd);  // fails if it is not our controlling terminal
  return owner > 0 && owner != ::getpgrp();
}

}  // namespace bobbin::cli
