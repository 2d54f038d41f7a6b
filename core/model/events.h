// What the ResourceManager is told (Event) and what it tells (Notice). Every door, and every node,
// speaks these. They are flat and of fixed size, so they pass through rings without allocation.
//
// An event that comes late, twice or from the wrong application is ignored.
#pragma once

#include <cstdint>
#include <type_traits>
#include <variant>

#include "core/base/clock.h"
#include "core/model/demand.h"
#include "core/model/ids.h"
#include "core/model/lifecycle.h"
#include "core/model/reasons.h"

namespace bobbin {

// The ask under which a managed AM's own container is granted.
inline constexpr AskId kMasterAsk{UINT32_MAX};

namespace event {

// Time has reached a WakeAt. Scheduling needs no ticks; only liveness and expiry do.
struct Tick {};

struct RegisterNode {
  NodeId node;
  std::uint32_t rack = 0;
  Resource capacity;
};
struct NodeHeartbeat {
  NodeId node;
  bool healthy = true;
};
// The node gets nothing new, and leaves service when its containers have ended.
struct DecommissionNode {
  NodeId node;
};
struct ContainerExited {
  ContainerId container;
};

struct SubmitApp {
  AppId app;
  UserId user;
  QueueId queue;
  std::int32_t priority = 0;      // larger first
  std::uint32_t max_running = 0;  // containers at once; zero is no limit
  std::uint32_t max_attempts = 1;
  bool keep_containers = false;  // running ones pass to the next attempt
  Duration master_timeout{};     // of silence, until the attempt fails; zero is never
  bool managed = false;          // its AM runs in a container of size `master`
  Demand master;
};
struct RegisterMaster {
  AppId app;
};
struct MasterHeartbeat {
  AppId app;
};
// Its door saw the AM die or break the protocol.
struct MasterLost {
  AppId app;
};
// A stalled application gets nothing new, and loses the containers that it has not started.
struct SetStalled {
  AppId app;
  bool stalled = true;
};
struct FinishApp {
  AppId app;
};
struct KillApp {
  AppId app;
};

struct SetAsk {
  AppId app;
  AskId ask;
  std::int32_t priority = 0;  // smaller first
  std::uint64_t total = 0;    // granted to this attempt so far, plus those still wanted
  Demand demand;
};
struct SetBlacklist {
  AppId app;
  NodeId node;
  bool refuse = true;
};
// The AM has been told of the grant. It expires unless started or released.
struct AcquireContainer {
  AppId app;
  ContainerId container;
};
// Acquires it too, if need be.
struct StartContainer {
  AppId app;
  ContainerId container;
};
struct ReleaseContainer {
  AppId app;
  ContainerId container;
};

// Kills the containers that the policy chooses.
struct Preempt {};
// Answered by an AppSurveyed and a NodeSurveyed for each, then SurveyDone.
struct Survey {};

}  // namespace event

using Event =
    std::variant<event::Tick, event::RegisterNode, event::NodeHeartbeat, event::DecommissionNode,
                 event::ContainerExited, event::SubmitApp, event::RegisterMaster,
                 event::MasterHeartbeat, event::MasterLost, event::SetStalled, event::FinishApp,
                 event::KillApp, event::SetAsk, event::SetBlacklist, event::AcquireContainer,
                 event::StartContainer, event::ReleaseContainer, event::Preempt, event::Survey>;

namespace notice {

// Post a Tick at this time, instead of at any earlier WakeAt's.
struct WakeAt {
  Instant when;
};

// To whoever submitted the application. After a final state it is forgotten.
struct AppChanged {
  AppId app;
  AppState state = AppState::kNew;
};
struct AttemptChanged {
  AppId app;
  std::uint32_t attempt = 0;
  AttemptState state = AttemptState::kNew;
};
struct ContainerGranted {
  AppId app;
  ContainerId container;
  AskId ask;
  NodeId node;
};
// Once for every grant, and before any grant of what it held. kExited means that its node reported
// an exit which the ResourceManager had not asked for.
struct ContainerEnded {
  AppId app;
  ContainerId container;
  AskId ask;
  EndReason reason = EndReason::kExited;
};

// To whoever registered the node. A LOST node's containers hold their resources until their exits
// are reported, so that no task runs twice at once: fence it.
struct NodeChanged {
  NodeId node;
  NodeState state = NodeState::kNew;
};
// One for each node of the LaunchContainer that follows. All go where the first node's notices go.
struct LaunchPart {
  NodeId node;
  Resource reserved;
};
struct LaunchContainer {
  AppId app;
  ContainerId container;
  Limit limit;
};
struct StopContainer {
  ContainerId container;
};

// To whoever asked.
struct AppSurveyed {
  AppId app;
  std::uint32_t containers = 0;
  WaitReason waiting = WaitReason::kNone;
  Resource charged;
};
struct NodeSurveyed {
  NodeId node;
  std::uint32_t containers = 0;
  Resource reserved;
};
struct SurveyDone {};

}  // namespace notice

struct Notice {
  std::uint64_t number = 0;  // from 1, in the order of the partition's decisions
  std::variant<notice::WakeAt, notice::AppChanged, notice::AttemptChanged, notice::ContainerGranted,
               notice::ContainerEnded, notice::NodeChanged, notice::LaunchPart,
               notice::LaunchContainer, notice::StopContainer, notice::AppSurveyed,
               notice::NodeSurveyed, notice::SurveyDone>
      what;
};

static_assert(std::is_trivially_copyable_v<Event> && std::is_trivially_copyable_v<Notice>);

}  // namespace bobbin
