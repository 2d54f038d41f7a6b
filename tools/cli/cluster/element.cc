// `bobbin element FOLDER`: runs one element's share of the tasks, under a server of its own that
// has only the allocation, and reports through the spool.
#include <fmt/core.h>
#include <poll.h>
#include <sys/prctl.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <cstdlib>
#include <filesystem>
#include <optional>
#include <utility>

#include "core/base/affinity.h"
#include "core/base/number.h"
#include "core/config/home.h"
#include "core/config/paths.h"
#include "tools/cli/cluster/on_slurm.h"
#include "tools/cli/cluster/reporter.h"
#include "tools/cli/print.h"
#include "tools/cli/run/job.h"
#include "tools/cli/run/signals.h"

namespace bobbin::cli {
namespace cluster {
namespace {

// The user's own settings are for another machine. If we are killed, the server soon follows.
constexpr std::string_view kElementSettings = "[server]\nidle_exit = \"2s\"\n";

// Slurm ends a job with SIGCONT to all its processes, and then SIGTERM, which may reach a task well
// before us. So after SIGCONT no try is judged for this long.
constexpr int kForewarningMs = 3000;

std::optional<std::uint32_t> slurm_number(const char* variable) {
  return as_whole_number<std::uint32_t>(environment_value(variable));
}

class Share final : public batch::TaskSource {
 public:
  explicit Share(std::vector<Assignment> tasks) : tasks_(std::move(tasks)) {}

  std::optional<batch::Task> next() override {
    if (exhausted()) return std::nullopt;
    auto& [launch, size] = tasks_[next_++];
    return batch::Task{.item = std::move(launch.item),
                       .arguments = std::move(launch.arguments),
                       .environment = std::move(launch.environment),
                       .request = {size},
                       .time_limit = launch.time_limit,
                       .key = launch.task.key,
                       .out_path = std::move(launch.out_path),
                       .err_path = std::move(launch.err_path)};
  }
  [[nodiscard]] bool exhausted() const override { return next_ == tasks_.size(); }
  [[nodiscard]] std::uint64_t known() const override { return tasks_.size(); }

 private:
  std::vector<Assignment> tasks_;
  std::size_t next_ = 0;
};

// A home on the node's own disk, and the server in it. Neither outlasts this.
class Lodging {
 public:
  Lodging() = default;
  Lodging(const Lodging&) = delete;
  Lodging& operator=(const Lodging&) = delete;
  ~Lodging() {
    if (home_.empty()) return;
    if (auto server = am::Connection::open({.start_server = false})) {
      (void)server->call<control::Done>(control::Shutdown{.force = true});
      server_ = server->server().pid;
    }
    // One that Slurm is stopping no longer answers, but still writes.
    if (server_ != 0) (void)am::wait_for_exit(server_);
    // It gives up at a file that a departing launcher has just removed.
    constexpr int kMostRemovals = 20;
    std::error_code failure;
    for (int tries = 0; tries == 0 || (failure && tries < kMostRemovals); ++tries) {
      std::filesystem::remove_all(home_, failure);
    }
  }

  Result<am::Connection> open(control::ServerFlags flags) {
    BOBBIN_TRY(make_home());
    // A run that was itself a task has left these, through Slurm.
    for (const char* name : {"BOBBIN_TASK_ID", "BOBBIN_MEMORY_MB", kServerVariable})
      ::unsetenv(name);
    ::setenv("BOBBIN_HOME", home_.c_str(), 1);
    BOBBIN_TRY(put("bobbin.toml", kElementSettings));
    // So that its one job, and the tasks' BOBBIN_JOB_ID, have the number that the user is shown.
    const std::uint32_t job = std::max(slurm_number("SLURM_ARRAY_JOB_ID").value_or(1), 1U);
    BOBBIN_TRY(put("last-job", std::to_string(job - 1)));
    // A private home goes with its server, which Slurm may stop while we still copy output from it.
    BOBBIN_TRY(put(kThrowawayMark, ""));
    flags.conf = home_;
    flags.isolation = "process";  // so that tasks stay in Slurm's cgroup
    // The server detaches, and a Slurm without cgroups finds a job's processes by their ancestry.
    ::prctl(PR_SET_CHILD_SUBREAPER, 1);
    auto connection = am::Connection::open({.flags = std::move(flags)});
    if (connection) server_ = connection->server().pid;
    return connection;
  }

