// Signals as a descriptor to wait for.
#pragma once

#include <csignal>
#include <span>

#include "core/base/clock.h"
#include "core/base/fd.h"

namespace bobbin::cli {

// A signal that comes again within this time is an echo, not a second Ctrl-C: timeout(1) signals
// both the process and its group.
inline constexpr Duration kSignalEcho = std::chrono::milliseconds(50);

class Signals {
 public:
  // Blocks these and the signals that end a run, for good and in threads started later too. A
  // hang-up that is ignored, as under nohup, stays so.
  static Result<Signals> watch(std::span<const int> others = {});

  [[nodiscard]] int fd() const { return fd_.get(); }
  // The next signal that has come, or 0.
  [[nodiscard]] int take();
  // Whether a SIGINT that was taken came from the keyboard.
  [[nodiscard]] bool interrupt_was_typed() const { return typed_; }

 private:
  explicit Signals(Fd fd) : fd_(std::move(fd)) {}

  Fd fd_;
  bool typed_ = false;
};

// Dies of SIGINT, as a shell must see its command do before it abandons a script or a loop; it
// shows that as 130 too. Returns if no shell is above us.
void interrupt_caller(bool whole_job);

// Stops this process as Ctrl-Z would, although it watches SIGTSTP. Returns when it is continued.
void suspend_self();

}  // namespace bobbin::cli
