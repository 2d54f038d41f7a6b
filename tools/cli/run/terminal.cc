#include "tools/cli/run/terminal.h"

#include <sys/stat.h>
#include <unistd.h>

namespace bobbin::cli {

bool is_pipe(int fd) {
  struct stat file{};
  return ::fstat(fd, &file) == 0 && (S_ISFIFO(file.st_mode) || S_ISSOCK(file.st_mode));
}

bool in_background(int fd) {
  const pid_t owner = ::tcgetpgrp(fd);  // fails if it is not our controlling terminal
  return owner > 0 && owner != ::getpgrp();
}

}  // namespace bobbin::cli
