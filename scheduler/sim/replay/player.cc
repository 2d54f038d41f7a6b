// The player's clock.
#include "scheduler/sim/replay/player.h"

#include <fmt/core.h>

#include <algorithm>

#include "core/base/overloaded.h"
#include "scheduler/policy/plugin_rules.h"
#include "scheduler/sim/replay/summary.h"

namespace bobbin::sim {
namespace {

// A policy that preempts asks for a tick every second or so, for ever. While nothing changes, ticks
// come no closer than this part of the time since the last change. So a year's wait costs thousands
// of them and not millions, and a timeout is late by at most this part of its length.
constexpr std::int64_t kTickThinning = 256;
// A tick may visit every job, so with many they are thinned more: to this over their number.
constexpr std::int64_t kThinningTimesJobs = 4096;
constexpr std::int64_t kLeastThinning = 2;
// With no task running, a policy that asks for ticks has this long to start one.
constexpr Duration kLongestStall = std::chrono::hours(1);
// An explanation may look at every job, so only the first that are stuck get their own.
constexpr std::size_t kMostExplained = 100;
constexpr std::uint64_t kStepsPerProgress = 512;

Scheduler::Options options() {
  // Simulated nodes send no heartbeats, and must not be missed.
  constexpr Duration kBeyond = kHorizon + std::chrono::years(1);
  return {.timeouts = {.node = kBeyond, .container = kBeyond},
          .make_executor = [] { return std::make_unique<InlineExecutor>(); }};
}

std::string how_often(std::uint64_t times) {
  return times == 1 ? "once" : fmt::format("{} times", times);
}

Outcome blank_outcome(const Trace& trace, const ReplaySetup& setup, const Rulebook& book) {
  Outcome outcome{.name = setup.name,
                  .policy = book.rules->common().policy,
                  .warnings = book.warnings,
                  .nodes = setup.nodes.size()};
  for (const ReplayNode& node : setup.nodes) outcome.capacity += node.capacity;
  if (setup.backfill != Backfill::kOff && std::ranges::none_of(trace.jobs, &TraceJob::native)) {
    outcome.warnings.emplace_back(
        "nothing is backfilled, since this trace has only YARN containers, which have no time "
        "limit");
  }
  outcome.jobs.resize(trace.jobs.size());
  return outcome;
}

}  // namespace

Player::Player(const Trace& trace, const ReplaySetup& setup, Rulebook book)
    : trace_(trace),
      setup_(setup),
      book_(std::move(book)),
      outcome_(blank_outcome(trace, setup, book_)),
      scheduler_(book_.rules, clock_, options()),
      clerk_(trace, setup.nodes, scheduler_),
      meter_(outcome_.capacity),
      log_(setup),
      world_{trace, setup.nodes, clerk_, meter_, door_, setup.backfill},
      lots_(setup.seed),
      next_arrival_(arrival(0)),
      jobs_(trace.jobs.size()) {}

Result<Outcome> Player::play() {
  for (NodeId id; id.value < setup_.nodes.size(); ++id.value) {
    const ReplayNode& node = setup_.nodes[id.value];
    door_.post(event::RegisterNode{id, node.rack, node.capacity, node.label});
  }
  exchange();
  while (const std::optional<Duration> time = next_instant()) {
    play_instant(*time);
    BOBBIN_TRY(log_.status());
    if (++steps_ < kStepsPerProgress) continue;
    steps_ = 0;
    BOBBIN_TRY(check_plugin(*book_.rules));
    show_progress();
  }
  // The scheduler goes on without a plug-in that fails, but the figures would not be its own.
  BOBBIN_TRY(check_plugin(*book_.rules));
  give_up();
  show_progress();
  log_.flush();
  BOBBIN_TRY(log_.status());
  if (deadlocks_ > 0) {
    outcome_.warnings.push_back(fmt::format(
        "AMs left no room for their tasks {}, first after {:.0f} s. A real cluster would stay "
        "stuck; here the newer jobs were submitted again later. Simulate a larger cluster, or "
        "limit the AMs' share, as the capacity and fair policies can",
        how_often(deadlocks_), seconds(first_deadlock_)));
  }
  if (circles_ > 0) {
    outcome_.warnings.push_back(fmt::format(
        "preemption went in circles {}, first from {:.0f} s, until the replay skipped a job. The "
        "figures include that time and its lost work. Lower the preemption thresholds, or simulate "
        "a larger cluster",
        how_often(circles_), seconds(first_circle_)));
  }
  const engine::Promises promises = scheduler_.promises();
  outcome_.figures.promises_kept = promises.kept;
  outcome_.figures.promises_broken = promises.broken;
  meter_.report(outcome_);
  summarize(trace_, outcome_);
  return std::move(outcome_);
}

Duration Player::arrival(std::uint32_t job) const {
  if (job == trace_.jobs.size()) return Duration::max();
  // A long double holds every Duration exactly.
  return std::chrono::round<Duration>(trace_.jobs[job].arrival /
                                      static_cast<long double>(setup_.load));
}

std::optional<Duration> Player::next_instant() {
  while (!ends_.empty() && runs_.find(ends_.top().who) == nullptr) ends_.pop();
  Duration next = std::min(next_arrival_, stall_ends());
  if (!ends_.empty()) next = std::min(next, ends_.top().time);
  if (!alarms_.empty()) next = std::min(next, alarms_.top().time);
  // While nobody waits there is nothing to preempt for, and a tick can wait for the next instant.
  if (meter_.any_wanted()) {
    const std::int64_t jobs = std::max<std::int64_t>(std::ssize(gate_.inside()), 1);
    const std::int64_t thinning =
        std::clamp(kThinningTimesJobs / jobs, kLeastThinning, kTickThinning);
    next = std::min(next, std::max(wake_at_, now_ + (now_ - last_change_) / thinning));
  }
  return next <= kHorizon ? std::optional(next) : std::nullopt;
}

void Player::play_instant(Duration time) {
  clock_.advance(time - std::exchange(now_, time));
  meter_.set_time(now_);
  if (stall_ends() <= now_) return masters_ > 1 ? break_deadlock() : skip_stuck();
  if (wake_at_ <= now_) {
    wake_at_ = Duration::max();
    door_.post(event::Tick{});
  }
  for (; !ends_.empty() && ends_.top().time == now_; ends_.pop()) {
    if (Run* run = runs_.find(ends_.top().who)) complete(*run);
  }
  for (; !alarms_.empty() && alarms_.top().time == now_; alarms_.pop()) {
    list(static_cast<std::uint32_t>(alarms_.top().who));
    last_change_ = now_;
  }
  for (; next_arrival_ == now_; next_arrival_ = arrival(++arrived_)) arrive(arrived_);
  settle();
}

void Player::settle() {
  do {
    for (Skip& each : hopeless_) {
      if (jobs_[each.job] == nullptr) continue;
      door_.post(event::KillApp{app_of(each.job)});
      skip(each.job, std::move(each.reason));
    }
    hopeless_.clear();
    do {  // a job that ends may let others in, and one that comes in may have something to say
      // By position, since a job that ends lists those that follow it.
      for (std::size_t next = 0; next != speakers_.size();) let_speak(speakers_[next++]);
      speakers_.clear();
      while (const std::optional<std::uint32_t> index = gate_.admit()) enter(*index);
    } while (!speakers_.empty());
    exchange();
  } while (!speakers_.empty() || !hopeless_.empty());
}

void Player::exchange() {
  const Overloaded listener{
      [&](const notice::ContainerGranted& granted) { hear(granted); },
      [&](const notice::ContainerEnded& ended) { hear(ended); },
      [&](const notice::ContainerDoomed& /*doomed*/) { last_change_ = now_; },
      [&](const notice::StopContainer& stop) {
        scheduler_.post(event::ContainerExited{stop.container});
      },
      [&](const notice::WakeAt& wake) { wake_at_ = wake.when.time_since_epoch(); },
      [](const auto& /*other*/) {},
  };
  door_.exchange([&](const Notice& notice) { std::visit(listener, notice.what); });
}

// When to step in, if jobs wait although no task runs and none is about to be asked for.
Duration Player::stall_ends() const {
  if (!ends_.empty() || !alarms_.empty() || gate_.inside().empty()) return Duration::max();
  if (wake_at_ > kHorizon) return now_;
  const Duration since = std::max(last_work_, jobs_[*gate_.inside().begin()]->submitted);
  return std::max(now_, since + kLongestStall);
}

// Keeps the older half of the AMs that run, and takes back all other jobs.
void Player::break_deadlock() {
  if (deadlocks_++ == 0) first_deadlock_ = now_;
  std::size_t to_keep = masters_ / 2;
  for (const std::uint32_t index : Gate::Jobs(gate_.inside())) {
    if (jobs_[index]->has_master && to_keep > 0) {
      --to_keep;
      continue;
    }
    door_.post(event::KillApp{app_of(index)});
    gate_.send_out(index);
    log("withdraw", index);
  }
  exchange();
  settle();
}

// Only one, since the others may be waiting for no more than that.
void Player::skip_stuck() {
  const Gate::Jobs& inside = gate_.inside();
  const std::uint32_t index =
      masters_ == 0
          ? *inside.begin()
          : *std::ranges::find_if(inside, [&](std::uint32_t at) { return jobs_[at]->has_master; });
  std::string reason = "it would wait for ever";
  if (stuck_++ < kMostExplained) {
    scheduler_.explain(app_of(index), [&](const std::string& why) {
      if (!why.empty()) reason += ": " + why;
    });
    exchange();
  }
  hopeless_.push_back({index, std::move(reason)});
  settle();
}

// Skips the jobs that are left when time runs out.
void Player::give_up() {
  for (const Gate::Jobs* left : {&gate_.inside(), &gate_.outside()}) {
    while (!left->empty()) {  // each may let others out
      skip(*left->begin(),
           fmt::format("it would not end within {} years", kHorizon / std::chrono::years(1)));
    }
  }
}

void Player::show_progress() const {
  if (setup_.progress) setup_.progress({tasks_done_, seconds(now_)});
}

}  // namespace bobbin::sim
