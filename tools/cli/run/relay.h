// Gives a lone command a terminal. It runs in another session and cannot share ours, so it gets a
// pseudo-terminal, and this passes keys, output and the window's size between the two.
#pragma once

#include <poll.h>
#include <termios.h>

#include <array>
#include <csignal>
#include <memory>
#include <optional>
#include <span>
#include <string>

#include "core/base/clock.h"
#include "core/base/fd.h"

namespace bobbin::cli {

class Relay {
 public:
  static constexpr std::size_t kWaitFds = 2;
  // For the caller to watch, and pass to on_signal().
  static constexpr std::array kSignals{SIGWINCH, SIGTSTP, SIGCONT, SIGTTIN};

  // Null if no standard descriptor is a terminal.
  static Result<std::unique_ptr<Relay>> open();
  Relay(const Relay&) = delete;
  Relay& operator=(const Relay&) = delete;
  ~Relay() { restore(); }

  // The descriptor that the command should have in place of our `standard` one.
  [[nodiscard]] int stand_in(int standard) const;
  // The first standard descriptor that is a terminal.
  [[nodiscard]] int first_terminal() const;

  // Takes the keyboard. Until then, Ctrl-C and typed text are not the command's.
  void start();
  // Says what to wait for, and returns until when.
  Instant prepare(std::span<pollfd, kWaitFds> fds);
  void transfer(std::span<const pollfd, kWaitFds> fds);
  // Returns whether the signal was the relay's concern.
  bool on_signal(int signal);
  // Readies the terminal for a line of ours. prepare() takes it again.
  void make_way();
  // Passes on the last output, and gives the terminal back.
  void finish();
  // Whether Ctrl-C has gone to the command as a signal.
  [[nodiscard]] bool passed_interrupt() const { return passed_interrupt_; }

 private:
  Relay() = default;

  Status open_pty();
  void copy_modes() const;
  void copy_size() const;
  void make_raw();
  void restore();
  [[nodiscard]] bool keyboard_is_ours() const;
  void read_keys();
  bool copy_output();

  std::array<bool, 3> is_terminal_{};
  int screen_ = -1;         // where output goes
  bool wants_raw_ = false;  // else we are in a pipeline, whose other programs use the terminal too
  bool reads_keys_ = false;
  bool passed_interrupt_ = false;
  Fd master_;
  Fd slave_;                      // kept open, so that the master never hangs up between two tries
  std::optional<termios> saved_;  // while the terminal is raw
  std::string keys_;              // that the command has not yet taken
};

}  // namespace bobbin::cli