 private:
  Status put(const char* name, std::string_view text) const {
    const std::string path = home_ + "/" + name;
    const Fd file = BOBBIN_TRY(open_file(path, O_WRONLY | O_CREAT));
    return write_all(file.get(), text, path);
  }

  Status make_home() {
    for (const std::string& parent :
         {environment_value("SLURM_TMPDIR"), environment_value("TMPDIR"), std::string("/tmp"),
          std::string("/dev/shm")}) {
      std::string home = parent + "/bobbin-XXXXXX";
      if (!parent.starts_with('/') || !can_hold_state(parent)) continue;
      if (::mkdtemp(home.data()) == nullptr) continue;
      home_ = std::move(home);
      return {};
    }
    return Error{"the node has no local folder that you can write", "set TMPDIR to one"};
  }

  std::string home_;
  pid_t server_ = 0;
};

// Where Slurm does not bind a job to its CPUs, every element on a node would pin its tasks to the
// same ones. A node that declares more cores than there are pins none.
bool is_unbound() {
  const auto granted = slurm_number("SLURM_CPUS_ON_NODE");
  return granted && *granted < own_cpus().size();
}

control::ServerFlags server_flags_here() {
  if (!is_unbound()) return {};
  return {.nodes = "1", .node_cores = std::to_string(own_cpus().size() + 1)};
}

// The user may have asked for more than one task's worth.
std::uint32_t lanes_here(const Order& order, Resource room) {
  if (is_unbound()) {
    room[Resource::kCores] =
        kMilli * slurm_number("SLURM_CPUS_PER_TASK").value_or(*slurm_number("SLURM_CPUS_ON_NODE"));
  }
  if (const std::int64_t memory_mb = slurm_number("SLURM_MEM_PER_NODE").value_or(0);
      memory_mb > 0) {
    room[Resource::kMemory] = std::min(room.memory_mb(), memory_mb);
  }
  return static_cast<std::uint32_t>(
      std::max<std::uint64_t>(batch::tasks_at_once({order.largest}, room, order.lanes), 1));
}

Result<control::Submit> submission_here(const Order& order) {
  JobContext here = BOBBIN_TRY(current_job_context());
  control::Submit job = order.job;
  job.context.directory = std::move(here.directory);
  job.context.environment = std::move(here.environment);
  // A run inside a task needs a server of its own, which our home would deny it.
  std::erase_if(job.context.environment,
                [](const std::string& setting) { return setting.starts_with("BOBBIN_HOME="); });
  job.context.limits = std::move(here.limits);
  job.context.nice = here.nice;
  // Slurm has booked the GPUs, and its variables name them. The user's own settings come later.
  for (const char* name :
       {"CUDA_VISIBLE_DEVICES", "ROCR_VISIBLE_DEVICES", "GPU_DEVICE_ORDINAL", "ZE_AFFINITY_MASK"}) {
    if (const char* devices = std::getenv(name)) {
      job.context.overrides.insert(job.context.overrides.begin(),
                                   fmt::format("{}={}", name, devices));
    }
  }
  return job;
}

class Element {
 public:
  Element(const Spool& spool, const ReportName& name, Signals signals)
      : spool_(spool), index_(name.element), signals_(std::move(signals)), reporter_(spool, name) {}

