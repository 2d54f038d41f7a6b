#include "tools/slurm/rows.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <map>
#include <utility>

#include "am/batch/work_order.h"
#include "core/base/enum_name.h"
#include "core/channel/stored.h"
#include "tools/cli/views.h"
#include "tools/slurm/commands.h"

namespace bobbin::slurm {
namespace {

using control::JobInfo;
using control::JobState;
using control::TryRecord;

State state_of(JobState state) {
  switch (state) {
    case JobState::kRunning:
      return State::kRunning;
    case JobState::kSucceeded:
      return State::kCompleted;
    case JobState::kFailed:
      return State::kFailed;
    case JobState::kCancelled:
      return State::kCancelled;
    default:
      return State::kPending;
  }
}

// Of a task whose latest try has ended.
State state_after(const TaskExit& exit, const JobInfo& job) {
  if (exit.succeeded()) return State::kCompleted;
  if (exit.blameless() && !job.ended()) return State::kPending;
  if (exit.blameless()) {
    return job.state == JobState::kCancelled ? State::kCancelled : State::kNodeFail;
  }
  switch (exit.reason) {
    case EndReason::kTimeLimit:
      return State::kTimeout;
    case EndReason::kOutOfMemory:
      return State::kOutOfMemory;
    case EndReason::kStopped:
    case EndReason::kParentFailed:
      return State::kCancelled;
    default:
      return State::kFailed;
  }
}

struct Latest {
  JobInfo job;  // as of before the tries were read
  std::map<TaskKey, std::pair<State, TryRecord>> tasks;
};

Result<Latest> latest_tries(cli::Desk& desk, AppId id) {
  Latest latest;
  std::vector<TryRecord> running;
  BOBBIN_TRY(desk.each_page({id}, false, [&](control::Tries& page) {
    if (latest.job.id == AppId{}) latest.job = page.job;
    for (const TryRecord& record : page.ended) {
      latest.tasks[record.task.key] = {state_after(record.exit, latest.job), record};
    }
    running.insert(running.end(), page.running.begin(), page.running.end());
    return Status();
  }));
  for (const TryRecord& record : running) {
    auto& task = latest.tasks[record.task.key];
    if (task.second.task.key == TaskKey{} || task.second.task.number < record.task.number) {
      task = {State::kRunning, record};
    }
  }
  return latest;
}

Result<Row> plain_row(cli::Desk& desk, const std::shared_ptr<const Listed>& job) {
  const JobInfo& info = job->info;
  if (info.tasks.total > 1 || info.started == Stamp() || info.kind == control::JobKind::kYarn) {
    return Row{job, state_of(info.state)};
  }
  const Latest latest = BOBBIN_TRY(latest_tries(desk, info.id));
  if (latest.tasks.empty()) return Row{job, state_of(info.state)};
  const auto& [state, record] = latest.tasks.begin()->second;
  // It is to be tried again, or is about to end.
  const bool unsettled = state > State::kRunning && !latest.job.ended();
  if (state == State::kPending || (unsettled && state_of(info.state) == State::kPending)) {
    return Row{job, State::kPending};
  }
  return Row{job, unsettled ? State::kRunning : state, {}, record};
}

Status add_elements(cli::Desk& desk, const std::shared_ptr<const Listed>& job,
                    std::span<const Index> wanted, bool each, std::vector<Row>& rows) {
  const Latest latest = BOBBIN_TRY(latest_tries(desk, job->info.id));
  const State unrun = latest.job.ended() ? State::kCancelled : State::kPending;
  std::map<State, std::vector<Index>> together;
  for (const Index index : wanted) {
    const TaskKey key = job->task_of(index);
    if (key == TaskKey{}) continue;
    const auto task = latest.tasks.find(key);
    const State state = task != latest.tasks.end() ? task->second.first : unrun;
    if (task != latest.tasks.end() && state != State::kPending &&
        task->second.second.task.number > 0) {
      rows.push_back({job, state, {index}, task->second.second});
    } else if (each) {
      rows.push_back({job, state, {index}});
    } else {
      together[state].push_back(index);
    }
  }
  for (auto& [state, indices] : together) rows.push_back({job, state, std::move(indices)});
  return {};
}

Status add_rows(cli::Desk& desk, JobInfo info, std::span<const Index> indices,
                const Selection& selection, std::vector<Row>& rows) {
  const auto admits = [](const std::vector<std::string>& list, const auto& matches) {
    return list.empty() || std::ranges::any_of(list, matches);
  };
  const auto is_owner = [&](const std::string& user) {
    return user == std::to_string(info.user.value) || user == cli::user_name(info.user);
  };
  const auto is_name = [&](const std::string& name) { return name == info.name; };
  if (!admits(selection.users, is_owner) || !admits(selection.names, is_name)) return {};
  auto sbatch = info.kind == control::JobKind::kSubmitted
                    ? BOBBIN_TRY(stored_invocation(desk, info.id))
                    : std::nullopt;
  const auto job = std::make_shared<const Listed>(Listed{std::move(info), std::move(sbatch)});
  if (!admits(selection.partitions, [&](const std::string& partition) {
        return std::ranges::count(split(job->partition(), ","), partition) > 0 ||
               names_queue(partition, job->info.queue);
      })) {
    return {};
  }
  if (const Array* array = job->array()) {
    return add_elements(desk, job, indices.empty() ? array->indices : indices,
                        selection.each_element, rows);
  }
  if (indices.empty()) rows.push_back(BOBBIN_TRY(plain_row(desk, job)));
  return {};
}

}  // namespace

std::string_view long_name(State state) {
  return enum_name(state, {"PENDING", "RUNNING", "COMPLETED", "FAILED", "CANCELLED", "TIMEOUT",
                           "OUT_OF_MEMORY", "NODE_FAIL"});
}

// Slurm has OOM, which Nextflow does not know.
std::string_view short_name(State state) {
  return enum_name(state, {"PD", "R", "CD", "F", "CA", "TO", "F", "NF"});
}

Result<std::vector<State>> parse_states(std::span<const std::string> names) {
  constexpr auto kAbsent = std::to_array<std::string_view>(
      {"BF", "BOOT_FAIL", "CF", "CONFIGURING",  "CG", "COMPLETING", "DL", "DEADLINE",
       "PR", "PREEMPTED", "RQ", "REQUEUED",     "RS", "RESIZING",   "RV", "REVOKED",
       "S",  "SUSPENDED", "SE", "SPECIAL_EXIT", "ST", "STOPPED"});
  std::vector<State> states;
  for (const std::string& typed : names) {
    const std::string name = upper_case(typed) == "OOM" ? "OUT_OF_MEMORY" : upper_case(typed);
    const std::size_t before = states.size();
    for (int i = 0; i <= static_cast<int>(State::kNodeFail); ++i) {
      const auto state = static_cast<State>(i);
      if (name == "ALL" || name == long_name(state) || name == short_name(state)) {
        states.push_back(state);
      }
    }
    if (states.size() == before && std::ranges::count(kAbsent, name) == 0) {
      return Error{fmt::format("'{}' is not a job's state", typed),
                   "write one such as PD or RUNNING"};
    }
  }
  return states;
}

const Array* Listed::array() const {
  return sbatch && sbatch->request.array ? &*sbatch->request.array : nullptr;
}

std::string Listed::partition() const {
  const std::string queue = info.queue.substr(info.queue.rfind('.') + 1);
  return sbatch ? sbatch->request.text("partition", queue) : queue;
}

TaskKey Listed::task_of(Index index) const {
  const std::vector<Index>& all = array()->indices;
  const auto found = std::ranges::lower_bound(all, index);
  if (found == all.end() || *found != index) return {};
  return {static_cast<std::uint64_t>(found - all.begin()) + 1};
}

std::string Row::id() const {
  const std::uint64_t number = job->info.id.value;
  if (indices.empty()) return std::to_string(number);
  if (indices.size() == 1) return fmt::format("{}_{}", number, indices.front());
  const std::uint32_t limit = job->array()->at_once;
  // submitit reads no steps.
  return fmt::format("{}_[{}{}]", number, format_indices(indices, /*steps=*/false),
                     limit > 0 ? fmt::format("%{}", limit) : "");
}

Stamp Row::start() const {
  if (record) return record->started;
  return indices.empty() && state != State::kPending ? job->info.started : Stamp();
}

Duration Row::elapsed() const {
  if (start() == Stamp()) return {};
  if (!ended()) return stamp() - start();
  return record ? record->exit.wall_time : job->info.submitted + job->info.elapsed - start();
}

Result<std::vector<Row>> list_rows(cli::Desk& desk, const Selection& selection) {
  std::vector<Row> rows;
  for (const auto& [id, indices] : selection.jobs) {
    // A page tells a job that is unknown from a server that fails.
    auto info = desk.job(id);
    if (!info) {
      const auto page = desk.ask<control::Jobs>(control::PageJobs{{id.value - 1}});
      if (!page && page.error().code != ENOENT) return page.error();
      if (!page || page->jobs.empty() || page->jobs.front().id != id) continue;
      info = page->jobs.front();
    }
    BOBBIN_TRY(add_rows(desk, *std::move(info), indices, selection, rows));
  }
  std::vector<JobInfo> all;
  if (selection.jobs.empty()) {
    BOBBIN_TRY(desk.each_job({.ended_too = selection.ended_since.has_value(),
                              .since = selection.ended_since.value_or(Stamp())},
                             [&](JobInfo job) { all.push_back(std::move(job)); }));
  }
  for (JobInfo& info : all) BOBBIN_TRY(add_rows(desk, std::move(info), {}, selection, rows));
  std::erase_if(rows, [&](const Row& row) {
    return selection.states && std::ranges::count(*selection.states, row.state) == 0;
  });
  return rows;
}

Result<std::vector<JobName>> parse_job_names(std::span<const std::string> words) {
  std::vector<JobName> names;
  for (const std::string& word : words) {
    std::string name;
    for (const std::string& part : split(word, ", ")) {
      name += name.empty() ? part : "," + part;
      if (name.find('[') != std::string::npos && !name.ends_with(']')) continue;
      names.push_back(BOBBIN_TRY(parse_job_name(std::exchange(name, {}))));
    }
    // An empty variable must not come to mean every job.
    if (!name.empty() || word.find_first_not_of(", ") == std::string::npos) {
      return parse_job_name(word).error();
    }
  }
  return names;
}

Result<std::optional<Invocation>> stored_invocation(cli::Desk& desk, AppId id) {
  const auto stored = BOBBIN_TRY(desk.ask<control::Note>(id, control::ReadOrder{id}));
  const auto order = wire::decode_stored<batch::WorkOrder>(stored.text);
  if (!order || order->recipe.command.size() < 2 || order->recipe.command[1] != kScriptHost) {
    return std::optional<Invocation>();
  }
  auto parsed = parse_invocation(Program::kSbatch, Words(order->recipe.command).subspan(2));
  return parsed ? std::optional(*std::move(parsed)) : std::nullopt;
}

bool names_queue(std::string_view partition, std::string_view path) {
  return path == partition || path.ends_with(fmt::format(".{}", partition));
}

}  // namespace bobbin::slurm
