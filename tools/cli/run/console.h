// Standard error, shared between bobbin's own lines, its one progress line and the tasks' output.
// The printing thread calls begin_output() and end_output(); the main thread calls the rest.
#pragma once

#include <mutex>
#include <string_view>

#include "core/protocol/task.h"

namespace bobbin::cli {

class Console {
 public:
  Console();

  [[nodiscard]] bool on_terminal() const { return terminal_; }
  // Writes a line that stays. Not while a task's output is being printed.
  void say(std::string_view line);
  // Replaces the progress line, unless that could disturb other output.
  void show_progress(std::string_view line);
  void erase_progress();

  // Around each write of tasks' output. No lock is held between them, so a write that blocks does
  // not keep the main thread from hearing Ctrl-C.
  void begin_output(Stream stream);
  void end_output(Stream stream, char last);

 private:
  void erase();
  void write_from_line_start(std::string_view text);

  bool terminal_;
  bool shares_output_;  // standard output lands in the same place
  bool output_is_piped_;

  std::mutex mutex_;  // guards the rest
  bool may_draw_;
  bool drawn_ = false;
  bool printing_ = false;
  bool mid_line_ = false;
};

}  // namespace bobbin::cli
