// scancel and scontrol.
#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <set>

#include "core/base/text.h"
#include "core/config/paths.h"
#include "core/model/units.h"
#include "tools/slurm/commands.h"
#include "tools/slurm/fields.h"
#include "tools/slurm/signals.h"

namespace bobbin::slurm {
namespace {

using control::SteerTask;

// Each takes a connection, and a shared server gives a user only so many.
constexpr std::size_t kCancelledTogether = 64;

constexpr auto kScancelSyntax = std::to_array<Syntax>({{"batch", 'b', Takes::kNothing},
                                                       {"full", 'f', Takes::kNothing},
                                                       {"jobname"},
                                                       {"me", 0, Takes::kNothing},
                                                       {"name", 'n'},
                                                       {"partition", 'p'},
                                                       {"quiet", 'Q', Takes::kNothing},
                                                       {"signal", 's'},
                                                       {"state", 't'},
                                                       {"user", 'u'}});
constexpr auto kScontrolSyntax =
    std::to_array<Syntax>({{"details", 'd', Takes::kNothing}, {"oneliner", 'o', Takes::kNothing}});

Status steer(cli::Desk& desk, const Row& row, SteerTask::Action action, int signal = 0) {
  const AppId job = row.job->info.id;
  if (row.indices.empty()) BOBBIN_TRY(desk.ask<control::Done>(SteerTask{job, {}, action, signal}));
  // From the last, so that no waiting one starts on the cores of one before it.
  for (std::size_t i = row.indices.size(); i-- > 0;) {
    const TaskKey task = row.job->task_of(row.indices[i]);
    BOBBIN_TRY(desk.ask<control::Done>(SteerTask{job, task, action, signal}));
  }
  return {};
}

// Refuses one that is not there.
Result<std::vector<Row>> rows_named(cli::Desk& desk, const JobName& name) {
  BOBBIN_TRY(desk.job(name.job));
  auto rows = BOBBIN_TRY(list_rows(desk, {.jobs = {name}}));
  if (!rows.empty()) return rows;
  return Error{
      fmt::format("job {} has no element {}", name.job.value, format_indices(name.indices, true))};
}

// All are asked for before any is waited for, so that their grace periods overlap.
int cancel_whole(cli::Desk& desk, std::span<const AppId> ids) {
  int status = 0;
  for (std::span<const AppId> rest = ids; !rest.empty();) {
    const auto some = rest.first(std::min(rest.size(), kCancelledTogether));
    rest = rest.subspan(some.size());
    std::vector<am::Connection> asked;
    for (const AppId id : some.subspan(1)) {
      auto connection = am::Connection::open(cli::Desk::options());
      if (!connection) break;
      connection->socket().send(control::Call(control::Cancel{id}));
      if (connection->socket().flush()) asked.push_back(*std::move(connection));
    }
    for (const AppId id : some) {
      const auto done = desk.ask<control::Done>(id, control::Cancel{id});
      if (!done) status = complain(done.error());
    }
  }
  return status;
}

// What waits goes first, so that it does not start on the cores of what ran.
int cancel_rows(cli::Desk& desk, std::span<const Row> rows, const Selection& selection) {
  std::set<AppId> named_whole;
  for (const JobName& name : selection.jobs) {
    if (name.indices.empty()) named_whole.insert(name.job);
  }
  const auto is_whole = [&](const Row& row) {
    const control::JobInfo& job = row.job->info;
    if (row.indices.empty() || row.indices.size() == job.tasks.total) return true;
    return !selection.states && (selection.jobs.empty() || named_whole.contains(job.id));
  };
  int status = 0;
  for (const State state : {State::kPending, State::kRunning}) {
    std::set<AppId> whole;
    for (const Row& row : rows) {
      if (row.state == state && is_whole(row)) whole.insert(row.job->info.id);
    }
    // The latest first, so that none is set free by the end of one that it comes after.
    status = std::max(status, cancel_whole(desk, std::vector(whole.rbegin(), whole.rend())));
    for (const Row& row : rows) {
      if (row.state != state || is_whole(row)) continue;
      const Status done = steer(desk, row, SteerTask::Action::kCancel);
      if (!done) status = complain(done.error());
    }
  }
  return status;
}

Status signal_row(cli::Desk& desk, const Row& row, int signal, const CommandLine& line) {
  if (!row.job->sbatch) {
    // A script's first process would not pass a bare signal on to its steps.
    if (row.job->info.user.value == ::geteuid()) {
      return steer(desk, row, SteerTask::Action::kSignal, signal);
    }
    return Error{fmt::format("job {} is another user's", row.id()), "only its owner can signal it"};
  }
  for (const bool to_script : {false, true}) {
    if (!line.find("full") && line.find("batch").has_value() != to_script) continue;
    const int envelope = BOBBIN_TRY(envelope_for({signal, to_script}));
    BOBBIN_TRY(steer(desk, row, SteerTask::Action::kSignal, envelope));
  }
  return {};
}

Status requeue(cli::Desk& desk, const JobName& name) {
  const auto rows = BOBBIN_TRY(rows_named(desk, name));
  const Listed& job = *rows.front().job;
  if (job.sbatch && !job.sbatch->request.may_requeue) {
    return Error{fmt::format("job {} was submitted with --no-requeue", name.job.value)};
  }
  if (name.indices.empty() && job.info.ended() && job.info.state != control::JobState::kSucceeded) {
    BOBBIN_TRY(desk.ask<control::Jobs>(name.job, control::Rerun{name.job}));
    return {};
  }
  if (std::ranges::all_of(rows, &Row::ended)) {
    const bool succeeded = rows.front().state == State::kCompleted;
    return Error{fmt::format("job {} has ended", rows.front().id()),
                 succeeded ? "bobbin runs no success again, so submit it anew"
                           : fmt::format("once the array has ended, requeue all of {}, which runs "
                                         "only what has not succeeded",
                                         name.job.value)};
  }
  for (const Row& row : rows) {
    if (row.state == State::kRunning) BOBBIN_TRY(steer(desk, row, SteerTask::Action::kRequeue));
  }
  return {};
}

Status set_hold(cli::Desk& desk, const JobName& name, bool held) {
  if (!name.indices.empty()) {
    return Error{"bobbin cannot hold or release part of an array",
                 fmt::format("name all of it, {}", name.job.value)};
  }
  BOBBIN_TRY(desk.ask<control::Jobs>(name.job, control::Hold{name.job, held}));
  return {};
}

std::string describe_row(const Row& row, bool one_line) {
  const auto of = [&](std::string_view name) { return (*field_by_name(name))->text(row); };
  const auto letter = [&](char c) { return (*field_by_letter(c))->text(row); };
  const auto or_null = [](const std::string& text) { return text.empty() ? "(null)" : text; };
  const std::string array =
      row.indices.empty() ? ""
                          : fmt::format("ArrayJobId={} ArrayTaskId={} ", letter('F'), letter('K'));
  const std::array lines{
      fmt::format("JobId={} {}JobName={}", of("JobIDRaw"), array, of("JobName")),
      fmt::format("UserId={}({}) Priority={} Account={}", of("User"), of("UID"), of("Priority"),
                  or_null(of("Account"))),
      fmt::format("JobState={} Reason={} Dependency={}", of("State"), of("Reason"),
                  or_null(letter('E'))),
      fmt::format("Restarts={} ExitCode={}",
                  row.record ? std::max<std::uint64_t>(row.record->task.number, 1) - 1 : 0,
                  of("ExitCode")),
      fmt::format("RunTime={} TimeLimit={}", of("Elapsed"), of("Timelimit")),
      fmt::format("SubmitTime={} StartTime={} EndTime={}", of("Submit"), of("Start"), of("End")),
      fmt::format("Partition={} NodeList={}", of("Partition"), or_null(letter('N'))),
      fmt::format("NumNodes=1 NumCPUs={} MinMemoryNode={}", of("NCPUS"), of("ReqMem")),
      fmt::format("Command={}", or_null(letter('o'))),
      fmt::format("WorkDir={}", or_null(of("WorkDir"))),
      fmt::format("StdErr={}", or_null(of("StdErr"))),
      fmt::format("StdOut={}", or_null(of("StdOut")))};
  std::string text;
  for (const std::string& line : lines) {
    text.append(text.empty() ? "" : one_line ? " " : "\n   ").append(printable(line));
  }
  return text + (one_line ? "\n" : "\n\n");
}

Result<int> show(const CommandLine& line) {
  const std::string what = line.operands.size() > 1 ? line.operands[1] : "";
  const Words rest = Words(line.operands).subspan(std::min<std::size_t>(line.operands.size(), 2));
  std::string text;
  if (what == "hostname" || what == "hostnames") {
    const std::string list = rest.empty() ? environment_value("SLURM_JOB_NODELIST") : rest.front();
    if (list.empty() || list.find('[') != std::string::npos) {
      return Error{"give plain host names", "in a job, SLURM_JOB_NODELIST has the only one"};
    }
    for (const std::string& host : split(list, ",")) text.append(printable(host)).push_back('\n');
    return answer(text);
  }
  if (what != "job" && what != "jobs" && what != "jobid") {
    return Error{fmt::format("bobbin's scontrol cannot show '{}'", what),
                 "it shows job and hostnames"};
  }
  cli::Desk desk;
  const auto names = BOBBIN_TRY(parse_job_names(rest));
  for (const JobName& name : names) BOBBIN_TRY(rows_named(desk, name));
  for (const Row& row : BOBBIN_TRY(list_rows(desk, {.jobs = names}))) {
    text += describe_row(row, line.find("oneliner").has_value());
  }
  return answer(text);
}

}  // namespace

Result<int> scancel(Words words) {
  const auto line = BOBBIN_TRY(parse_command_line(words, kScancelSyntax, true));
  if (const auto helped = answer_help(line, "scancel [OPTION...] [ID...]", kScancelSyntax)) {
    return *helped;
  }
  Selection selection{.users = line.list("user"),
                      .names = line.list(line.find("name") ? "name" : "jobname"),
                      .partitions = line.list("partition")};
  selection.jobs = BOBBIN_TRY(parse_job_names(line.operands));
  if (line.find("me")) selection.users = {std::to_string(::geteuid())};
  if (line.find("state")) selection.states = BOBBIN_TRY(parse_states(line.list("state")));
  if (selection.jobs.empty() && selection.users.empty()) {
    if (selection.names.empty() && selection.partitions.empty() && !selection.states) {
      return Error{"no job is named", "give ids, or --me for all your jobs"};
    }
    selection.users = {std::to_string(::geteuid())};
  }
  const int signal = BOBBIN_TRY(parse_signal(line.find("signal").value_or("KILL")));

  cli::Desk desk;
  int status = 0;
  for (const JobName& name : selection.jobs) {
    const auto there = rows_named(desk, name);
    if (!there && !line.find("quiet")) status = complain(there.error());
  }
  const auto rows = BOBBIN_TRY(list_rows(desk, selection));
  if (signal == SIGKILL) return std::max(status, cancel_rows(desk, rows, selection));
  bool any = selection.jobs.empty();
  for (const Row& row : rows) {
    if (row.state != State::kRunning) continue;
    any = true;
    if (const Status sent = signal_row(desk, row, signal, line); !sent)
      status = complain(sent.error());
  }
  if (!any && status == 0 && !line.find("quiet"))
    return Error{"nothing runs that could be signalled"};
  return status;
}

Result<int> scontrol(Words words) {
  const auto line = BOBBIN_TRY(parse_command_line(words, kScontrolSyntax, true));
  if (const auto helped = answer_help(
          line, "scontrol requeue|hold|release ID... | show job [ID] | show hostnames [LIST]",
          kScontrolSyntax)) {
    return *helped;
  }
  const std::string verb = line.operands.empty() ? "" : line.operands.front();
  if (verb == "show") return show(line);
  if (verb != "requeue" && verb != "hold" && verb != "uhold" && verb != "release") {
    return Error{fmt::format("bobbin's scontrol has no command '{}'", verb),
                 "it has requeue, hold, release and show"};
  }
  const auto names = BOBBIN_TRY(parse_job_names(Words(line.operands).subspan(1)));
  if (names.empty()) return Error{"no job is named"};
  // A job that requeues itself has this process stopped too, and would take that for a failure.
  if (verb == "requeue") (void)std::signal(SIGTERM, SIG_IGN);
  cli::Desk desk;
  int status = 0;
  for (const JobName& name : names) {
    const Status done =
        verb == "requeue" ? requeue(desk, name) : set_hold(desk, name, verb != "release");
    if (!done) status = complain(done.error());
  }
  return status;
}

}  // namespace bobbin::slurm
