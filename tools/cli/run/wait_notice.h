// Tells the user, once, why nothing happens.
#pragma once

#include <unistd.h>

#include "core/base/clock.h"
#include "tools/cli/run/console.h"
#include "tools/cli/run/terminal.h"

namespace bobbin::cli {

class WaitNotice {
 public:
  // Runs in one pipeline can wait for each other for ever, so there it is said even to a log.
  // Elsewhere it is said only on a terminal that has no progress line to say it.
  WaitNotice(Console& console, bool has_progress_line)
      : console_(console),
        piped_(is_pipe(STDIN_FILENO) || is_pipe(STDOUT_FILENO)),
        silent_(!piped_ && (has_progress_line || !console.on_terminal())) {}

  // `waiting`: it has tasks to run and none running. Returns when to call again.
  Instant update(bool waiting) {
    using namespace std::chrono_literals;
    if (!waiting || silent_) return due_ = kNever;
    if (due_ == kNever) due_ = now() + (console_.on_terminal() ? 1s : 10s);
    if (now() < due_) return due_;
    silent_ = true;
    console_.say(std::string("bobbin: waiting for room; 'bobbin status' shows what runs") +
                 (piped_ ? ". Runs in one pipeline must all fit the machine at once" : ""));
    return kNever;
  }

 private:
  Console& console_;
  bool piped_;
  bool silent_;
  Instant due_ = kNever;
};

}  // namespace bobbin::cli
