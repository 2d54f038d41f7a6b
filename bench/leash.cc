#include "bench/leash.h"

#include <sys/syscall.h>

#include <csignal>

namespace bobbin::bench {

Result<Fd> leash(pid_t pid) {
  const Fd process(static_cast<int>(::syscall(SYS_pidfd_open, pid, 0)));
  int ends[2];
  if (!process || ::pipe2(ends, O_CLOEXEC) != 0) return os_error("watch a server");
  const Fd watched(ends[0]);
  Fd held(ends[1]);
  const pid_t watcher = ::fork();
  if (watcher < 0) return os_error("fork");
  if (watcher > 0) return held;

  ::setsid();  // out of reach of Ctrl-C
  ::dup2(watched.get(), 0);
  ::dup2(process.get(), 1);
  ::closefrom(2);
  char none = 0;
  if (::read(0, &none, 1) == 0) ::syscall(SYS_pidfd_send_signal, 1, SIGTERM, nullptr, 0);
  ::_exit(0);
}

}  // namespace bobbin::bench
