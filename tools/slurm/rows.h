// bobbin's jobs as Slurm sees them: a row for each job, or for each element of an array. All that
// is Slurm's alone comes from the words of the job's stored command.
#pragma once

#include <memory>

#include "tools/cli/queue/desk.h"
#include "tools/slurm/request.h"

namespace bobbin::slurm {

enum class State : std::uint8_t {
  kPending,
  kRunning,
  kCompleted,
  kFailed,
  kCancelled,
  kTimeout,
  kOutOfMemory,
  kNodeFail,
};
std::string_view long_name(State state);
std::string_view short_name(State state);
// By either name. Those of Slurm that no job here can have are left out.
Result<std::vector<State>> parse_states(std::span<const std::string> names);

struct Listed {
  control::JobInfo info;
  std::optional<Invocation> sbatch;  // if the caller submitted it so

  [[nodiscard]] const Array* array() const;
  [[nodiscard]] std::string partition() const;
  [[nodiscard]] TaskKey task_of(Index index) const;
};

struct Row {
  std::shared_ptr<const Listed> job;
  State state = State::kPending;
  std::vector<Index> indices;                // several, of elements that have not run
  std::optional<control::TryRecord> record;  // its running or last try

  [[nodiscard]] std::string id() const;
  [[nodiscard]] bool ended() const { return state > State::kRunning; }
  // Zero if it has not.
  [[nodiscard]] Stamp start() const;
  [[nodiscard]] Duration elapsed() const;
};

// An empty list leaves nothing out.
struct Selection {
  std::vector<JobName> jobs;  // those that are unknown give no rows
  std::vector<std::string> users;
  std::vector<std::string> names;
  std::vector<std::string> partitions;
  std::optional<std::vector<State>> states;
  std::optional<Stamp> ended_since;  // without `jobs`: also those that have ended
  bool each_element = false;
};
Result<std::vector<Row>> list_rows(cli::Desk& desk, const Selection& selection);
Result<std::vector<JobName>> parse_job_names(std::span<const std::string> words);

// What sbatch was given, if that is how the caller submitted the job.
Result<std::optional<Invocation>> stored_invocation(cli::Desk& desk, AppId id);
bool names_queue(std::string_view partition, std::string_view path);

}  // namespace bobbin::slurm
