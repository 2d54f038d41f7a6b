// A slot's TMPDIR. Making and removing a folder costs a fifth of a short task, so one that a task
// did not touch passes to the next.
#pragma once

#include <sys/stat.h>

#include <string>

#include "core/base/result.h"

namespace bobbin::launcher {

class Scratch {
 public:
  explicit Scratch(std::string path) : base_(path), path_(std::move(path)) {}

  // Makes sure that path() is an empty folder.
  Status prepare();
  // After a task: removes the folder unless it is untouched. Until it returns true, call it again.
  bool sweep();
  [[nodiscard]] const std::string& path() const { return path_; }

 private:
  std::string base_;
  std::string path_;
  int abandoned_ = 0;  // folders that could not be removed
  bool ready_ = false;
  struct stat untouched_{};
};

}  // namespace bobbin::launcher
