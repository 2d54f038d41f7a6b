// A slot's two log files. They pass from task to task, so a quiet task creates nothing. What a task
// did write moves to its job's output folder, as core/protocol/task.h describes.
#pragma once

#include <array>
#include <optional>
#include <string>

#include "core/base/fd.h"
#include "core/protocol/task.h"

namespace bobbin::launcher {

class Logs {
 public:
  // The files are `stem` with .out and .err.
  explicit Logs(const std::string& stem)
      : own_paths_{stem + ".out", stem + ".err"}, paths_(own_paths_) {}

  // Makes sure that both files are open and empty. With an account, they and all that comes of them
  // are that user's files in root's folders, and never pass to another user.
  Status prepare(const std::optional<Account>& account);
  [[nodiscard]] int fd(Stream stream) const {
    return files_[static_cast<std::size_t>(stream)].get();
  }

  // Gives a running task's files their names in the output folder, where they can be followed and
  // outlast a reboot. If that fails they stay where they are.
  void publish(TaskTry task, const std::string& output_dir);

  // Once none of the task's processes is left: sets exit.output. Fails if any output may have been
  // lost, and then `exit` tells of what could be kept.
  Status collect(TaskTry task, const std::string& output_dir, TaskExit& exit);

 private:
  Status move_out(TaskTry task, const std::string& output_dir, Output output, TaskExit& exit);
  Status check_space(const Output& output) const;
  Status join(TaskTry task, const std::string& output_dir, Output& output) const;
  Status hand_over(TaskTry task, const std::string& output_dir, Stream stream);

  Status make_output_dir(const std::string& output_dir) const;
  [[nodiscard]] Result<Fd> open_joined(const std::string& output_dir,
                                       const std::string& path) const;
  [[nodiscard]] Status give_away(const Fd& file, const std::string& path) const;
  void pass_on(std::size_t index, bool written);

  std::array<std::string, 2> own_paths_;
  std::array<std::string, 2> paths_;  // where the files are now
  std::array<Fd, 2> files_;
  std::optional<Account> owner_;  // without the groups
};

}  // namespace bobbin::launcher
