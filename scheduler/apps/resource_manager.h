// The applications manager: it runs the lifecycles of applications, attempts, containers and nodes
// on the engine, and watches liveness. Events come in and notices go out; it does no I/O. Only its
// partition's writer calls it.
//
// Its handlers are in applications.cc, containers.cc and nodes.cc.
#pragma once

#include <functional>
#include <memory>
#include <unordered_map>
#include <vector>

#include "core/model/events.h"
#include "scheduler/engine/engine.h"
#include "scheduler/engine/partition.h"

namespace bobbin {

struct Errand {
  std::function<void()> work;  // on the writer
  std::function<void()> done;  // for whoever posted it
};

class ResourceManager final : public Decider {
 public:
  struct Timeouts {
    Duration node = std::chrono::seconds(60);       // of silence from a node that runs containers
    Duration container = std::chrono::seconds(10);  // from being acquired to being started
  };

  // `queues` and `clock` must outlive their use. `partition` goes into its containers' ids.
  ResourceManager(const QueueTree& queues, std::unique_ptr<Policy> policy, const Clock& clock,
                  Timeouts timeouts, std::uint8_t partition = 0)
      : queues_(&queues),
        clock_(clock),
        timeouts_(timeouts),
        engine_(queues, std::move(policy), clock.now(), partition) {}

  void begin_pass() override;
  void foresee(const SpillingRing<Event>& events, std::size_t most) override;
  void handle(Port& from, const Event& event) override;
  bool decide(std::size_t most) override;

  void set_heartbeat(Duration interval) { engine_.offers().set_heartbeat(interval); }
  void confine(std::function<bool(LabelId)> owns) { engine_.confine(std::move(owns)); }

  // For errands. They do nothing about an application that has ended.
  void adopt(const Rules& rules);
  void move(AppId id, QueueId queue, std::int32_t priority);
  Status check_move(AppId id, QueueId queue);
  std::string explain(AppId id);
  // See Scheduler::recover.
  std::optional<ContainerId> recover(AppId id, AskId ask, const Demand& demand, LabelId label,
                                     std::span<const engine::Part> parts, bool started,
                                     Duration time_left = {});
  [[nodiscard]] const engine::Promises& promises() const { return engine_.promises(); }

 private:
  using Container = engine::Container;

  struct Application : engine::App {
    [[nodiscard]] AppId app_id() const { return {id}; }

    Port* port = nullptr;
    event::SubmitApp submission;
    AppState state = AppState::kNew;
    std::uint32_t attempt = 0;
    AttemptState attempt_state = AttemptState::kNew;
    ContainerId master_container;  // this attempt's, if it is managed
    Instant last_heard;
    std::vector<Instant> failures;  // of the attempts that count
  };

  struct Node {
    Port* port = nullptr;
    NodeState state = NodeState::kNew;
    std::uint32_t running = 0;
    Instant last_heard;
  };

  template <class N>
  void notify(Port& port, const N& notice) {
    port.notify(++last_notice_, notice);
  }
  void on(const event::Tick& tick);
  void on(const event::Survey& survey);
  void on(const event::RunErrand& run);
  void on(const event::Pause& pause) { paused_ = pause.paused; }
  void on(const event::OfferNode& offer);
  void on(const event::Pulse& pulse);
  void announce(Container& container);
  void announce_the_rest();
  void wake_by(Instant deadline);
  bool overdue(Instant deadline);

  void on(const event::SubmitApp& submit);
  void on(const event::RegisterMaster& master);
  void on(const event::MasterHeartbeat& heartbeat);
  void on(const event::MasterLost& lost);
  void on(const event::SetStalled& stall);
  void on(const event::FinishApp& finish);
  void on(const event::KillApp& kill);
  void on(const event::SetAsk& ask);
  void on(const event::SetWish& wish);
  void on(const event::AskHeadroom& ask);
  void on(const event::SetBlacklist& blacklist);
  Application* find(AppId id);
  Application* hear_from(AppId id);
  bool step(Application& app, AppEvent event);
  bool step(Application& app, AttemptEvent event);
  void heard(Application& app);
  void start_attempt(Application& app);
  void launch_master(Application& app, Container& container);
  void fail_attempt(Application& app, bool blameless = false);
  void wind_down(Application& app);
  void retire_if_drained(Application& app);
  void expire_masters();

  void on(const event::AcquireContainer& acquire);
  void on(const event::StartContainer& start);
  void on(const event::ReleaseContainer& release);
  void on(const event::EvictContainer& evict);
  void on(const event::ContainerExited& exit);
  void on(const event::ResizeContainer& resize);
  void tell_size(const Container& container, bool refused);
  void preempt();
  static Application& owner(const Container& container);
  Container* find(AppId app, ContainerId id);
  void launch(Container& container);
  bool begin_running(Container& container);
  void unwatch(Container& container);
  void end(Container& container, ContainerEvent event, EndReason reason);
  void end_all(Application& app, bool running_too, EndReason reason);
  void expire_containers();

  void on(const event::RegisterNode& node);
  void on(const event::NodeHeartbeat& heartbeat);
  void on(const event::DecommissionNode& decommission);
  void on(const event::RecommissionNode& recommission);
  void on(const event::LoseNode& lose);
  void reopen(NodeId id);
  bool step(NodeId id, NodeEvent event);
  void expire_nodes();
  void end_lost_containers();

  const QueueTree* queues_;
  const Clock& clock_;
  const Timeouts timeouts_;
  engine::Engine engine_;
  std::unordered_map<AppId, Application> apps_;
  std::vector<Node> nodes_;
  Port* sender_ = nullptr;      // of the event in hand
  Port* timekeeper_ = nullptr;  // the first port to post anything; it is sent every WakeAt
  Port* tracer_ = nullptr;      // is sent every NodeOffered
  bool paused_ = false;
  Instant now_;
  Instant wake_at_ = kNever;
  std::uint64_t last_notice_ = 0;
};

}  // namespace bobbin
