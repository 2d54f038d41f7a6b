#include "tools/slurm/request.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "core/model/units.h"
#include "tools/slurm/signals.h"

namespace bobbin::slurm {
namespace {

using Per = JobRequest::Per;

// More of anything is a slip, and products of these cannot overflow.
constexpr std::uint64_t kMaxCount = 1'000'000;

enum class Fate : std::uint8_t { kHonoured, kIgnored, kRefused };

struct Term {
  Syntax syntax;
  std::optional<Program> only;
  Fate fate = Fate::kHonoured;
  const char* why = "";  // it is not honoured
};

constexpr Takes kFlag = Takes::kNothing;
constexpr Takes kMaybe = Takes::kOptionalValue;
constexpr Program kBatch = Program::kSbatch;
constexpr Program kStep = Program::kSrun;

constexpr Term ignored(Syntax syntax, const char* why) { return {syntax, {}, Fate::kIgnored, why}; }
constexpr Term refused(Syntax syntax, const char* why) { return {syntax, {}, Fate::kRefused, why}; }

constexpr const char* kOneMachine = "there is one machine";
constexpr const char* kOwnPlacement = "bobbin chooses a job's cores and devices itself";
constexpr const char* kOwnOrder = "bobbin's queues decide the order";
constexpr const char* kNoMail = "bobbin sends no mail";
constexpr const char* kNoHooks = "bobbin runs nothing but the job";

constexpr auto kTerms = std::to_array<Term>({
    {{"account", 'A'}},
    {{"array", 'a'}, kBatch},
    {{"chdir", 'D'}},
    {{"comment"}},
    {{"cpus-per-gpu"}},
    {{"cpus-per-task", 'c'}},
    {{"dependency", 'd'}},
    {{"error", 'e'}},
    {{"exact", 0, kFlag}, kStep},
    {{"exclusive", 0, kMaybe}},
    {{"export"}},
    {{"gpus", 'G'}},
    {{"gpus-per-node"}},
    {{"gpus-per-task"}},
    {{"gres"}},
    {{"hold", 'H', kFlag}, kBatch},
    {{"input", 'i'}},
    {{"job-name", 'J'}},
    {{"kill-on-bad-exit", 'K', kMaybe}, kStep},
    {{"label", 'l', kFlag}, kStep},
    {{"licenses", 'L'}},
    {{"mem"}},
    {{"mem-per-cpu"}},
    {{"mem-per-gpu"}},
    {{"mpi"}, kStep},
    {{"no-requeue", 0, kFlag}, kBatch},
    {{"nodes", 'N'}},
    {{"ntasks", 'n'}},
    {{"ntasks-per-node"}},
    {{"open-mode"}},
    {{"output", 'o'}},
    {{"overcommit", 'O', kFlag}},
    {{"overlap", 0, kFlag}, kStep},
    {{"parsable", 0, kFlag}, kBatch},
    {{"partition", 'p'}},
    {{"pty", 0, kFlag}, kStep},
    {{"quiet", 'Q', kFlag}},
    {{"requeue", 0, kFlag}, kBatch},
    {{"signal"}},
    {{"tasks-per-node"}},
    {{"time", 't'}},
    {{"unbuffered", 'u', kFlag}, kStep},
    {{"wait", 'W', kFlag}, kBatch},
    {{"wckey"}},
    {{"whole", 0, kFlag}, kStep},
    {{"wrap"}, kBatch},
    {{"relative", 'r'}, kStep, Fate::kIgnored, kOneMachine},
    {{"wait", 'W'}, kStep, Fate::kIgnored, "a step waits for all its tasks, unless given -K"},
    ignored({"acctg-freq"}, "bobbin samples use by itself"),
    ignored({"clusters", 'M'}, kOneMachine),
    ignored({"constraint", 'C'}, kOneMachine),
    ignored({"contiguous", 0, kFlag}, kOneMachine),
    ignored({"cores-per-socket"}, kOwnPlacement),
    ignored({"cpu-bind"}, kOwnPlacement),
    ignored({"cpu_bind"}, kOwnPlacement),
    ignored({"cpu-freq"}, "bobbin sets no frequency"),
    ignored({"distribution", 'm'}, kOwnPlacement),
    ignored({"exclude", 'x'}, kOneMachine),
    ignored({"extra-node-info", 'B'}, kOwnPlacement),
    ignored({"get-user-env", 0, kMaybe}, "bobbin runs no login shell"),
    ignored({"gpu-bind"}, kOwnPlacement),
    ignored({"gres-flags"}, kOwnPlacement),
    ignored({"hint"}, kOwnPlacement),
    ignored({"kill-on-invalid-dep"}, "a job whose dependency fails is always cancelled"),
    ignored({"mail-type"}, kNoMail),
    ignored({"mail-user"}, kNoMail),
    ignored({"mem-bind"}, kOwnPlacement),
    ignored({"mem_bind"}, kOwnPlacement),
    ignored({"nice", 0, kMaybe}, kOwnOrder),
    ignored({"no-kill", 'k', kMaybe}, kOneMachine),
    ignored({"nodelist", 'w'}, kOneMachine),
    ignored({"ntasks-per-core"}, kOwnPlacement),
    ignored({"oversubscribe", 's', kFlag}, "a job's cores are its own"),
    ignored({"prefer"}, kOneMachine),
    ignored({"priority"}, kOwnOrder),
    ignored({"profile"}, "bobbin samples use by itself"),
    ignored({"propagate", 0, kMaybe}, "a job gets all of your limits"),
    ignored({"qos", 'q'}, kOwnOrder),
    ignored({"reservation"}, kOwnOrder),
    ignored({"sockets-per-node"}, kOwnPlacement),
    ignored({"switches"}, kOneMachine),
    ignored({"threads-per-core"}, kOwnPlacement),
    ignored({"time-min"}, "a job gets all of its --time"),
    ignored({"tmp"}, "TMPDIR has no quota"),
    ignored({"use-min-nodes", 0, kFlag}, kOneMachine),
    ignored({"verbose", 'v', kFlag}, "there is no more to say"),
    refused({"begin", 'b'}, "a job starts when there is room, or with --hold when it is released"),
    refused({"container"}, kNoHooks),
    refused({"deadline"}, "a job waits however long it takes"),
    refused({"epilog"}, kNoHooks),
    refused({"export-file"}, "variables come from the environment and --export"),
    refused({"gid"}, "a job runs as its submitter"),
    refused({"immediate", 'I', kMaybe}, "a job waits however long it takes"),
    refused({"jobid"}, "a step starts only from inside its job"),
    refused({"multi-prog", 0, kFlag}, "all tasks run one command, which may test SLURM_PROCID"),
    refused({"ntasks-per-gpu"}, "only --ntasks and --ntasks-per-node count tasks"),
    refused({"ntasks-per-socket"}, "only --ntasks and --ntasks-per-node count tasks"),
    refused({"prolog"}, kNoHooks),
    refused({"task-epilog"}, kNoHooks),
    refused({"task-prolog"}, kNoHooks),
    refused({"test-only", 0, kFlag}, "the job would be submitted"),
    refused({"uid"}, "a job runs as its submitter"),
});

Result<std::uint32_t> parse_count(std::string_view text, std::uint64_t least) {
  const auto number = parse_number(text);
  if (number && *number >= least && *number <= kMaxCount)
    return static_cast<std::uint32_t>(*number);
  return Error{fmt::format("'{}' is not a whole number from {} to {}", text, least, kMaxCount)};
}

// "2", "a100:2" or "a100".
Status take_gpus(JobRequest& request, std::string_view text, Per per) {
  const std::size_t colon = text.rfind(':');
  const bool counted = colon != std::string_view::npos || text.find_first_of("-0123456789") == 0;
  request.gpus = counted ? BOBBIN_TRY(parse_count(text.substr(colon + 1), 0)) : 1;
  request.gpus_per = per;
  if (!text.empty() && (colon != std::string_view::npos || !counted)) {
    request.cautions.push_back(
        fmt::format("the GPU type '{}' is ignored: any GPU is granted", text.substr(0, colon)));
  }
  return {};
}

// "gpu:2,matlab,scratch:50".
Status take_resources(JobRequest& request, std::string_view text) {
  for (const std::string& part : split(text, ",")) {
    const std::size_t colon = std::min(part.find(':'), part.size());
    const std::string name = part.substr(0, colon);
    const std::string amount = colon < part.size() ? part.substr(colon + 1) : "1";
    if (name == "gpu") {
      BOBBIN_TRY(take_gpus(request, amount, Per::kJob));
    } else if (upper_case(name) != "NONE") {
      request.resources[name] = BOBBIN_TRY(parse_amount(amount));
    }
  }
  return {};
}

// "[B:]SIGNAL[@SECONDS]"
Result<Alarm> parse_alarm(std::string_view text) {
  Alarm alarm;
  if (const std::size_t colon = text.find(':'); colon != std::string_view::npos) {
    const std::string flags = upper_case(text.substr(0, colon));
    if (flags.find_first_not_of("BR") != std::string::npos) {
      return Error{"only B: may come before the signal"};
    }
    alarm.to_script = flags.find('B') != std::string::npos;
    text.remove_prefix(colon + 1);
  }
  const std::size_t at = text.find('@');
  alarm.signal = BOBBIN_TRY(parse_signal(text.substr(0, at)));
  BOBBIN_TRY(envelope_for({alarm.signal}));
  if (at != std::string_view::npos) {
    alarm.lead = std::chrono::seconds(BOBBIN_TRY(parse_count(text.substr(at + 1), 0)));
  }
  return alarm;
}

// "ALL,A=1,B='2,3',C": only a value that is all in quotes may hold commas.
Status take_exports(JobRequest& request, std::string_view text) {
  request.keeps_environment = false;
  while (!text.empty()) {
    std::size_t end = std::min(text.find_first_of(",="), text.size());
    const std::string name(text.substr(0, end));
    if (name.empty()) return Error{"a variable has no name", "write ALL,NAME=VALUE"};
    if (end < text.size() && text[end] == '=') {
      text.remove_prefix(end + 1);
      const bool quoted = text.starts_with('"') || text.starts_with('\'');
      const std::size_t close = quoted ? text.find(text.front(), 1) : std::string_view::npos;
      const bool closed =
          close != std::string_view::npos && (close + 1 == text.size() || text[close + 1] == ',');
      end = closed ? close + 1 : std::min(text.find(','), text.size());
      request.assignments.push_back(
          fmt::format("{}={}", name, closed ? text.substr(1, close - 1) : text.substr(0, end)));
    } else if (upper_case(name) == "ALL") {
      request.keeps_environment = true;
    } else if (upper_case(name) != "NONE" && upper_case(name) != "NIL") {
      request.exported.push_back(name);
    }
    text.remove_prefix(std::min(end + 1, text.size()));
  }
  return {};
}

Status take_size(JobRequest& request, std::string_view name, std::string_view value) {
  if (name == "nodes") {
    if (BOBBIN_TRY(parse_count(value.substr(0, value.find('-')), 1)) == 1) return {};
    return Error{"bobbin has one machine", "ask for one node, with all the tasks on it"};
  }
  if (name == "ntasks" || name.ends_with("tasks-per-node")) {
    const std::uint32_t count = BOBBIN_TRY(parse_count(value, 1));
    if (name == "ntasks" || !request.has("ntasks")) request.tasks = count;
  } else if (name == "cpus-per-task") {
    request.cores_per_task = BOBBIN_TRY(parse_count(value, 1));
  } else if (name == "cpus-per-gpu") {
    request.cores_per_gpu = BOBBIN_TRY(parse_count(value, 1));
  } else if (name.starts_with("mem")) {
    request.memory_mb = BOBBIN_TRY(parse_megabytes(value));
    request.memory_per = name == "mem" ? Per::kJob : name == "mem-per-cpu" ? Per::kCore : Per::kGpu;
  } else if (name.starts_with("gpus")) {
    return take_gpus(request, value, name == "gpus-per-task" ? Per::kTask : Per::kJob);
  } else if (name == "gres" || name == "licenses") {
    return take_resources(request, value);
  }
  return {};
}

Status honour(JobRequest& request, std::string_view name, std::string_view value) {
  if (name == "array") {
    request.array = BOBBIN_TRY(parse_array(value));
  } else if (name == "time") {
    request.time_limit = BOBBIN_TRY(parse_time_limit(value));
  } else if (name == "signal") {
    request.alarm = BOBBIN_TRY(parse_alarm(value));
  } else if (name.ends_with("requeue")) {
    request.may_requeue = name == "requeue";
  } else if (name == "export") {
    return take_exports(request, value);
  } else if ((name == "output" || name == "error") &&
             (value.starts_with("~/") || value.starts_with('$'))) {
    return Error{"no shell expands this name", "write the path in full"};
  } else if (name == "open-mode" && value != "append" && value != "truncate") {
    return Error{"that is not a mode", "write append or truncate"};
  } else if (name == "mpi" && value != "none") {
    return Error{"bobbin's srun does not join MPI ranks", "start them with mpirun"};
  }
  return take_size(request, name, value);
}

}  // namespace

const Option* JobRequest::find(std::string_view name) const {
  const auto found = std::ranges::find(options, name, &Option::name);
  return found == options.end() ? nullptr : &*found;
}

std::string JobRequest::text(std::string_view name, std::string_view otherwise) const {
  const Option* option = find(name);
  return option != nullptr ? option->value : std::string(otherwise);
}

std::uint64_t JobRequest::all_gpus() const {
  return std::uint64_t{gpus} * (gpus_per == Per::kTask ? tasks.value_or(1) : 1);
}

std::uint64_t JobRequest::task_cores() const {
  if (cores_per_task || !cores_per_gpu) return cores_per_task.value_or(1);
  return std::clamp<std::uint64_t>(*cores_per_gpu * all_gpus() / tasks.value_or(1), 1, kMaxCount);
}

std::uint64_t JobRequest::all_cores() const {
  return (has("overcommit") ? 1 : tasks.value_or(1)) * task_cores();
}

std::int64_t JobRequest::all_memory_mb() const {
  const std::uint64_t times = memory_per == Per::kCore  ? all_cores()
                              : memory_per == Per::kGpu ? all_gpus()
                                                        : 1;
  return memory_mb * static_cast<std::int64_t>(std::min(times, kMaxCount));
}

std::vector<Syntax> syntax_of(Program program, bool honoured) {
  std::vector<Syntax> syntax;
  for (const Term& term : kTerms) {
    if (term.only.value_or(program) == program && (!honoured || term.fate == Fate::kHonoured)) {
      syntax.push_back(term.syntax);
    }
  }
  return syntax;
}

Result<JobRequest> make_request(Program program, std::span<const Option> options) {
  JobRequest request;
  for (const Option& option : options) {
    std::erase_if(request.options, [&](const Option& old) { return old.name == option.name; });
    // As from a template's unset variable, or --dependency=$previous in a loop's first turn.
    constexpr auto kMayBeEmpty =
        std::to_array<std::string_view>({"--account", "--comment", "--dependency", "--gres",
                                         "--licenses", "--partition", "--wckey"});
    if (std::ranges::count(kMayBeEmpty, option.word()) == 0) request.options.push_back(option);
  }
  for (const Option& option : request.options) {
    const auto* term = std::ranges::find_if(kTerms, [&](const Term& known) {
      return known.syntax.name == option.name && known.only.value_or(program) == program;
    });
    if (term == kTerms.end()) return option.blame({"that is not an option of a job"});
    // Beside a count of tasks, it only places them.
    if (option.name == "ntasks-per-socket" &&
        (request.has("ntasks") || request.has("ntasks-per-node"))) {
      request.cautions.push_back(fmt::format("--{} is ignored: {}", option.name, kOwnPlacement));
      continue;
    }
    if (term->fate == Fate::kRefused && option.word() != "--begin=now") {
      return option.blame({fmt::format("bobbin cannot honour it: {}", term->why), "leave it out"});
    }
    if (term->fate == Fate::kIgnored) {
      request.cautions.push_back(fmt::format("--{} is ignored: {}", option.name, term->why));
    } else if (term->syntax.takes == Takes::kValue && option.value.empty()) {
      return option.blame({"its value is empty"});
    } else if (const Status taken = honour(request, option.name, option.value); !taken) {
      return option.blame(taken.error());
    }
  }
  return request;
}

Result<Invocation> parse_invocation(Program program, Words words) {
  CommandLine line = BOBBIN_TRY(parse_command_line(words, syntax_of(program), false));
  JobRequest request = BOBBIN_TRY(make_request(program, line.options));
  if (line.operands.empty()) return Error{"there is no command to run"};
  return Invocation{std::move(request), std::move(line.operands)};
}

}  // namespace bobbin::slurm
