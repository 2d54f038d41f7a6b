// What the ResourceManager is told (Event) and what it tells (Notice). Every door, and every node,
// speaks these. They are flat and of fixed size, so they pass through rings without allocation.
//
// An event that comes late, twice or from the wrong application is ignored.
#pragma once

#include <cstdint>
#include <string_view>
#include <type_traits>
#include <variant>

#include "core/base/clock.h"
#include "core/model/demand.h"
#include "core/model/gpus.h"
#include "core/model/ids.h"
#include "core/model/lifecycle.h"
#include "core/model/locality.h"
#include "core/model/reasons.h"

namespace bobbin {

// Rare work that does not fit a message; see scheduler/apps/scheduler.h.
struct Errand;

namespace event {

// Time has reached a WakeAt. Scheduling needs no ticks; liveness, expiry, preemption and
// waiting for locality do.
struct Tick {};

struct RegisterNode {
  NodeId node;
  std::uint32_t rack = 0;
  Resource capacity;
  LabelId label;
  std::uint8_t gpu_kind = 0;  // where `capacity` has its GPUs (gpus.h), or zero; alike on all nodes
};
struct NodeHeartbeat {
  NodeId node;
  bool healthy = true;
};
// The node gets nothing new, and leaves service when its containers have ended.
struct DecommissionNode {
  NodeId node;
};
// Undoes that, whether or not the node has left service yet.
struct RecommissionNode {
  NodeId node;
};
// As if it had fallen silent.
struct LoseNode {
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
  Duration estimate{};            // see AppShare::estimate
  std::uint32_t max_attempts = 1;
  bool keep_containers = false;   // running ones pass to the next attempt
  bool excuses_attempts = false;  // one whose AM is lost or preempted does not count
  bool managed = false;           // its AM runs in a container of size `master`
  Duration master_timeout{};      // of silence, until the attempt fails; zero is never
  Duration failures_lapse{};      // an older failed attempt no longer counts; zero is never
  Demand master;
  LabelId master_label;
  // Its AM hears of grants only when it acquires them, as in YARN. One that is taken away before
  // that is wanted again without a word from the AM.
  bool collects = false;
  std::string_view user_name;  // outlives the scheduler's use of it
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
  LabelId label;
  // Above 1, containers are granted so many in one step or not at all. A rest waits for more.
  std::uint32_t gang = 1;
  Locality together = Locality::kAnywhere;  // each gang on any one node, or in any one rack
  // Its containers end within this time of their grant, so they may use room that is set aside for
  // later. Zero is no limit.
  Duration time_limit{};
};
// Replaces how many of an ask's containers are wished on one node or in one rack. As in YARN, a
// wish for a node counts only beside one for its rack. With kAnywhere, only `relax` counts.
struct SetWish {
  AppId app;
  AskId ask;  // set before
  Locality level = Locality::kAnywhere;
  std::uint32_t place = 0;  // a NodeId or a rack
  std::uint32_t count = 0;
  bool relax = true;  // if false, a grant must meet a narrower wish than this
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
  Duration patience{};  // zero is the scheduler's own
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

// Takes it away, as preemption or the loss of its node would.
struct EvictContainer {
  AppId app;
  ContainerId container;
  EndReason reason = EndReason::kPreempted;
};

// Shrinks it at once. Growth waits in line, as an ask for the difference on the container's node,
// and a later resize replaces it. Answered by ContainerResized, unless it is replaced or ends.
struct ResizeContainer {
  AppId app;
  ContainerId container;
  Demand demand;
};

// Answered by Headroom.
struct AskHeadroom {
  AppId app;
};
// Answered by ErrandDone.
struct RunErrand {
  Errand* errand = nullptr;
};
// Answered by an AppSurveyed and a NodeSurveyed for each, then SurveyDone.
struct Survey {};

// While paused, the scheduler grants only for an OfferNode.
struct Pause {
  bool paused = true;
};

// The next two are for simulations. This does what one heartbeat of this node does in YARN.
struct OfferNode {
  NodeId node;
};
// Lets every node count once more as missed by those who wait for another, as if a heartbeat
// interval had passed. From the first Pulse on, its sender hears of every NodeOffered.
struct Pulse {};

}  // namespace event

using Event =
    std::variant<event::Tick, event::RegisterNode, event::NodeHeartbeat, event::DecommissionNode,
                 event::RecommissionNode, event::ContainerExited, event::SubmitApp,
                 event::RegisterMaster, event::MasterHeartbeat, event::MasterLost,
                 event::SetStalled, event::FinishApp, event::KillApp, event::SetAsk, event::SetWish,
                 event::SetBlacklist, event::AcquireContainer, event::StartContainer,
                 event::ReleaseContainer, event::ResizeContainer, event::AskHeadroom,
                 event::RunErrand, event::Survey, event::Pause, event::OfferNode, event::Pulse,
                 event::LoseNode, event::EvictContainer>;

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
  Locality locality = Locality::kAnywhere;
};
// Once for every grant, and before any grant of what it held. kExited means that its node reported
// an exit which the ResourceManager had not asked for.
struct ContainerEnded {
  AppId app;
  ContainerId container;
  AskId ask;
  EndReason reason = EndReason::kExited;
  bool wanted_again = false;  // see SubmitApp::collects; the grant no longer counts in the total
};
// The policy means to preempt it, no sooner than `deadline`. It may yet change its mind.
struct ContainerDoomed {
  AppId app;
  ContainerId container;
  Instant deadline;
};
// If it runs, apply this on its node before any later launch.
struct ContainerResized {
  AppId app;
  ContainerId container;
  // It is as it was: it spans nodes, would grow in one kind and shrink in another, would change
  // between whole and shared cores, would change its GPUs, or would outgrow its node.
  bool refused = false;
  Resource reserved;
  Limit limit;
};
struct Headroom {
  AppId app;
  Resource amount;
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
  GpuSet gpus = 0;  // of that node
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
  std::uint32_t reservations = 0;  // of nodes
  WaitReason waiting = WaitReason::kNone;
  Resource charged;
};
struct NodeSurveyed {
  NodeId node;
  std::uint32_t containers = 0;
  Resource reserved;
};
// With what the partition's root queue holds.
struct SurveyDone {
  std::uint32_t containers = 0;
  Resource charged;
};
struct ErrandDone {
  Errand* errand = nullptr;
};
// An offer of this node changed something: a grant, a reservation or a count of misses. It comes
// before that offer's grants. For a policy that takes no offers, there is one before each grant.
struct NodeOffered {
  NodeId node;
};

}  // namespace notice

struct Notice {
  std::uint64_t number = 0;  // from 1, in the order of the partition's decisions
  std::variant<notice::WakeAt, notice::AppChanged, notice::AttemptChanged, notice::ContainerGranted,
               notice::ContainerEnded, notice::ContainerDoomed, notice::ContainerResized,
               notice::Headroom, notice::NodeChanged, notice::LaunchPart, notice::LaunchContainer,
               notice::StopContainer, notice::AppSurveyed, notice::NodeSurveyed, notice::SurveyDone,
               notice::ErrandDone, notice::NodeOffered>
      what;
};

static_assert(std::is_trivially_copyable_v<Event> && std::is_trivially_copyable_v<Notice>);

}  // namespace bobbin
