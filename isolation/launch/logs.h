// A slot's two log files. They pass from task to task, so a quiet task creates nothing. What a task
// did write moves to its job's output folder, as core/protocol/task.h describes.
#pragma once

#include <array>
#include <string>

#include "core/base/fd.h"
#include "core/protocol/task.h"

namespace bobbin::launcher {

class Logs {
 public:
  // The files are `stem` with .out and .err.
  explicit Logs(const std::string& stem) : paths_{stem + ".out", stem + ".err"} {}

  // Makes sure that both files are open and empty.
  Status prepare();
  [[nodiscard]] int fd(Stream stream) const {
    return files_[static_cast<std::size_t>(stream)].get();
  }

  // Once none of the task's processes is left: sets exit.output. Fails if any output may have been
  // lost, and then `exit` tells of what could be kept.
  Status collect(TaskTry task, const std::string& output_dir, TaskExit& exit);

 private:
  Status check_space(const Output& output) const;
  Status join(TaskTry task, const std::string& output_dir, Output& output) const;
  Status hand_over(TaskTry task, const std::string& output_dir, Stream stream);

  std::array<std::string, 2> paths_;
  std::array<Fd, 2> files_;
};

}  // namespace bobbin::launcher
