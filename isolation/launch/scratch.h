// A slot's TMPDIR. Making and removing a folder costs a fifth of a short task, so one that a task
// did not touch passes to the next.
#pragma once

#include <sys/stat.h>

#include <optional>
#include <string>

#include "core/protocol/task.h"

namespace bobbin::launcher {

class Scratch {
 public:
  explicit Scratch(std::string path) : base_(path), path_(std::move(path)) {}

  // Makes sure that path() is an empty folder, which is the account's if there is one.
  Status prepare(const std::optional<Account>& account);
  // After a task: removes the folder unless it is untouched. Until it returns true, call it again.
  bool sweep();
  [[nodiscard]] const std::string& path() const { return path_; }

 private:
  void abandon();

  std::string base_;
  std::string path_;
  int abandoned_ = 0;  // folders that could not be removed
  bool ready_ = false;
  struct stat untouched_{};
};

}  // namespace bobbin::launcher
