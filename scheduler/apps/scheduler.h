// The whole scheduler as a door sees it: the rules in force, and one ResourceManager for each
// partition, with every event sent to the right one. For the door's thread only; the partitions
// work on it or on their executors.
#pragma once

#include <deque>
#include <functional>
#include <list>
#include <map>
#include <set>
#include <unordered_map>

#include "scheduler/apps/resource_manager.h"
#include "scheduler/policy/rules.h"

namespace bobbin {

class Scheduler final : public Census {
 public:
  struct Options {
    ResourceManager::Timeouts timeouts;
    std::function<std::unique_ptr<Executor>()> make_executor = make_arena_executor;
    std::function<void()> wake = [] {};  // see Partition::add_port
  };

  // `clock` must outlive it.
  Scheduler(SharedRules rules, const Clock& clock, const Options& options);

  // As a Port's. Notices are numbered within their partition. An application is not posted, but
  // placed and submitted.
  template <class E>
  void post(const E& event);
  [[nodiscard]] bool has_posted() const;
  template <class Hear>
  void exchange(Hear&& hear);

  // The rings of the partition that has `label`, for a caller that gives each partition a thread.
  // While it does, nothing else here may be called.
  [[nodiscard]] Port& port_of(LabelId label) { return unit_for(label).port; }

  // Where a new application would go. It changes nothing.
  [[nodiscard]] Result<Placement> place(const Applicant& applicant) const {
    return rules_->place(applicant, *this);
  }
  // Takes the user, queue and priority from the first two, and creates the queue if need be.
  void submit(const Applicant& applicant, const Placement& placement, event::SubmitApp submission);

  // These three take effect after all that has been posted, and before all that will be.
  // `rules` must have been loaded with the present ones as their predecessor.
  Status reconfigure(SharedRules rules);
  Result<QueueId> move(AppId app, const std::string& queue);
  // Returns the priority that it gets.
  Result<std::int32_t> set_priority(AppId app, std::int32_t priority);

  // Books a container that an earlier server started, as RUNNING and with no notice of its grant or
  // launch; under kMasterAsk, the attempt is then LAUNCHED. Nothing if the nodes lack the room.
  // Call it while paused, and before the application's own asks. One that was only granted, and
  // not `started`, is ALLOCATED. It gets the GPUs that its parts name. `time_left` is what remains
  // of its SetAsk::time_limit; zero is no limit.
  std::optional<ContainerId> recover(AppId app, AskId ask, const Demand& demand, LabelId label,
                                     std::span<const engine::Part> parts, bool started = true,
                                     Duration time_left = {});

  // Calls `then` from a later exchange() with what completes "The job waits: ...", or with nothing
  // if it asks for nothing.
  void explain(AppId app, std::function<void(std::string)> then);

  // How many grants have come by the start that they were promised, and how many after it. It waits
  // for the writers to rest.
  engine::Promises promises();

  [[nodiscard]] const Rules& rules() const { return *rules_; }
  [[nodiscard]] std::size_t partitions() const { return units_.size(); }
  [[nodiscard]] bool has(AppId app) const { return apps_.contains(app); }
  // Of an application that it has.
  [[nodiscard]] QueueId queue_of(AppId app) const { return apps_.at(app).queue; }
  [[nodiscard]] const Person& owner_of(AppId app) const { return apps_.at(app).applicant.user; }

  // A node counts from the posting of its registration until a notice says that it is not RUNNING.
  [[nodiscard]] const ClusterSize& cluster() const override;
  [[nodiscard]] std::size_t apps(QueueId queue) const override;
  [[nodiscard]] std::size_t apps(QueueId queue, std::string_view user) const override;

 private:
  struct Unit {
    Unit(SharedRules first, LabelId own, std::uint8_t number, const Clock& clock,
         const Options& options);

    LabelId label;
    SharedRules rules;  // the writer's: those that its policy refers to
    ResourceManager manager;
    Partition partition;
    Port& port;
    Instant wake_at = kNever;
    std::size_t surveys_done = 0;  // that the others have yet to finish
  };

  struct Resident {
    Applicant applicant;
    QueueId queue;
    Unit* unit = nullptr;
  };

  struct Node {
    Resource capacity;
    LabelId label;
    bool running = false;
  };

  Unit& unit_for(LabelId label);
  void note(const event::RegisterNode& node);
  void count(const Resident& app, int sign);
  void adopt(SharedRules rules);
  void send_move(AppId id, const Resident& app);
  void run(Unit& unit, std::function<void()> work, std::function<void()> done = {});
  // What the door should hear in place of `notice`, if anything.
  const Notice* digest(Unit& unit, const Notice& notice);

  SharedRules rules_;
  std::unordered_map<AppId, Resident> apps_;
  std::vector<std::size_t> apps_by_queue_;
  std::map<std::pair<QueueId, std::string>, std::size_t> apps_by_user_;
  std::set<std::string, std::less<>> user_names_;
  std::vector<Node> nodes_;
  mutable std::optional<ClusterSize> cluster_;
  std::list<Errand> errands_;
  Notice merged_;
  std::deque<Unit> units_;  // last, since their writers use the rest
};

template <class E>
void Scheduler::post(const E& event) {
  static_assert(!std::is_same_v<E, event::SubmitApp> && !std::is_same_v<E, Event>);
  if constexpr (std::is_same_v<E, event::RegisterNode>) note(event);
  if constexpr (std::is_same_v<E, event::Tick>) {
    for (Unit& unit : units_) unit.wake_at = kNever;  // each answers with its next
  }
  if (units_.size() == 1) {
    units_[0].port.post(event);
  } else if constexpr (requires { event.app; }) {
    if (const auto found = apps_.find(event.app); found != apps_.end()) {
      found->second.unit->port.post(event);
    }
  } else if constexpr (requires { event.container; }) {
    units_[engine::partition_of(event.container) % units_.size()].port.post(event);
  } else {
    // Each knows all nodes, since YARN measures shares and delays by the whole cluster.
    for (Unit& unit : units_) unit.port.post(event);
  }
}

template <class Hear>
void Scheduler::exchange(Hear&& hear) {
  do {
    for (Unit& unit : units_) {
      unit.port.exchange([&](const Notice& notice) {
        if (const Notice* heard = digest(unit, notice)) hear(*heard);
      });
    }
  } while (units_.size() > 1 && has_posted());
}

}  // namespace bobbin
