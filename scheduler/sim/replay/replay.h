// Plays a trace on the real scheduler, with a virtual clock and simulated nodes and AMs. The same
// trace and setup always give the same outcome and the same log.
#pragma once

#include <functional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "core/base/result.h"
#include "scheduler/policy/load.h"
#include "scheduler/sim/replay/outcome.h"

namespace bobbin::sim {

struct Trace;

inline constexpr std::size_t kMostNodes = 50'000;

struct ReplayNode {
  Resource capacity;
  std::uint32_t rack = 0;  // numbered from 0
  LabelId label;
};

struct Progress {
  std::uint64_t tasks_done = 0;  // finished, or skipped with their job
  double time_s = 0;             // on the virtual clock
};

// Which time limits native tasks give the scheduler, for backfill. No task outlasts its own.
enum class Backfill : std::uint8_t {
  kOff,        // none
  kExact,      // their run times
  kRequested,  // their job's estimate, or the run time if that is longer
};

struct ReplaySetup {
  std::string name;  // only passed on to the outcome
  // One to kMostNodes. The trace's host number h stands for nodes[h % nodes.size()].
  std::vector<ReplayNode> nodes;
  // `native` is set from the trace. If these name no queues (no scheduler file, and none in
  // `queues`), the trace's queues get equal shares.
  RuleSource rules;
  std::uint64_t seed = 1;  // orders what ends at the same instant
  double load = 1;         // above 0; with 2, jobs arrive twice as fast
  Backfill backfill = Backfill::kOff;

  // Both are optional, and are called on the thread that plays this setup.
  // Takes whole lines, many at a time: one for each arrival, grant, end, preemption and skip, with
  // tabs between fields and a header line first. An error ends the run.
  std::function<Status(std::string_view lines)> log;
  // Called every few thousand events, which can be a thousand times a second, and at the end.
  std::function<void(const Progress&)> progress;
};

// Fails only for bad rules or options, or when the log or a plug-in does. Jobs that cannot run are
// skipped.
Result<Outcome> replay(const Trace& trace, const ReplaySetup& setup);

// Plays them in parallel. The results are in the order of the setups.
std::vector<Result<Outcome>> replay_all(const Trace& trace, std::span<const ReplaySetup> setups);

}  // namespace bobbin::sim