  int run() {
    const Status ran = run_share();
    // Last, since the run may remove the spool as soon as it has read this.
    const Status closed = is_cut_off() ? reporter_.close(Report::End::kCutOff)
                          : ran        ? reporter_.close(Report::End::kFinished)
                                       : reporter_.close(Report::End::kFailed, ran.error().text());
    if (cut_off_) return kExitInterrupted;
    if (!ran || !closed) return report_error(ran ? closed.error() : ran.error());
    return any_failed_ ? kExitTasksFailed : 0;
  }

 private:
  Status run_share() {
    const Order order = BOBBIN_TRY(spool_.read_order());
    halts_ = order.halt != batch::Halt::kNever;
    if (halts_ && spool_.is_halted()) return {};
    Share share(BOBBIN_TRY(spool_.read_share(index_)));
    Lodging lodging;
    auto connection = BOBBIN_TRY(lodging.open(server_flags_here()));
    const Resource capacity = connection.server().capacity;
    control::Submit submission = BOBBIN_TRY(submission_here(order));
    submission.max_running = lanes_here(order, capacity);
    const batch::Rules rules{.capacity = capacity,
                             .max_running = submission.max_running,
                             .retries = order.retries,
                             .halt = order.halt};
    Job job(BOBBIN_TRY(am::Master::register_job(std::move(connection), submission)),
            batch::Batch(share, rules));
    BOBBIN_TRY(drive(job));
    if (const auto& why = job.batch().ended_by_server()) return Error{*why};
    if (auto failure = job.failure()) return *std::move(failure);
    return {};
  }

  Status drive(Job& job) {
    batch::Batch& batch = job.batch();
    while (true) {
      if (is_cut_off()) batch.cancel();
      // Another element's task has failed. With --halt no launch waits at the server.
      const bool halted = halts_ && spool_.is_halted();
      batch.hold(halted);
      job.exchange();
      BOBBIN_TRY(take_tries(job));
      if (job.over()) return {};
      Instant until = BOBBIN_TRY(reporter_.update(batch.counts().running));
      if (halted && batch.counts().running == 0 && !batch.all_but_finished()) {
        batch.cancel();
        until = Instant::min();
      }
      std::array<pollfd, 1> signals{{{.fd = signals_.fd(), .events = POLLIN}}};
      job.wait(until, signals);
    }
  }

  Status take_tries(Job& job) {
    for (batch::EndedTry& ended : std::exchange(job.batch().ended(), {})) {
      // Slurm signals the tasks too, so neither their deaths nor their exits are their own.
      if (is_cut_off()) ended.verdict = batch::Verdict::kStopped;
      if (ended.verdict == batch::Verdict::kFailed) {
        any_failed_ = true;
        if (halts_) spool_.mark_halted();
      }
      BOBBIN_TRY(reporter_.add(ended, job.master().output_dir()));
    }
    return {};
  }

  bool is_cut_off() {
    while (const int signal = signals_.take()) {
      if (signal != SIGCONT) cut_off_ = true;
      pollfd next{.fd = signals_.fd(), .events = POLLIN};
      if (!cut_off_) ::poll(&next, 1, kForewarningMs);
    }
    return cut_off_;
  }

  const Spool& spool_;
  std::uint32_t index_;
  Signals signals_;
  Reporter reporter_;
  bool halts_ = false;
  bool cut_off_ = false;
  bool any_failed_ = false;
};

}  // namespace
}  // namespace cluster

int element_command(std::span<const std::string> arguments) {
  const auto index = cluster::slurm_number("SLURM_ARRAY_TASK_ID");
  if (arguments.size() != 1 || !index) {
    return report_error({"only Slurm starts an element", "use 'bobbin run --on slurm'"});
  }
  auto signals = Signals::watch(std::array{SIGCONT});
  if (!signals) return report_error(signals.error());
  const cluster::Spool spool(arguments.front());
  const cluster::ReportName first{*index, cluster::slurm_number("SLURM_RESTART_COUNT").value_or(0)};
  return cluster::Element(spool, first, *std::move(signals)).run();
}

}  // namespace bobbin::cli
