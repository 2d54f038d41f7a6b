// The engine's records as a policy sees them: the members of the tree, their containers and the
// nodes. A policy reads them, and writes only `notes`.
#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include "core/base/clock.h"
#include "core/model/demand.h"
#include "core/model/ids.h"
#include "core/model/locality.h"

namespace bobbin {

enum class Level : std::uint8_t { kQueue, kUser, kApp, kAsk };

// A member of the tree. It never moves in memory.
struct Share {
  Level level = Level::kQueue;
  std::int32_t priority = 0;  // an application's (larger first) or an ask's (smaller first)
  std::uint64_t id = 0;       // its QueueId, UserId, AppId or AskId
  const Share* parent = nullptr;
  double weight = 1;
  std::uint32_t containers = 0;   // held by it and all below it
  std::uint64_t served = 0;       // grows with the time of its last grant, or else of its arrival
  mutable void* notes = nullptr;  // the policy's own record of it, if it keeps one
  Resource charged;               // for those containers, under any label; not for reservations
};

// Why the engine is telling a policy of an application's containers and asks, if not because one
// has been granted, released or asked for.
enum class Change : std::uint8_t {
  kNone,
  kEnd,  // from the moment that it begins to wind down
  kMove,
  kPriority,
  kAskSize,
};

struct AppShare : Share {
  // Whether it may be granted nothing, whatever the policy says.
  [[nodiscard]] bool halted() const { return stalled || at_own_limit(); }
  [[nodiscard]] bool at_own_limit() const { return max_running != 0 && containers >= max_running; }
  // Whether it leaves only to join again, in another queue or with another priority.
  [[nodiscard]] bool moving() const {
    return change == Change::kMove || change == Change::kPriority;
  }

  UserId user;
  std::string_view user_name;
  QueueId queue;
  Instant submitted;
  Duration estimate{};  // how long a task may run, as its owner says with -t; zero if unknown
  std::uint32_t max_running = 0;
  Change change = Change::kNone;
  bool stalled = false;
  bool managed = false;           // its AM runs in a container
  bool has_master = false;        // it holds that container now
  LabelId master_label;           // for an unmanaged AM too
  Resource master;                // what that container is charged
  Resource wanted;                // what all its outstanding asks would be charged
  std::vector<NodeId> blacklist;  // sorted
};

// An ask's wish for one node or rack, as in YARN: a grant on a wished node lowers the counts of
// that node and of its rack, and one elsewhere in a wished rack lowers the rack's.
struct Wish {
  std::uint32_t place = 0;
  std::uint32_t count = 0;  // never zero
  bool relax = true;        // for a rack: whether its other nodes will do
};

// How long an ask has waited for a better node. The counts mean what its policy makes them mean.
struct Patience {
  std::uint32_t missed = 0;
  std::uint32_t missed_unlabelled = 0;
  Locality allowed = Locality::kNode;

  friend bool operator==(const Patience&, const Patience&) = default;
};

// One size of an ask. Containers keep it when the ask changes to another.
struct Shape {
  Demand demand;
  std::uint64_t handle = 0;
  std::uint32_t references = 0;
};

struct Holding;

// An ask for gangs is seen as one for containers of a whole gang's size, in demand() and in its
// counts. A grant of one is then booked as a Holding for each member.
struct AskShare : Share {
  [[nodiscard]] const AppShare& app() const { return *static_cast<const AppShare*>(parent); }
  [[nodiscard]] const Demand& demand() const { return shape->demand; }
  // Of each container.
  [[nodiscard]] const Demand& each() const { return (member != nullptr ? member : shape)->demand; }
  [[nodiscard]] std::uint64_t outstanding() const { return total > granted ? total - granted : 0; }
  [[nodiscard]] bool for_master() const { return id == kMasterAsk.value; }
  [[nodiscard]] bool minds_where() const { return strict || !nodes.empty() || !racks.empty(); }

  Shape* shape = nullptr;
  Shape* member = nullptr;  // only for gangs
  std::uint64_t total = 0;
  std::uint64_t granted = 0;
  std::uint32_t gang = 1;  // containers in each
  LabelId label;
  bool strict = false;  // only its wished racks will do
  Patience patience;
  std::vector<Wish> nodes;                   // sorted
  std::vector<Wish> racks;                   // sorted
  std::vector<const Holding*> reservations;  // of nodes, by node id
};

// A container, or a node's reservation.
struct Holding {
  [[nodiscard]] const Demand& demand() const { return shape->demand; }

  ContainerId id;
  const AskShare* ask = nullptr;
  Shape* shape = nullptr;
  std::uint64_t granted = 0;  // larger is newer
  NodeId node;                // the first, if it spans several
  LabelId label;              // its node's
  Locality locality = Locality::kAnywhere;
  bool is_reservation = false;
  bool borrowed = false;  // it asked for no label and lies on a node that has one
  bool dying = false;     // it has been told to stop, and holds its resources until it has
};

struct NodeBooks {
  Resource capacity;
  Resource free;
  std::uint32_t rack = 0;
  LabelId label;
  std::uint32_t containers = 0;
  bool in_service = false;
  const Holding* reservation = nullptr;  // while it has one, it is offered to nobody else

  [[nodiscard]] bool open() const { return in_service && reservation == nullptr; }
};

}  // namespace bobbin
