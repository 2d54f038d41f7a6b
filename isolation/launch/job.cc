#include "isolation/launch/job.h"

#include <fmt/core.h>
#include <sys/resource.h>

#include <algorithm>
#include <set>

namespace bobbin::launcher {
namespace {

// The variables that depend on the task. All from kCores on hold the granted cores.
enum Variable : std::uint8_t { kTmpdir, kTaskId, kTry, kMemory, kCores };
constexpr auto kGranted = std::to_array<std::string_view>(
    {"TMPDIR", "BOBBIN_TASK_ID", "BOBBIN_TRY", "BOBBIN_MEMORY_MB", "BOBBIN_CORES",
     "OMP_NUM_THREADS", "MKL_NUM_THREADS", "OPENBLAS_NUM_THREADS", "NUMEXPR_NUM_THREADS",
     "BLIS_NUM_THREADS", "NUMBA_NUM_THREADS", "JULIA_NUM_THREADS", "RAYON_NUM_THREADS",
     "GOMAXPROCS"});

// Two would pin threads to the submitter's CPUs, and the last would be an enclosing task's.
constexpr auto kDropped =
    std::to_array<std::string_view>({"GOMP_CPU_AFFINITY", "KMP_AFFINITY", "BOBBIN_ARRAY_INDEX"});

// What the kernel gives a user of the limits that are privileges. A job that brings none, as YARN's
// do, must not inherit root's.
constexpr auto kUnprivileged = std::to_array<ProcessLimit>(
    {{RLIMIT_NICE, 0, 0}, {RLIMIT_RTPRIO, 0, 0}, {RLIMIT_MEMLOCK, 8 << 20, 8 << 20}});

constexpr std::string_view kDefaultPath = "/usr/local/bin:/usr/bin:/bin";

std::string_view name_of(std::string_view entry) { return entry.substr(0, entry.find('=')); }

}  // namespace

Job::Job(AddJob job, std::vector<Fd> streams, const std::string& node)
    : context_(std::move(job.context)),
      output_dir_(std::move(job.output_dir)),
      terms_(std::move(job.terms)),
      streams_(std::move(streams)),
      search_path_(kDefaultPath) {
  if (terms_.account) context_.nice = std::max(context_.nice, 0);
  renice_ = context_.nice != ::getpriority(PRIO_PROCESS, 0);
  build_environment(job.app, node);
  choose_limits();
}

void Job::build_environment(AppId app, const std::string& node) {
  // Strongest first: the first to claim a name keeps it.
  std::set<std::string, std::less<>> claimed;
  const auto add = [&](const std::string& entry) {
    if (!claimed.emplace(name_of(entry)).second) return;
    if (entry.starts_with("PATH=")) search_path_ = entry.substr(entry.find('=') + 1);
    constant_.push_back(entry);
  };
  std::for_each(context_.overrides.rbegin(), context_.overrides.rend(), add);
  add(fmt::format("BOBBIN_JOB_ID={}", app.value));
  add("BOBBIN_NODE=" + node);
  for (const std::string_view name : kGranted) {
    granted_.push_back(claimed.emplace(name).second ? fmt::format("{}=", name) : "");
  }
  for (const std::string_view name : kDropped) claimed.emplace(name);
  std::ranges::for_each(context_.environment, add);
}

void Job::choose_limits() {
  for (const ProcessLimit& usual : kUnprivileged) {
    if (terms_.account &&
        std::ranges::count(context_.limits, usual.resource, &ProcessLimit::resource) == 0) {
      context_.limits.push_back(usual);
    }
  }
  for (ProcessLimit wanted : context_.limits) {
    rlimit own{};
    if (wanted.resource >= RLIM_NLIMITS ||
        ::getrlimit(static_cast<int>(wanted.resource), &own) != 0)
      continue;
    // Asking for more than we have would fail, and leave the soft limit unset too.
    wanted.hard = std::min<std::uint64_t>(wanted.hard, own.rlim_max);
    wanted.soft = std::min(wanted.soft, wanted.hard);
    if (wanted.soft != own.rlim_cur || wanted.hard != own.rlim_max) limits_.push_back(wanted);
  }
}

void Job::set(std::size_t variable, std::string_view value) {
  std::string& entry = granted_[variable];
  if (entry.empty()) return;
  entry.resize(kGranted[variable].size() + 1);
  entry += value;
  environment_.push_back(entry.c_str());
}

void Job::find_program(const std::string& program) {
  if (program == program_) return;
  program_ = program;
  path_texts_.clear();
  if (program.find('/') != std::string::npos) {
    path_texts_.push_back(program);
  } else if (!program.empty()) {
    for (std::size_t at = 0; at <= search_path_.size();) {
      const std::size_t end = std::min(search_path_.find(':', at), search_path_.size());
      // An empty entry means the working directory.
      path_texts_.push_back(
          fmt::format("{}/{}", end == at ? "." : search_path_.substr(at, end - at), program));
      at = end + 1;
    }
  }
  paths_.clear();
  for (const std::string& path : path_texts_) paths_.push_back(path.c_str());
  paths_.push_back(nullptr);
}

SpawnPlan Job::search(const std::string& program) {
  find_program(program);
  return {.paths = paths_.data(), .directory = context_.directory.c_str()};
}

SpawnPlan Job::plan(const Start& start, const std::string& tmpdir) {
  environment_.clear();
  for (const std::string& entry : constant_) environment_.push_back(entry.c_str());
  set(kTmpdir, tmpdir);
  set(kTaskId, std::to_string(start.launch.task.key.value));
  set(kTry, std::to_string(start.launch.task.number));
  if (start.grant.limit.memory_mb > 0) set(kMemory, std::to_string(start.grant.limit.memory_mb));
  const std::string cores =
      std::to_string(std::max<std::int64_t>((start.grant.millicores + kMilli - 1) / kMilli, 1));
  for (std::size_t variable = kCores; variable < kGranted.size(); ++variable) set(variable, cores);
  for (const std::string& own : start.launch.environment) {
    std::erase_if(environment_, [&](const char* entry) { return name_of(entry) == name_of(own); });
    environment_.push_back(own.c_str());
  }
  environment_.push_back(nullptr);

  find_program(start.launch.arguments.front());
  arguments_.assign(1, nullptr);
  for (const std::string& argument : start.launch.arguments) arguments_.push_back(argument.c_str());
  arguments_.push_back(nullptr);

  SpawnPlan plan{.paths = paths_.data(),
                 .arguments = &arguments_[1],
                 .environment = environment_.data(),
                 .directory = context_.directory.c_str(),
                 .limits = limits_.data(),
                 .limit_count = limits_.size(),
                 .umask = context_.umask,
                 .renice = renice_,
                 .nice = context_.nice};
  if (terms_.account) plan.run_as(*terms_.account);
  for (std::size_t i = 0; i < streams_.size(); ++i) {
    plan.streams[i] = streams_[i].get();
    if (std::cmp_equal(i, context_.terminal)) plan.terminal = context_.terminal;
  }
  return plan;
}

}  // namespace bobbin::launcher
