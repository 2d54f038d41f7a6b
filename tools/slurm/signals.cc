#include "tools/slurm/signals.h"

#include <algorithm>
#include <array>
#include <csignal>

namespace bobbin::slurm {
namespace {

// Each takes two of the 31 real-time signals. Running jobs rely on this order.
constexpr std::array kDeliverable{SIGHUP,  SIGINT,  SIGQUIT, SIGABRT, SIGKILL,
                                  SIGUSR1, SIGUSR2, SIGALRM, SIGTERM, SIGCONT,
                                  SIGSTOP, SIGTSTP, SIGURG,  SIGXCPU, SIGWINCH};
constexpr std::array kStopping{SIGHUP, SIGINT, SIGQUIT, SIGTERM};

sigset_t held_set() {
  sigset_t set;
  ::sigemptyset(&set);
  for (const int signal : kStopping) ::sigaddset(&set, signal);
  for (const int signal : {SIGCHLD, SIGUSR1, SIGUSR2, SIGALRM}) ::sigaddset(&set, signal);
  for (int i = 0; i < 2 * std::ssize(kDeliverable); ++i) ::sigaddset(&set, SIGRTMIN + i);
  return set;
}

}  // namespace

Result<int> envelope_for(Delivery delivery) {
  const auto* found = std::ranges::find(kDeliverable, delivery.signal);
  if (found == kDeliverable.end()) {
    return Error{"bobbin cannot pass that signal on", "choose one such as USR1, USR2, INT or TERM"};
  }
  return SIGRTMIN + 2 * static_cast<int>(found - kDeliverable.begin()) +
         (delivery.to_script ? 1 : 0);
}

void hold_signals() {
  (void)std::signal(SIGCHLD, SIG_DFL);  // if it were ignored, exit statuses would be lost
  const sigset_t set = held_set();
  ::sigprocmask(SIG_BLOCK, &set, nullptr);
}

Heard next_signal(Instant deadline, pid_t launcher) {
  using Kind = Heard::Kind;
  const sigset_t set = held_set();
  for (Instant time = now(); time < deadline; time = now()) {
    const Duration left = std::min<Duration>(deadline - time, std::chrono::hours(1));
    const timespec pause{left / std::chrono::seconds(1), (left % std::chrono::seconds(1)).count()};
    siginfo_t info{};
    const int signal = ::sigtimedwait(&set, &info, &pause);
    if (signal < 0) continue;
    if (signal == SIGCHLD) return {Kind::kChild};
    if (const int code = signal - SIGRTMIN; code >= 0) {
      return {Kind::kEnvelope, {kDeliverable.at(code / 2), code % 2 == 1}};
    }
    const bool to_all = std::ranges::count(kStopping, signal) > 0 &&
                        (info.si_code == SI_KERNEL || info.si_pid == launcher);
    return {to_all ? Kind::kStop : Kind::kPlain, {signal}};
  }
  return {};
}

}  // namespace bobbin::slurm
