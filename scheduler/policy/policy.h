// What a scheduling policy decides: order, admission and victims. The engine does the rest: it
// keeps the tree of queues, users, applications and asks, finds the first ask in that order that
// fits, and picks its nodes. It calls a policy on its writer only, so a policy needs no lock.
#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <vector>

#include "core/model/demand.h"
#include "core/model/ids.h"

namespace bobbin {

enum class Level : std::uint8_t { kQueue, kUser, kApp, kAsk };

// A member of the tree, as a policy sees it.
struct Share {
  Level level = Level::kQueue;
  std::int32_t priority = 0;  // an application's (larger first) or an ask's (smaller first)
  std::uint64_t id = 0;       // its QueueId, UserId, AppId or AskId
  const Share* parent = nullptr;
  double weight = 1;
  std::uint32_t containers = 0;  // held by it and all below it
  std::uint64_t served = 0;      // grows with the time of its last grant, or else of its arrival
  Resource charged;              // for those containers
};

// Compared element by element among siblings, smaller first. Ties go to the smaller id.
using SortKey = std::array<double, 4>;

// An admission test's "no". The engine sets `who` aside, with all below it, until `until` holds
// less, an application joins or leaves it, or the cluster changes size. Both lie on the path from
// the ask to the root, and `who` is not the root.
struct Refusal {
  const Share* who = nullptr;
  const Share* until = nullptr;

  explicit operator bool() const { return who != nullptr; }
};

struct Holding {
  ContainerId container;
  const Share* ask = nullptr;
  const Demand* demand = nullptr;
  std::uint64_t granted = 0;  // larger is newer
};

struct Want {
  const Share* ask = nullptr;
  const Demand* demand = nullptr;
  std::uint64_t count = 0;
};

class Policy {
 public:
  struct Traits {
    bool queues = true;    // if not, all applications are siblings
    bool users = false;    // within a queue, each user's applications form a group
    bool reserves = true;  // an ask that would be overtaken for lack of room has room set aside
  };

  virtual ~Policy() = default;
  [[nodiscard]] virtual Traits traits() const = 0;

  // Asked again when `share` or the cluster changes, so it may depend on nothing else that does.
  [[nodiscard]] virtual SortKey key(const Share& share, const Resource& cluster) const = 0;

  // Whether `ask` may have one more container. Asked just before each grant and reservation.
  [[nodiscard]] virtual Refusal admit(const Share& /*ask*/, const Demand& /*demand*/,
                                      const Resource& /*cluster*/) const {
    return {};
  }

  // Whether `app`, being first in order, may use room that is set aside for `holder`.
  [[nodiscard]] virtual bool may_overtake(const Share& /*app*/, const Share& /*holder*/) const {
    return false;
  }

  // The containers to preempt for those who wait.
  [[nodiscard]] virtual std::vector<ContainerId> victims(std::span<const Holding> /*held*/,
                                                         std::span<const Want> /*wanted*/,
                                                         const Resource& /*cluster*/) const {
    return {};
  }
};

}  // namespace bobbin
