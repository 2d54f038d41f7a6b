// What the options of sbatch and srun ask for. Opens no file and starts nothing.
#pragma once

#include <map>

#include "tools/slurm/notation.h"
#include "tools/slurm/words.h"

namespace bobbin::slurm {

enum class Program : std::uint8_t { kSbatch, kSrun };

// The warning before a time limit.
struct Alarm {
  int signal = 0;
  std::chrono::seconds lead{60};
  bool to_script = false;  // and not to its steps
};

struct JobRequest {
  enum class Per : std::uint8_t { kJob, kTask, kCore, kGpu };

  std::vector<Option> options;        // the last of each name
  std::vector<std::string> cautions;  // about those that are ignored

  std::optional<Array> array;
  std::optional<std::uint32_t> tasks;
  std::optional<std::uint32_t> cores_per_task;
  std::optional<std::uint32_t> cores_per_gpu;
  std::uint32_t gpus = 0;
  Per gpus_per = Per::kJob;
  std::int64_t memory_mb = 0;
  Per memory_per = Per::kJob;
  std::map<std::string, std::int64_t> resources;
  std::chrono::seconds time_limit{};
  std::optional<Alarm> alarm;
  bool has_ranks = true;  // among which its thread counts are divided
  bool may_requeue = true;
  bool keeps_environment = true;         // or only `exported` and the most basic variables
  std::vector<std::string> exported;     // NAME
  std::vector<std::string> assignments;  // NAME=VALUE

  [[nodiscard]] const Option* find(std::string_view name) const;
  [[nodiscard]] bool has(std::string_view name) const { return find(name) != nullptr; }
  // Of an option that is taken as it was typed.
  [[nodiscard]] std::string text(std::string_view name, std::string_view otherwise = "") const;

  [[nodiscard]] std::uint64_t all_gpus() const;
  [[nodiscard]] std::uint64_t task_cores() const;
  [[nodiscard]] std::uint64_t all_cores() const;
  [[nodiscard]] std::int64_t all_memory_mb() const;
};

// With `honoured`, less those that are only ignored or refused.
std::vector<Syntax> syntax_of(Program program, bool honoured = false);
// Later options replace earlier ones. One that cannot be honoured is refused if it could change the
// job's results, and otherwise draws a caution.
Result<JobRequest> make_request(Program program, std::span<const Option> options);

struct Invocation {
  JobRequest request;
  std::vector<std::string> command;
};
Result<Invocation> parse_invocation(Program program, Words words);

}  // namespace bobbin::slurm
