// A job as a launcher keeps it: everything that its tasks have in common, worked out once.
#pragma once

#include <array>
#include <string>
#include <vector>

#include "core/base/fd.h"
#include "isolation/launch/environment.h"
#include "isolation/launch/messages.h"
#include "isolation/launch/spawn.h"

namespace bobbin::launcher {

class Job {
 public:
  Job(AddJob job, std::vector<Fd> streams, const Setup& setup);
  Job(const Job&) = delete;
  Job& operator=(const Job&) = delete;

  [[nodiscard]] const JobContext& context() const { return context_; }
  [[nodiscard]] const std::string& output_dir() const { return output_dir_; }
  [[nodiscard]] const JobTerms& terms() const { return terms_; }
  // A job that asks for a warning has something to do before its end. So when a task runs out of
  // memory, only its largest process is killed at once.
  [[nodiscard]] bool ends_gently() const { return context_.warning_signal != 0; }

  // After it has succeeded, io_limit() is the line for io.max, or empty if the job has no rates.
  Status find_disk();
  [[nodiscard]] const std::string& io_limit() const { return io_limit_; }

  // A plan with the program and its surroundings. It points into this job and `start`, and is good
  // until the next call.
  SpawnPlan plan(const Start& start, const std::string& tmpdir);
  // Only the paths and the directory of such a plan, to explain an outcome that came late.
  SpawnPlan search(const std::string& program);

 private:
  void choose_limits();
  void find_program(const std::string& program);

  JobContext context_;
  std::string output_dir_;
  JobTerms terms_;
  std::vector<Fd> streams_;
  std::vector<ProcessLimit> limits_;  // those that differ from the launcher's
  bool renice_ = false;
  Environment environment_;
  std::string io_limit_;

  std::string program_;  // the latest task's, for which paths_ holds
  std::vector<std::string> path_texts_;
  std::vector<const char*> paths_{nullptr};
  std::vector<const char*> arguments_;
};

}  // namespace bobbin::launcher
