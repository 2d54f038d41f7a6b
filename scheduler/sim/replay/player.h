// One replay. player.cc moves the clock from one instant to the next; player_jobs.cc follows the
// jobs and their containers, and answers the scheduler as their nodes would.
#pragma once

#include <memory>
#include <queue>
#include <random>

#include "core/base/slab.h"
#include "scheduler/sim/replay/decision_log.h"
#include "scheduler/sim/replay/gate.h"
#include "scheduler/sim/replay/master.h"
#include "scheduler/sim/replay/precedence.h"
#include "scheduler/sim/replay/rulebook.h"

namespace bobbin::sim {

// Nothing happens later than this, so that twice as much still fits a Duration.
inline constexpr Duration kHorizon = std::chrono::years(140);

class Player {
 public:
  // The first two must outlive it.
  Player(const Trace& trace, const ReplaySetup& setup, Rulebook book);

  // Once.
  Result<Outcome> play();

 private:
  // A container that runs.
  struct Run {
    Lease lease;
    ContainerId container;
    Duration start{};
    std::uint64_t handle = 0;
    std::uint32_t job = 0;
    std::uint32_t group = 0;
    AskId ask;
    Run* older = nullptr;  // of its job
    Run* newer = nullptr;
  };

  // One that has been placed and has not ended.
  struct Job {
    Master master;
    QueueId queue;
    std::int32_t priority = 0;
    Duration submitted{};                 // last
    const Terms* master_terms = nullptr;  // if its AM needs a container
    bool has_master = false;
    bool started = false;
    bool listed = false;  // in speakers_
    Run* newest = nullptr;
    std::uint64_t tasks_done = 0;
  };

  // A task's end, or an AM's alarm.
  struct Due {
    Duration time{};
    std::uint64_t lot = 0;  // drawn from the seed
    std::uint64_t who = 0;  // the handle of a Run, or a job

    friend auto operator<=>(const Due&, const Due&) = default;
  };
  using Agenda = std::priority_queue<Due, std::vector<Due>, std::greater<>>;

  static AppId app_of(std::uint32_t job) { return {job + std::uint64_t{1}}; }
  static std::uint32_t job_of(AppId app) { return static_cast<std::uint32_t>(app.value - 1); }

  [[nodiscard]] Duration arrival(std::uint32_t job) const;
  std::optional<Duration> next_instant();
  void play_instant(Duration time);
  void settle();
  void exchange();
  [[nodiscard]] Duration stall_ends() const;
  void break_deadlock();
  void skip_stuck();
  void give_up();
  void show_progress() const;

  void advance();
  void arrive(std::uint32_t index);
  void enter(std::uint32_t index);
  Result<Placement> place(std::uint32_t index, const Applicant& applicant);
  std::uint32_t account_for(const TraceJob& job, const Placement& placement);
  void list(std::uint32_t index);
  void let_speak(std::uint32_t index);
  void hear(const notice::ContainerGranted& granted);
  void hear(const notice::ContainerEnded& ended);
  void complete(Run& run);
  void remove(Run& run);
  void wake(std::uint32_t index);
  void close(std::uint32_t index);
  void skip(std::uint32_t index, std::string reason);
  void log(std::string_view event, std::uint32_t index, const Lease* lease = nullptr,
           std::string_view note = {});

  const Trace& trace_;
  const ReplaySetup& setup_;
  const Rulebook book_;
  Outcome outcome_;
  VirtualClock clock_;
  Scheduler scheduler_;
  Door door_{scheduler_};
  Clerk clerk_;
  Meter meter_;
  DecisionLog log_;
  const Master::World world_;
  std::mt19937_64 lots_;

  Duration now_{};
  std::uint32_t arrived_ = 0;
  Duration next_arrival_{};
  Precedence precedence_{trace_};
  Gate gate_;
  std::size_t masters_ = 0;                 // AMs that hold a container
  std::vector<std::unique_ptr<Job>> jobs_;  // by Trace::jobs
  Slab<Run> runs_;
  Agenda ends_;
  Agenda alarms_;
  std::vector<std::uint32_t> speakers_;  // jobs whose AMs have something to say
  std::vector<Skip> hopeless_;           // to be killed when the scheduler rests
  // The outcome's queues: by the trace's queue or the rules', and the rules' for each.
  std::unordered_map<std::uint32_t, std::uint32_t> accounts_;
  std::vector<QueueId> account_queues_;
  SharedRules accounted_;  // whose guarantees the meter has

  Duration wake_at_ = Duration::max();
  Duration last_work_{};           // when a container last came or went
  Duration last_change_{};         // that, or when a job last asked or a container was doomed
  Duration last_advance_{};        // when a job last arrived or a task finished
  std::uint64_t preemptions_ = 0;  // since then
  std::uint64_t circles_ = 0;      // the times that those were too many
  Duration first_circle_{};
  std::uint64_t deadlocks_ = 0;
  Duration first_deadlock_{};
  std::size_t stuck_ = 0;  // jobs skipped because they would wait for ever
  std::uint64_t tasks_done_ = 0;
  std::uint64_t steps_ = 0;  // since progress was shown
};

}  // namespace bobbin::sim
