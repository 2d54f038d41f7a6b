#include "tools/sim/figures.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <map>

#include "tools/sim/words.h"

namespace bobbin::study {
namespace {

using sim::Figures;
using sim::QueueOutcome;
using sim::Spread;
using enum Better;

// Follows the members from a run's figures or a queue's.
template <auto... Members>
double of_run(const Figures& figures) {
  return static_cast<double>((figures.*....*Members));
}
template <auto... Members>
double of_queue(const QueueOutcome& queue) {
  return static_cast<double>((queue.*....*Members));
}
// With no job finished there is no such figure, and a zero would look like the best.
template <class Of, auto... Members>
double of_jobs(const Of& of) {
  return of.jobs > 0 ? (of.*....*Members) : kNoFigure;
}
template <double Spread::* Part>
constexpr auto kWait = of_jobs<Figures, &Figures::wait_s, Part>;
template <double Spread::* Part>
constexpr auto kSlowdown = of_jobs<Figures, &Figures::slowdown, Part>;
template <double Spread::* Part>
constexpr auto kQueueWait = of_jobs<QueueOutcome, &QueueOutcome::wait_s, Part>;
template <double Spread::* Part>
constexpr auto kQueueSlowdown = of_jobs<QueueOutcome, &QueueOutcome::slowdown, Part>;

template <std::uint64_t Figures::* Local>
double share_of_wishes(const Figures& figures) {
  const double wishing = of_run<&Figures::wishing>(figures);
  return wishing > 0 ? of_run<Local>(figures) / wishing : 0;
}

double use_to_entitlement(const QueueOutcome& queue) { return queue.use_to_entitlement(); }

constexpr std::string_view kLocality = "Locality";
constexpr std::string_view kPromises = "Promises";

constexpr auto kRunFigures = std::to_array<Figure<Figures>>({
    {"jobs", "finished", of_run<&Figures::jobs>, say_count, kHigher, "Jobs"},
    {"skipped", "skipped", of_run<&Figures::skipped>, say_count, kNeither, "Jobs"},
    {"tasks", "tasks", of_run<&Figures::tasks>, say_count, kNeither, "Jobs"},
    {"core_seconds", "core-seconds", of_run<&Figures::core_seconds>, say_count, kNeither, "Jobs"},
    {"makespan_s", "makespan", of_run<&Figures::makespan_s>, say_seconds, kLower, "Jobs"},
    {"core_utilisation", "cores", of_run<&Figures::core_utilisation>, say_share, kNeither,
     "Utilisation"},
    {"memory_utilisation", "memory", of_run<&Figures::memory_utilisation>, say_share, kNeither,
     "Utilisation"},
    {"mean_wait_s", "mean", kWait<&Spread::mean>, say_seconds, kLower, "Wait"},
    {"p50_wait_s", "median", kWait<&Spread::p50>, say_seconds, kLower, "Wait"},
    {"p90_wait_s", "p90", kWait<&Spread::p90>, say_seconds, kLower, "Wait"},
    {"p95_wait_s", "", kWait<&Spread::p95>},
    {"p99_wait_s", "p99", kWait<&Spread::p99>, say_seconds, kLower, "Wait"},
    {"max_wait_s", "max", kWait<&Spread::max>, say_seconds, kLower, "Wait"},
    {"mean_slowdown", "mean", kSlowdown<&Spread::mean>, say_factor, kLower, "Slowdown"},
    {"p50_slowdown", "median", kSlowdown<&Spread::p50>, say_factor, kLower, "Slowdown"},
    {"p90_slowdown", "p90", kSlowdown<&Spread::p90>, say_factor, kLower, "Slowdown"},
    {"p95_slowdown", "", kSlowdown<&Spread::p95>},
    {"p99_slowdown", "p99", kSlowdown<&Spread::p99>, say_factor, kLower, "Slowdown"},
    {"max_slowdown", "max", kSlowdown<&Spread::max>, say_factor, kLower, "Slowdown"},
    {"fairness", "Jain's index", of_jobs<Figures, &Figures::fairness>, say_index, kHigher,
     "Fairness"},
    {"preempted", "containers", of_run<&Figures::preempted>, say_count, kNeither, "Preemption"},
    {"lost_core_seconds", "core-s lost", of_run<&Figures::lost_core_seconds>, say_count, kNeither,
     "Preemption"},
    {"node_local", "on the host", share_of_wishes<&Figures::node_local>, say_share, kHigher,
     kLocality},
    {"rack_local", "in its rack", share_of_wishes<&Figures::rack_local>, say_share, kNeither,
     kLocality},
    {"grants", "", of_run<&Figures::grants>},
    {"promises_kept", "kept", of_run<&Figures::promises_kept>, say_count, kNeither, kPromises},
    {"promises_broken", "broken", of_run<&Figures::promises_broken>, say_count, kNeither,
     kPromises},
});

constexpr auto kQueueFigures = std::to_array<Figure<QueueOutcome>>({
    {"jobs", "Jobs", of_queue<&QueueOutcome::jobs>, say_count},
    {"core_seconds", "", of_queue<&QueueOutcome::core_seconds>},
    {"guaranteed", "Guaranteed", of_queue<&QueueOutcome::guaranteed>, say_share},
    {"entitled", "Entitled", of_queue<&QueueOutcome::entitled>, say_share},
    {"used", "Used", of_queue<&QueueOutcome::used>, say_share},
    {"use_to_entitlement", "Ratio", use_to_entitlement, say_factor},
    {"demand_s", "", of_queue<&QueueOutcome::demand_s>},
    {"mean_wait_s", "Mean wait", kQueueWait<&Spread::mean>, say_seconds},
    {"p50_wait_s", "", kQueueWait<&Spread::p50>},
    {"p90_wait_s", "", kQueueWait<&Spread::p90>},
    {"p99_wait_s", "p99 wait", kQueueWait<&Spread::p99>, say_seconds},
    {"max_wait_s", "", kQueueWait<&Spread::max>},
    {"mean_slowdown", "", kQueueSlowdown<&Spread::mean>},
    {"p99_slowdown", "", kQueueSlowdown<&Spread::p99>},
    {"preempted", "Preempted", of_queue<&QueueOutcome::preempted>, say_count},
    {"lost_core_seconds", "", of_queue<&QueueOutcome::lost_core_seconds>},
});

}  // namespace

std::span<const Figure<Figures>> run_figures() { return kRunFigures; }
std::span<const Figure<QueueOutcome>> queue_figures() { return kQueueFigures; }

std::vector<Figure<Figures>> shown_figures(const Study& study) {
  const bool wishes = std::ranges::any_of(
      study.runs, [](const Run& run) { return run.outcome.figures.wishing > 0; });
  const bool memory = std::ranges::any_of(
      study.runs, [](const Run& run) { return run.outcome.figures.memory_utilisation > 0; });
  const bool backfills = std::ranges::any_of(
      study.runs, [](const Run& run) { return run.backfill != sim::Backfill::kOff; });
  std::vector<Figure<Figures>> shown;
  for (const Figure<Figures>& figure : kRunFigures) {
    if (figure.key == "memory_utilisation" && !memory) continue;
    if (figure.group == kPromises && !backfills) continue;
    if (!figure.label.empty() && (wishes || figure.group != kLocality)) shown.push_back(figure);
  }
  return shown;
}

BusiestQueues busiest_queues(const Study& study, std::size_t most) {
  constexpr std::string_view kRoot = "root.";
  std::map<std::string, std::vector<const QueueOutcome*>> by_name;
  for (std::size_t run = 0; run < study.runs.size(); ++run) {
    for (const QueueOutcome& queue : study.runs[run].outcome.queues) {
      const std::size_t from = queue.name.starts_with(kRoot) ? kRoot.size() : 0;
      auto& by_run = by_name.try_emplace(queue.name.substr(from), study.runs.size()).first->second;
      by_run[run] = &queue;
    }
  }
  BusiestQueues busiest;
  for (auto& [name, by_run] : by_name) busiest.queues.push_back({name, std::move(by_run)});
  if (busiest.queues.size() <= most) return busiest;
  std::ranges::stable_sort(busiest.queues, std::greater(), [](const QueueRows& rows) {
    double work = 0;
    for (const QueueOutcome* queue : rows.by_run)
      work += queue == nullptr ? 0 : queue->core_seconds;
    return work;
  });
  busiest.others = busiest.queues.size() - most;
  busiest.queues.resize(most);
  std::ranges::sort(busiest.queues, {}, &QueueRows::name);
  return busiest;
}

std::vector<std::pair<std::string_view, std::string>> circumstances(const Study& study) {
  std::vector<std::pair<std::string_view, std::string>> all{
      {"Trace", fmt::format("{} ({}, {})", study.trace.file, format_name(study.trace.format),
                            counted(study.jobs(), "job"))},
      {"Cluster", study.cluster.text()}};
  const Run& first = study.runs.front();
  const auto shared = [&](auto member) {
    return std::ranges::count(study.runs, first.*member, member) == std::ssize(study.runs);
  };
  if (shared(&Run::conf) && !first.conf.empty()) all.emplace_back("Conf", first.conf);
  if (shared(&Run::load) && first.load != 1) all.emplace_back("Load", plain(first.load));
  if (shared(&Run::backfill) && first.backfill != sim::Backfill::kOff) {
    all.emplace_back("Backfill", word_for(first.backfill));
  }
  if (study.seed) all.emplace_back("Seed", std::to_string(*study.seed));
  return all;
}

}  // namespace bobbin::study
