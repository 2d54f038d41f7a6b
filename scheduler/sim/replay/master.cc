#include "scheduler/sim/replay/master.h"

#include <algorithm>

namespace bobbin::sim {

Master::Master(const World& world, const TraceJob& job, AppId app, QueueId queue,
               std::uint32_t account)
    : world_(world),
      job_(job),
      app_(app),
      queue_(queue),
      account_(account),
      next_group_(job.first_group),
      end_group_(job.first_group + job.group_count) {}

void Master::start(Duration now) {
  running_ = true;
  if (!first_start_) first_start_ = now;
}

void Master::stop() {
  running_ = registered_ = false;
  for (AskId id; id.value < asks_.size(); ++id.value) {
    Ask& ask = asks_[id.value];
    ask.granted = 0;
    ask.resized = true;
    ask.backlog.forgotten();
    list(id);
  }
}

void Master::withdraw() {
  for (const Ask& ask : asks_) {
    world_.meter.want(account_, *ask.terms, -static_cast<std::int64_t>(ask.backlog.size()));
  }
}

std::optional<Duration> Master::speak(Duration now) {
  if (!running_ || !first_start_) return std::nullopt;
  if (!std::exchange(registered_, true)) world_.door.post(event::RegisterMaster{app_});
  const Duration age = now - *first_start_;
  if (unfinished_ == 0 || is_in_mid_stage()) open_stage(age);
  const std::vector<TaskGroup>& groups = world_.trace.groups;
  for (; !delayed_.empty() && groups[delayed_.back()].delay <= age; delayed_.pop_back()) {
    const TaskGroup& group = groups[delayed_.back()];
    want(ask_for(group), delayed_.back(), group.count);
  }

  for (const AskId id : news_) {
    Ask& ask = asks_[id.value];
    ask.listed = false;
    if (std::exchange(ask.resized, false) || ask.backlog.size() == 0) {
      world_.door.post(event::SetAsk{.app = app_,
                                     .ask = id,
                                     .priority = ask.priority,
                                     .total = ask.granted + ask.backlog.size(),
                                     .demand = ask.terms->demand,
                                     .label = ask.terms->label,
                                     .time_limit = ask.time_limit});
    }
    ask.backlog.tell(world_.door, app_, id);
  }
  news_.clear();

  if (delayed_.empty()) return std::nullopt;
  const Duration due = *first_start_ + groups[delayed_.back()].delay;
  return std::exchange(alarm_, due) != due ? std::optional(due) : std::nullopt;
}

bool Master::is_in_mid_stage() const {
  const std::vector<TaskGroup>& groups = world_.trace.groups;
  return next_group_ < end_group_ && groups[next_group_].stage == groups[next_group_ - 1].stage;
}

void Master::open_stage(Duration age) {
  const std::vector<TaskGroup>& groups = world_.trace.groups;
  const std::uint32_t first = next_group_;
  for (; next_group_ < end_group_ && groups[next_group_].stage == groups[first].stage &&
         opened_ < permitted_;
       ++next_group_) {
    const TaskGroup& group = groups[next_group_];
    opened_ += group.count;
    unfinished_ += group.count;
    if (group.delay > age) {
      delayed_.push_back(next_group_);
    } else {
      want(ask_for(group), next_group_, group.count);
    }
  }
  std::ranges::sort(delayed_, std::greater(),
                    [&](std::uint32_t at) { return std::pair(groups[at].delay, at); });
}

AskId Master::ask_for(const TaskGroup& group) {
  const AskId unused{static_cast<std::uint32_t>(asks_.size())};
  const auto [entry, is_new] = ask_ids_.try_emplace({group.size, group.priority}, unused);
  if (is_new)
    asks_.push_back({&world_.clerk.terms(queue_, group.size, job_.native), group.priority});
  return entry->second;
}

void Master::want(AskId id, std::uint32_t group, std::uint32_t count) {
  std::optional<Site> wish;
  if (const std::uint32_t host = world_.trace.groups[group].host; host != kAnyHost) {
    const NodeId node{static_cast<std::uint32_t>(host % world_.nodes.size())};
    wish = {node, world_.nodes[node.value].rack};
  }
  Ask& ask = asks_[id.value];
  ask.backlog.add(group, count, wish);
  ask.resized = true;
  if (job_.native && world_.backfill != Backfill::kOff) {
    // Zero would be no limit.
    const Duration least = world_.backfill == Backfill::kRequested ? job_.estimate : Duration();
    ask.time_limit =
        std::max({ask.time_limit, least, world_.trace.groups[group].duration, Duration(1)});
  }
  list(id);
  world_.meter.want(account_, *ask.terms, count);
}

void Master::list(AskId id) {
  if (!std::exchange(asks_[id.value].listed, true)) news_.push_back(id);
}

Backlog::Taken Master::take(AskId id, NodeId node, Locality booked) {
  Ask& ask = asks_[id.value];
  ++ask.granted;
  const Backlog::Taken taken = ask.backlog.take({node, world_.nodes[node.value].rack}, booked);
  if (ask.backlog.has_news()) list(id);
  world_.meter.want(account_, *ask.terms, -1);
  return taken;
}

void Master::lost(AskId ask, std::uint32_t group) { want(ask, group, 1); }

}  // namespace bobbin::sim
