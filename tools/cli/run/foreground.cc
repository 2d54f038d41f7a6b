#include "tools/cli/run/foreground.h"

#include <poll.h>

#include <array>
#include <csignal>
#include <cstdlib>

#include "tools/cli/print.h"
#include "tools/cli/run/terminal.h"

namespace bobbin::cli {

Foreground::Foreground(std::string output_dir, Signals& signals)
    : signals_(signals),
      printer_(std::move(output_dir), console_),
      output_is_piped_(is_pipe(STDOUT_FILENO)) {}

void Foreground::take_signals() {
  while (const int signal = signals_.take()) {
    if (interrupted_ && (signal == SIGINT || over()) && now() - *interrupted_ > kSignalEcho) {
      abandon();
      console_.erase_progress();
      if (signals_.interrupt_was_typed()) interrupt_caller(/*whole_job=*/false);
      std::_Exit(kExitInterrupted);  // the printing thread may be stuck in a write
    }
    if (!interrupted_) interrupted_ = now();
    cancel();
  }
}

int Foreground::output_to_watch() const {
  return output_is_piped_ && !output_failure_ ? STDOUT_FILENO : -1;
}

void Foreground::give_up_output(const Error& why) {
  output_failure_ = why;
  cancel();
}

void Foreground::lose_reader() { give_up_output(os_error("write", "standard output", EPIPE)); }

bool Foreground::reader_is_lost() const {
  return output_failure_ && output_failure_->code == EPIPE;
}

void Foreground::finish_printing() {
  while (true) {
    const Printer::State printing = printer_.state(true);
    if (printing.failure && !output_failure_) output_failure_ = printing.failure;
    if (!printing.busy) return;
    std::array<pollfd, 2> fds{
        {{.fd = signals_.fd(), .events = POLLIN}, {.fd = printer_.news_fd(), .events = POLLIN}}};
    ::poll(fds.data(), fds.size(), -1);
    printer_.clear_news();
    if (fds[0].revents != 0 && !interrupted_) interrupted_ = Instant{};  // nothing left to stop
    take_signals();
  }
}

}  // namespace bobbin::cli
