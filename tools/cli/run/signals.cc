#include "tools/cli/run/signals.h"

#include <sys/signalfd.h>

namespace bobbin::cli {

Result<Signals> Signals::watch(std::span<const int> others) {
  sigset_t set;
  ::sigemptyset(&set);
  for (const int signal : others) ::sigaddset(&set, signal);
  for (const int signal : {SIGINT, SIGTERM}) ::sigaddset(&set, signal);
  struct sigaction hang_up{};
  ::sigaction(SIGHUP, nullptr, &hang_up);
  if (hang_up.sa_handler != SIG_IGN) ::sigaddset(&set, SIGHUP);
  Fd fd(::signalfd(-1, &set, SFD_CLOEXEC | SFD_NONBLOCK));
  if (!fd) return os_error("watch for signals");
  ::sigaddset(&set, SIGPIPE);  // so that a closed output is an error that we can act on
  ::pthread_sigmask(SIG_BLOCK, &set, nullptr);
  return Signals(std::move(fd));
}

int Signals::take() const {
  signalfd_siginfo info{};
  return ::read(fd_.get(), &info, sizeof info) > 0 ? static_cast<int>(info.ssi_signo) : 0;
}

void suspend_self() {
  sigset_t set;
  ::sigemptyset(&set);
  ::sigaddset(&set, SIGTSTP);
  ::raise(SIGTSTP);
  ::pthread_sigmask(SIG_UNBLOCK, &set, nullptr);  // delivers it
  ::pthread_sigmask(SIG_BLOCK, &set, nullptr);
}

}  // namespace bobbin::cli
