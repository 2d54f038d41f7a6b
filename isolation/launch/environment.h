// The variables of a job's tasks: the submitter's, under the grant's, under the job's overrides,
// under the task's own. docs/isolation.md and docs/hardware.md list the grant's.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "isolation/launch/messages.h"

namespace bobbin::launcher {

class Environment {
 public:
  // `context` and `setup` must outlive it.
  Environment(AppId app, const JobContext& context, const Setup& setup);

  [[nodiscard]] const std::string& search_path() const { return search_path_; }
  // Ends with null. It points into this object and `start`, and is good until the next call.
  // `tmpdir` lies in the launcher's scratch folder, so that exists.
  const char* const* of(const Start& start, const std::string& tmpdir);

 private:
  void set(std::size_t variable, std::string_view value);
  void set_threads_and_ranks(const Start& start);
  void set_gpus(const Devices& devices);

  const JobContext& context_;
  const Setup& setup_;
  std::string search_path_;
  std::vector<std::string> constant_;  // NAME=VALUE
  std::vector<std::string> granted_;   // the same, rewritten for each task; empty if overridden
  std::vector<const char*> entries_;
  std::int64_t slots_ = 0;  // the latest task's, which hostfile_ gives
  std::string hostfile_;
};

}  // namespace bobbin::launcher
