// The applications manager: it runs the lifecycles of applications, attempts, containers and nodes
// on the engine, and watches liveness. Events come in and notices go out; it does no I/O. Only its
// partition's writer calls it.
//
// Its handlers are in applications.cc, containers.cc and nodes.cc.
#pragma once

#include <memory>
#include <unordered_map>
#include <vector>

#include "core/model/events.h"
#include "scheduler/engine/engine.h"
#include "scheduler/engine/partition.h"

namespace bobbin {

class ResourceManager final : public Decider {
 public:
  struct Timeouts {
    Duration node = std::chrono::seconds(60);       // of silence from a node that runs containers
    Duration container = std::chrono::seconds(10);  // from being acquired to being started
  };

  // `queues` and `clock` must outlive it.
  ResourceManager(const QueueTree& queues, std::unique_ptr<Policy> policy, const Clock& clock,
                  Timeouts timeouts)
      : queues_(queues), clock_(clock), timeouts_(timeouts), engine_(queues, std::move(policy)) {}

  void begin_pass() override { now_ = clock_.now(); }
  void handle(Port& from, const Event& event) override;
  bool decide(std::size_t most) override;

 private:
  using Container = engine::Container;

  struct Application : engine::App {
    [[nodiscard]] AppId app_id() const { return {id}; }

    Port* port = nullptr;
    event::SubmitApp submission;
    AppState state = AppState::kNew;
    std::uint32_t attempt = 0;
    AttemptState attempt_state = AttemptState::kNew;
    ContainerId master;  // this attempt's, if it is managed
    Instant last_heard;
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
  void on(const event::SetBlacklist& blacklist);
  Application* find(AppId id);
  Application* hear_from(AppId id);
  bool step(Application& app, AppEvent event);
  bool step(Application& app, AttemptEvent event);
  void heard(Application& app);
  void start_attempt(Application& app);
  void launch_master(Application& app, Container& container);
  void fail_attempt(Application& app);
  void wind_down(Application& app);
  void retire_if_drained(Application& app);
  void expire_masters();

  void on(const event::AcquireContainer& acquire);
  void on(const event::StartContainer& start);
  void on(const event::ReleaseContainer& release);
  void on(const event::ContainerExited& exit);
  void on(const event::Preempt& preempt);
  static Application& owner(const Container& container);
  Container* find(AppId app, ContainerId id);
  void launch(Container& container);
  void unwatch(Container& container);
  void end(Container& container, ContainerEvent event, EndReason reason);
  void end_all(Application& app, bool running_too, EndReason reason);
  void expire_containers();

  void on(const event::RegisterNode& node);
  void on(const event::NodeHeartbeat& heartbeat);
  void on(const event::DecommissionNode& decommission);
  bool step(NodeId id, NodeEvent event);
  void expire_nodes();

  const QueueTree& queues_;
  const Clock& clock_;
  const Timeouts timeouts_;
  engine::Engine engine_;
  std::unordered_map<AppId, Application> apps_;
  std::vector<Node> nodes_;
  Port* sender_ = nullptr;      // of the event in hand
  Port* timekeeper_ = nullptr;  // the first port to post anything; it is sent every WakeAt
  Instant now_;
  Instant wake_at_ = kNever;
  std::uint64_t last_notice_ = 0;
};

}  // namespace bobbin
