// How a job's steps find each other: a file in the memory of the job's first process. Each srun
// locks a byte for its step and one for each core that it uses, so the kernel keeps the accounts
// however it ends.
#pragma once

#include <sys/types.h>

#include <cstdint>
#include <optional>
#include <vector>

#include "core/base/fd.h"

namespace bobbin::slurm {

class Ledger {
 public:
  // For the job's first process. Names it in the environment.
  static Result<Ledger> create(std::uint32_t cores);
  // That of the job that the caller runs in, if sbatch submitted it.
  static std::optional<Ledger> join();

  [[nodiscard]] std::uint32_t cores() const { return head_.cores; }
  // The process through which bobbin stops the job.
  [[nodiscard]] pid_t launcher() const { return head_.launcher; }

  // Waits for so many free cores, which are the caller's until it exits.
  Status take_cores(std::uint32_t count);
  // Enters the caller as a step, and returns its number.
  Result<std::uint32_t> enter();
  // The srun of each running step.
  [[nodiscard]] std::vector<pid_t> steps() const;

 private:
  // A byte for each step follows.
  struct Head {
    std::uint64_t job = 0;
    std::uint64_t task = 0;
    pid_t launcher = 0;
    std::uint32_t cores = 0;
  };

  Ledger(Fd file, Head head) : file_(std::move(file)), head_(head) {}

  Fd file_;
  Head head_;
};

}  // namespace bobbin::slurm
