#include "tools/cli/run/signals.h"

#include <sys/signalfd.h>

namespace bobbin::cli {
namespace {

// Sends a signal that we block, and lets it act on us.
void deliver(pid_t target, int signal) {
  sigset_t set;
  ::sigemptyset(&set);
  ::sigaddset(&set, signal);
  ::kill(target, signal);
  ::pthread_sigmask(SIG_UNBLOCK, &set, nullptr);
  ::pthread_sigmask(SIG_BLOCK, &set, nullptr);
}

}  // namespace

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

int Signals::take() {
  signalfd_siginfo info{};
  if (::read(fd_.get(), &info, sizeof info) <= 0) return 0;
  typed_ = typed_ || (info.ssi_signo == SIGINT && info.ssi_code == SI_KERNEL);
  return static_cast<int>(info.ssi_signo);
}

void interrupt_caller(bool whole_job) {
  if (::getsid(0) != ::getpid()) deliver(whole_job ? 0 : ::getpid(), SIGINT);
}

void suspend_self() { deliver(::getpid(), SIGTSTP); }

}  // namespace bobbin::cli
