// What a replay gives. Times are seconds of the virtual clock, which starts at the first arrival.
// A task is any container but an AM's. Figures about jobs are over those that finished, and are
// zero where there are none.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "core/model/resource.h"

namespace bobbin::sim {

// Percentiles are by nearest rank: the smallest value that at least that share does not exceed.
struct Spread {
  double mean = 0;
  double p50 = 0;
  double p90 = 0;
  double p95 = 0;
  double p99 = 0;
  double max = 0;
};

// Bounded slowdown is max(1, (end - submit) / max(ideal, this)), so that a job of a second that
// waits for a minute does not swamp the mean.
inline constexpr double kSlowdownBoundS = 10;

inline constexpr std::uint32_t kNoQueue = UINT32_MAX;

struct JobOutcome {
  bool finished = false;
  std::uint32_t queue = kNoQueue;  // in Outcome::queues; none if it was turned away
  std::uint32_t preempted = 0;     // containers, AMs among them
  double submit_s = 0;
  // The rest are zero unless it finished.
  double start_s = 0;  // of its first task
  double end_s = 0;
  double ideal_s = 0;       // from submission to end if every container were granted at once
  double slowdown = 0;      // bounded
  double core_seconds = 0;  // as in Figures

  [[nodiscard]] double wait_s() const { return finished ? start_s - submit_s : 0; }
};

// A job that could never run here, or that was left when nothing more could happen.
struct Skip {
  std::uint32_t job = 0;  // in Trace::jobs
  std::string reason;     // may quote the trace's names, so escape it
};

// The queue that the rules placed jobs in. Where the policy has no queues of its own, the one that
// the trace names.
//
// At each moment a queue's demand is what it holds plus what it asks for, and the cluster is
// divided among the queues with demand by their guarantees, none getting more than its demand or
// its maximum (weighted max-min fairness). That part is its entitlement. All amounts are dominant
// shares of the cluster.
struct QueueOutcome {
  std::string name;
  std::uint64_t jobs = 0;
  double core_seconds = 0;  // as in Figures
  double guaranteed = 0;    // 0 to 1; equal parts where the rules give no guarantees
  double demand_s = 0;      // for how long it had any demand
  double used = 0;          // 0 to 1: the mean of what it held, over that time
  double entitled = 0;      // 0 to 1: the mean of its entitlement, over that time
  Spread wait_s;
  Spread slowdown;
  std::uint64_t preempted = 0;
  double lost_core_seconds = 0;

  // 1 is its due; below that it was short.
  [[nodiscard]] double use_to_entitlement() const { return entitled > 0 ? used / entitled : 1; }
};

struct Figures {
  std::uint64_t jobs = 0;     // that finished
  std::uint64_t skipped = 0;  // the others, Trace::skipped among them
  std::uint64_t tasks = 0;
  // Cores times duration of their tasks, as the trace gives both. It is the same under any policy
  // that finishes the same jobs: AMs, rounding and lost work are not in it.
  double core_seconds = 0;
  double makespan_s = 0;   // from the first job that is let in to the last end
  double mean_wait_s = 0;  // wait_s.mean
  Spread wait_s;           // from a job's submission to its start
  Spread slowdown;         // bounded
  // 0 to 1: the mean over the makespan of what all containers held on nodes, AMs and lost work
  // among them. A native task without memory of its own holds none. Cores can pass 1 where a
  // policy books memory alone, in which case a container counts with the cores that it asked for.
  double core_utilisation = 0;
  double memory_utilisation = 0;
  // Jain's index of use_to_entitlement() over the queues that had demand: 1 if all fared alike,
  // and 1/n if one of n got everything.
  double fairness = 1;
  std::uint64_t preempted = 0;  // containers
  // Cores times the time that preempted containers had run, and those that ended with their AM.
  double lost_core_seconds = 0;
  std::uint64_t grants = 0;  // containers, AMs and reruns among them
  // Of the grants to tasks that wish for hosts, those on such a host, and else in such a rack.
  std::uint64_t wishing = 0;
  std::uint64_t node_local = 0;
  std::uint64_t rack_local = 0;
  // Of the grants that a reservation was promised a start for: by the earliest such, and after it.
  std::uint64_t promises_kept = 0;
  std::uint64_t promises_broken = 0;
};

// Means over equal steps from time 0. All lists are equally long, and reach the last end.
struct Series {
  static constexpr std::size_t kMostSteps = 1024;
  static constexpr std::size_t kMostQueues = 64;  // later ones have no list

  double step_s = 0;
  double end_s = 0;
  std::vector<double> core_utilisation;
  std::vector<double> memory_utilisation;
  std::vector<double> waiting_jobs;            // submitted, and not yet started
  std::vector<double> waiting_cores;           // asked for, and not yet granted
  std::vector<std::vector<double>> queue_use;  // by Outcome::queues: its dominant share
};

struct Outcome {
  std::string name;    // the setup's
  std::string policy;  // that the rules chose
  std::vector<std::string> warnings;
  std::size_t nodes = 0;
  Resource capacity;  // of all nodes

  Figures figures;
  std::vector<QueueOutcome> queues;  // in the order of their first jobs
  std::vector<JobOutcome> jobs;      // by Trace::jobs
  std::vector<Skip> skips;           // by job
  Series series;
};

}  // namespace bobbin::sim
