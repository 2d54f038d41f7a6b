// What a sweep owes its user's terminal, wherever its tasks run: their output, and an end on Ctrl-C
// or when nobody reads that output any more.
#pragma once

#include <limits>
#include <optional>
#include <string>

#include "tools/cli/run/console.h"
#include "tools/cli/run/printer.h"
#include "tools/cli/run/signals.h"

namespace bobbin::cli {

class Foreground {
 public:
  Foreground(const Foreground&) = delete;
  Foreground& operator=(const Foreground&) = delete;
  virtual ~Foreground() = default;

 protected:
  static constexpr TaskKey kAfterAllTasks{std::numeric_limits<std::uint64_t>::max()};

  Foreground(std::string output_dir, Signals& signals);

  virtual void cancel() = 0;
  [[nodiscard]] virtual bool over() const = 0;
  // Before a second Ctrl-C ends the process.
  virtual void abandon() {}

  void take_signals();
  // For poll(), which finds an error on it once its reader has gone; or -1.
  [[nodiscard]] int output_to_watch() const;
  void give_up_output(const Error& why);
  void lose_reader();
  [[nodiscard]] bool reader_is_lost() const;
  void finish_printing();

  Signals& signals_;
  Console console_;
  Printer printer_;
  std::optional<Instant> interrupted_;
  std::optional<Error> output_failure_;

 private:
  bool output_is_piped_;
};

}  // namespace bobbin::cli
