// What jobs leave in the server's home: the last id given out, and their output folders.
#pragma once

#include <future>
#include <list>
#include <string>

#include "core/base/fd.h"
#include "core/model/ids.h"

namespace bobbin {

class JobFiles {
 public:
  // Also removes the output that a dead server left.
  Status open(const std::string& home);

  // Goes on from the ids of earlier servers in this home.
  AppId next_id();
  [[nodiscard]] std::string output_dir(AppId job) const;
  // On another thread if there is anything in it, since freeing gigabytes takes seconds.
  void remove_output(AppId job);

 private:
  std::string jobs_dir_;
  Fd last_id_file_;
  std::uint64_t last_id_ = 0;
  std::list<std::future<void>> removals_;  // each waits for its thread when destroyed
};

}  // namespace bobbin
