// A second set of books, kept from events and notices alone, which fails the test if the scheduler
// breaks an invariant.
#pragma once

#include <array>
#include <map>
#include <set>
#include <vector>

#include "core/model/events.h"

namespace bobbin::testing {

class Books {
 public:
  struct Ask {
    Demand demand;
    std::uint64_t total = 0;
    std::uint64_t granted = 0;
  };
  struct App {
    AppState state = AppState::kNew;
    AttemptState attempt_state = AttemptState::kNew;
    std::uint32_t attempt = 0;
    std::uint32_t max_running = 0;
    std::uint32_t containers = 0;
    bool stalled = false;
    std::map<AskId, Ask> asks;
    std::set<NodeId> blacklist;
    WaitReason waiting = WaitReason::kNone;  // at the last survey, as is `charged`
    Resource charged;
    std::uint32_t reservations = 0;
  };
  struct Node {
    NodeState state = NodeState::kNew;
    Resource capacity;
    Resource running;                                 // the parts of launched containers
    Resource reserved;                                // at the last survey
    std::array<std::int64_t, kMaxGpusOfNode> gpus{};  // what those parts have of each device
  };
  struct Container {
    AppId app;
    AskId ask;
    NodeId node;
    Demand demand;
    std::set<NodeId> blacklist;  // its application's, when it was granted
    std::vector<notice::LaunchPart> parts;
    Limit limit;
    bool stopping = false;
    bool doomed = false;
    bool resize_refused = false;

    [[nodiscard]] bool launched() const { return !parts.empty(); }
  };

  void record(const Event& event);
  void record(const Notice& notice);

  std::map<AppId, App> apps;
  std::map<NodeId, Node> nodes;
  std::map<ContainerId, Container> containers;  // live ones
  std::vector<notice::ContainerGranted> grants;
  std::map<ContainerId, EndReason> ended;
  std::uint64_t offers = 0;  // that changed something, since the first Pulse
  Instant wake_at = kNever;

 private:
  void on(const notice::ContainerGranted& granted);
  void on(const notice::LaunchContainer& launch);
  void on(const notice::ContainerResized& resized);
  void on(const notice::ContainerEnded& end);
  void on(const notice::AttemptChanged& changed);

  void book_gpus(const notice::LaunchPart& part, int sign);

  std::size_t gpu_kind_ = 0;
  std::vector<notice::LaunchPart> parts_;
  std::map<AppId, event::SubmitApp> submissions_;
  std::uint64_t last_number_ = 0;
};

}  // namespace bobbin::testing
