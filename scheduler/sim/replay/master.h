// A simulated AM. It asks for its job's tasks stage by stage, gives each container to a task, and
// asks again for those that are lost. What has finished stays finished when it is restarted.
#pragma once

#include <map>

#include "scheduler/sim/replay/backlog.h"
#include "scheduler/sim/replay/clerk.h"
#include "scheduler/sim/replay/meter.h"
#include "scheduler/sim/replay/replay.h"

namespace bobbin::sim {

class Master {
 public:
  // What all AMs share.
  struct World {
    const Trace& trace;
    std::span<const ReplayNode> nodes;
    const Clerk& clerk;
    Meter& meter;
    Door& door;
    Backfill backfill;
  };

  // `account` is its queue in the meter.
  Master(const World& world, const TraceJob& job, AppId app, QueueId queue, std::uint32_t account);

  // It has its container, or needs none.
  void start(Duration now);
  // Its container is gone, and the scheduler forgets its asks.
  void stop();
  // Its job is given up.
  void withdraw();

  // Posts all that it has to say. Call it only while no grant is unheard. Returns a time at which
  // to call it again, unless it has returned that before.
  std::optional<Duration> speak(Duration now);

  // For a grant: which task runs in it.
  Backlog::Taken take(AskId ask, NodeId node, Locality booked);
  void finished() { --unfinished_; }
  // It asks for no more than so many of its tasks, until this is raised.
  void permit(std::uint64_t tasks) { permitted_ = tasks; }
  void lost(AskId ask, std::uint32_t group);

  [[nodiscard]] const Terms& terms(AskId ask) const { return *asks_[ask.value].terms; }
  [[nodiscard]] bool has_news() const { return !news_.empty() || unfinished_ == 0; }
  [[nodiscard]] bool done() const { return unfinished_ == 0 && next_group_ == end_group_; }

 private:
  // One for each size and priority.
  struct Ask {
    const Terms* terms = nullptr;
    std::int32_t priority = 0;
    std::uint64_t granted = 0;  // to this attempt
    bool resized = false;       // the scheduler has another total
    bool listed = false;        // in news_
    Backlog backlog;
    Duration time_limit{};  // the longest of its tasks'
  };

  [[nodiscard]] bool is_in_mid_stage() const;
  void open_stage(Duration age);
  AskId ask_for(const TaskGroup& group);
  void want(AskId id, std::uint32_t group, std::uint32_t count);
  void list(AskId id);

  const World& world_;
  const TraceJob& job_;
  AppId app_;
  QueueId queue_;
  std::uint32_t account_;

  bool running_ = false;
  bool registered_ = false;
  std::optional<Duration> first_start_;
  Duration alarm_{};
  std::uint32_t next_group_;  // the first of the next stage, or that is not yet permitted
  std::uint32_t end_group_;
  std::uint64_t opened_ = 0;  // tasks before next_group_
  std::uint64_t permitted_ = UINT64_MAX;
  std::uint64_t unfinished_ = 0;        // tasks of this stage
  std::vector<std::uint32_t> delayed_;  // groups of this stage, the soonest last
  std::vector<Ask> asks_;
  std::map<std::pair<std::uint32_t, std::int32_t>, AskId> ask_ids_;
  std::vector<AskId> news_;
};

}  // namespace bobbin::sim
