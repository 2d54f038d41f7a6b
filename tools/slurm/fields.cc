#include "tools/slurm/fields.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <ctime>
#include <filesystem>

#include "tools/cli/views.h"
#include "tools/slurm/processes.h"

namespace bobbin::slurm {
namespace {

using Text = std::string;

std::chrono::seconds in_seconds(Duration time) {
  return std::chrono::duration_cast<std::chrono::seconds>(time);
}

Text local_time(Stamp time) {
  const std::time_t seconds = in_seconds(time).count();
  std::tm parts{};
  if (time == Stamp() || ::localtime_r(&seconds, &parts) == nullptr) return "Unknown";
  std::array<char, 32> text{};
  return {text.data(), std::strftime(text.data(), text.size(), "%Y-%m-%dT%H:%M:%S", &parts)};
}

Text option_text(const Row& row, std::string_view name) {
  return row.job->sbatch ? row.job->sbatch->request.text(name) : "";
}

Text raw_id_of(const Row& row) {
  return raw_id(row.job->info.id,
                row.indices.size() == 1 ? std::optional(row.indices.front()) : std::nullopt);
}

Text cores_of(const Row& row) {
  if (!row.record && row.job->sbatch) return std::to_string(row.job->sbatch->request.all_cores());
  const control::JobInfo& job = row.job->info;
  const std::int64_t granted = row.record
                                   ? row.record->size.millicores()
                                   : std::max(job.granted.millicores(), job.usage.millicores);
  return std::to_string((granted + kMilli - 1) / kMilli);
}

Text memory_of(const Row& row) {
  const std::int64_t mb = row.job->sbatch ? row.job->sbatch->request.all_memory_mb()
                          : row.record    ? row.record->size.memory_mb()
                                          : 0;
  if (mb == 0) return "0";
  return mb % 1024 == 0 ? fmt::format("{}G", mb / 1024) : fmt::format("{}M", mb);
}

Duration limit_of(const Row& row) {
  if (row.job->sbatch) return row.job->sbatch->request.time_limit;
  return row.record ? row.record->time_limit : Duration();
}

Text limit_text(const Row& row, Duration used, bool padded) {
  return limit_of(row) == Duration() ? "UNLIMITED"
                                     : format_span(in_seconds(limit_of(row) - used), padded);
}

Text reason_of(const Row& row) {
  const control::JobInfo& job = row.job->info;
  if (row.state == State::kFailed) return "NonZeroExitCode";
  if (row.state == State::kTimeout) return "TimeLimit";
  if (row.state == State::kOutOfMemory) return "OutOfMemory";
  if (row.state != State::kPending) return "None";
  if (job.state == control::JobState::kHeld) return "JobHeldUser";
  if (job.waiting == WaitReason::kOwnLimit) return "JobArrayTaskLimit";
  if (job.waiting == WaitReason::kNone && !job.parents.empty() && job.started == Stamp()) {
    return "Dependency";
  }
  return job.waiting == WaitReason::kNone ? "Priority" : "Resources";
}

Text nodes_of(const Row& row, std::string_view otherwise) {
  return row.start() == Stamp() ? Text(otherwise) : node_name();
}

// "CODE:SIGNAL"
Text exit_of(const Row& row) {
  if (!row.record || !row.ended()) return row.state == State::kFailed ? "1:0" : "0:0";
  const TaskExit& exit = row.record->exit;
  return fmt::format("{}:{}", exit.signal != 0 ? 0 : exit.exit_code, exit.signal);
}

Text peak_of(const Row& row) {
  if (!row.ended() || row.start() == Stamp()) return "";
  const std::int64_t bytes =
      row.record ? row.record->exit.peak_memory_bytes : row.job->info.usage.peak_memory_bytes;
  return fmt::format("{}K", bytes >> 10);
}

Text cpu_time_of(const Row& row) {
  const Duration whole = row.indices.empty() ? row.job->info.usage.cpu_time : Duration();
  return format_span(in_seconds(row.record ? row.record->exit.cpu_time : whole), true);
}

std::chrono::seconds core_time_of(const Row& row) {
  return in_seconds(row.elapsed() *
                    static_cast<std::int64_t>(parse_number(cores_of(row)).value_or(0)));
}

std::uint64_t gpus_of(const Row& row) {
  return row.job->sbatch ? row.job->sbatch->request.all_gpus() : 0;
}

Text resources_of(const Row& row) {
  Text text = "cpu=" + cores_of(row);
  if (gpus_of(row) > 0) text += fmt::format(",gres/gpu={}", gpus_of(row));
  if (memory_of(row) != "0") text += ",mem=" + memory_of(row);
  return text + ",node=1";
}

Text file_of(const Row& row, std::string_view option) {
  if (!row.job->sbatch) return "";
  const JobRequest& request = row.job->sbatch->request;
  const control::JobInfo& job = row.job->info;
  Text path = request.text(option, output_pattern(request));
  if (row.indices.size() <= 1) {
    Place place{job.id, {}, job.name, cli::user_name(job.user), node_name()};
    if (!row.indices.empty()) place.index = row.indices.front();
    path = expand_pattern(path, place);
  }
  return std::filesystem::path(request.text("chdir")) / path;
}

constexpr auto kFields = std::to_array<Field>({
    {'i', "JOBID", "JobID", -12, [](const Row& row) { return row.id(); }},
    {'A', "JOBID", "JobIDRaw", -12, raw_id_of},
    {'F', "ARRAY_JOB_ID", "", 0, [](const Row& row) { return raw_id(row.job->info.id, {}); }},
    {'K', "ARRAY_TASK_ID", "", 0,
     [](const Row& row) {
       return row.indices.empty() ? "N/A" : format_indices(row.indices, true);
     }},
    {'j', "NAME", "JobName", 10, [](const Row& row) { return row.job->info.name; }},
    {'P', "PARTITION", "Partition", 10, [](const Row& row) { return row.job->partition(); }},
    {'u', "USER", "User", 9, [](const Row& row) { return cli::user_name(row.job->info.user); }},
    {'U', "UID", "UID", 6, [](const Row& row) { return std::to_string(row.job->info.user.value); }},
    {'a', "ACCOUNT", "Account", 10, [](const Row& row) { return option_text(row, "account"); }},
    {'k', "COMMENT", "Comment", 14, [](const Row& row) { return option_text(row, "comment"); }},
    {'w', "WCKEY", "WCKey", 10, [](const Row& row) { return option_text(row, "wckey"); }},
    {'E', "DEPENDENCY", "", 0, [](const Row& row) { return option_text(row, "dependency"); }},
    {'o', "COMMAND", "", 0,
     [](const Row& row) { return row.job->sbatch ? row.job->sbatch->command.front() : ""; }},
    {'Z', "WORK_DIR", "WorkDir", 20, [](const Row& row) { return option_text(row, "chdir"); }},
    {'t', "ST", "", 0, [](const Row& row) { return Text(short_name(row.state)); }},
    {'T', "STATE", "State", 10, [](const Row& row) { return Text(long_name(row.state)); }},
    {'r', "REASON", "Reason", 22, reason_of},
    {'R', "NODELIST(REASON)", "", 0,
     [](const Row& row) { return nodes_of(row, fmt::format("({})", reason_of(row))); }},
    {'N', "NODELIST", "", 0, [](const Row& row) { return nodes_of(row, ""); }},
    {0, "", "NodeList", 15, [](const Row& row) { return nodes_of(row, "None assigned"); }},
    {'D', "NODES", "NNodes", 8, [](const Row&) { return Text("1"); }},
    {'C', "CPUS", "NCPUS", 10, cores_of},
    {0, "", "AllocCPUS", 10, cores_of},
    {0, "", "ReqCPUS", 8, cores_of},
    {'m', "MIN_MEMORY", "ReqMem", 10, memory_of},
    {0, "", "MaxRSS", 10, peak_of},
    {0, "", "StdOut", 20, [](const Row& row) { return file_of(row, "output"); }},
    {0, "", "StdErr", 20, [](const Row& row) { return file_of(row, "error"); }},
    {0, "", "ExitCode", 8, exit_of},
    {'Q', "PRIORITY", "Priority", 10,
     [](const Row& row) { return std::to_string(row.job->info.priority); }},
    {'V', "SUBMIT_TIME", "Submit", 19,
     [](const Row& row) { return local_time(row.job->info.submitted); }},
    {'S', "START_TIME", "Start", 19, [](const Row& row) { return local_time(row.start()); }},
    {'e', "END_TIME", "End", 19,
     [](const Row&
            row) { return local_time(row.ended() ? row.start() + row.elapsed() : Stamp()); }},
    {'M', "TIME", "", 0,
     [](const Row& row) { return format_span(in_seconds(row.elapsed()), false); }},
    {0, "", "Elapsed", 10,
     [](const Row& row) { return format_span(in_seconds(row.elapsed()), true); }},
    {0, "", "ElapsedRaw", 10,
     [](const Row& row) { return std::to_string(in_seconds(row.elapsed()).count()); }},
    {0, "", "CPUTime", 10, [](const Row& row) { return format_span(core_time_of(row), true); }},
    {0, "", "CPUTimeRAW", 10,
     [](const Row& row) { return std::to_string(core_time_of(row).count()); }},
    {0, "", "AllocTRES", 10,
     [](const Row& row) { return row.start() == Stamp() ? "" : resources_of(row); }},
    {0, "", "ReqTRES", 10, resources_of},
    {'b', "TRES_PER_NODE", "", 0,
     [](const Row&
            row) { return gpus_of(row) > 0 ? fmt::format("gres/gpu:{}", gpus_of(row)) : "N/A"; }},
    {0, "", "TotalCPU", 10, cpu_time_of},
    {'l', "TIME_LIMIT", "", 0, [](const Row& row) { return limit_text(row, {}, false); }},
    {'L', "TIME_LEFT", "", 0, [](const Row& row) { return limit_text(row, row.elapsed(), false); }},
    {0, "", "Timelimit", 10, [](const Row& row) { return limit_text(row, {}, true); }},
});

}  // namespace

Result<const Field*> field_by_letter(char letter) {
  std::string known;
  for (const Field& field : kFields) {
    if (field.letter == 0) continue;
    if (field.letter == letter) return &field;
    known += fmt::format(" %{}", field.letter);
  }
  return Error{fmt::format("bobbin's squeue has no field %{}", letter), "it has" + known};
}

Result<const Field*> field_by_long_name(std::string_view name) {
  constexpr auto kLetters = std::to_array<std::pair<std::string_view, char>>(
      {{"ACCOUNT", 'a'},    {"ARRAYJOBID", 'F'}, {"ARRAYTASKID", 'K'}, {"COMMAND", 'o'},
       {"COMMENT", 'k'},    {"DEPENDENCY", 'E'}, {"ENDTIME", 'e'},     {"JOBARRAYID", 'i'},
       {"JOBID", 'A'},      {"MINMEMORY", 'm'},  {"NAME", 'j'},        {"NODELIST", 'N'},
       {"NUMCPUS", 'C'},    {"NUMNODES", 'D'},   {"PARTITION", 'P'},   {"REASON", 'r'},
       {"REASONLIST", 'R'}, {"STARTTIME", 'S'},  {"STATE", 'T'},       {"STATECOMPACT", 't'},
       {"SUBMITTIME", 'V'}, {"TIMELEFT", 'L'},   {"TIMELIMIT", 'l'},   {"TIMEUSED", 'M'},
       {"USERID", 'U'},     {"USERNAME", 'u'},   {"WORKDIR", 'Z'}});
  std::string known;
  for (const auto& [word, letter] : kLetters) {
    if (word == upper_case(name)) return field_by_letter(letter);
    known += fmt::format(" {}", word);
  }
  return Error{fmt::format("bobbin's squeue has no field '{}'", name), "it has" + known};
}

Result<const Field*> field_by_name(std::string_view name) {
  std::string known;
  for (const Field& field : kFields) {
    if (field.name.empty()) continue;
    if (!name.empty() && upper_case(field.name).starts_with(upper_case(name))) return &field;
    known += fmt::format(" {}", field.name);
  }
  return Error{fmt::format("bobbin's sacct has no field '{}'", name), "it has" + known};
}

}  // namespace bobbin::slurm
