// The real scheduler on a virtual clock and one thread, with the test as its AMs and nodes.
#pragma once

#include <functional>
#include <string_view>

#include "scheduler/apps/resource_manager.h"
#include "scheduler/policy/policies.h"
#include "tests/scheduler/books.h"

namespace bobbin::testing {

// Booked as it is given, like a YARN ask.
inline Demand plain(std::int64_t memory_mb, std::int64_t millicores) {
  const Resource size = Resource::of(memory_mb, millicores);
  return {.charged = size, .reserved = size};
}

inline Demand spanning(std::int64_t memory_mb, std::int64_t millicores) {
  Demand demand = plain(memory_mb, millicores);
  demand.may_span = true;
  return demand;
}

class Cluster : public Books {
 public:
  static constexpr ResourceManager::Timeouts kTimeouts{};

  explicit Cluster(std::unique_ptr<Policy> policy, QueueTree queues = {})
      : queues_(std::move(queues)), manager_(queues_, std::move(policy), clock_, kTimeouts) {}
  explicit Cluster(std::string_view policy = "share", QueueTree queues = {})
      : Cluster(*make_policy(policy), std::move(queues)) {}

  // Returns when the scheduler has done all that follows from it.
  void tell(const Event& event);
  // Moves the clock, with a tick whenever one was asked for.
  void advance(Duration by);

  void add_nodes(int count, std::int64_t memory_mb, std::int64_t cores, std::uint32_t rack = 0);
  // Fills in the id and, unless given, the default queue. Registers an unmanaged AM.
  AppId submit(event::SubmitApp job = {});
  // Wants `count` more than it has been granted.
  void ask(AppId app, const Demand& demand, std::uint64_t count, AskId id = {},
           std::int32_t priority = 0);
  void start(ContainerId container) {
    tell(event::StartContainer{containers.at(container).app, container});
  }
  // Starts it if need be, and reports its exit.
  void finish(ContainerId container);
  void move(AppId app, QueueId queue, std::int32_t priority);
  // Its live containers, oldest first.
  [[nodiscard]] std::vector<ContainerId> held_by(AppId app) const;
  WaitReason why(AppId app);
  [[nodiscard]] Instant now() const { return clock_.now(); }
  // Calls `work` as an errand would.
  void on_writer(const std::function<void(ResourceManager&)>& work);

 private:
  QueueTree queues_;
  VirtualClock clock_;
  ResourceManager manager_;
  Partition partition_{manager_, std::make_unique<InlineExecutor>()};
  Port& port_ = partition_.add_port();
};

}  // namespace bobbin::testing
