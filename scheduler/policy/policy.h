// What a scheduling policy decides: order, admission and victims. The engine does the rest: it
// keeps the tree of queues, users, applications and asks, finds the first ask in that order that
// fits, and picks its nodes. It calls a policy on its writer only, so a policy needs no lock.
//
// Only traits() and key() must be written. Nothing that is called for a grant or a release should
// allocate or lock. Plug-ins link nothing of bobbin's, so all that is here is inline.
#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <vector>

#include "core/base/result.h"
#include "scheduler/policy/ledger.h"
#include "scheduler/policy/offer.h"

namespace bobbin {

class Rules;

// Compared element by element among siblings, smaller first. Ties go to the smaller id.
using SortKey = std::array<double, 6>;

// An admission test's "no". The engine sets `who` aside, with all below it, until `until` or
// anything below it changes, or the cluster does. Both lie on the path from the ask to the root,
// and `who` is not the root.
struct Refusal {
  const Share* who = nullptr;
  const Share* until = nullptr;

  explicit operator bool() const { return who != nullptr; }
};

// Its AM is warned the first time that it is named. It is killed when it is named with a deadline
// that has come; a reservation is then dropped.
struct Victim {
  ContainerId container;
  Instant deadline;
};

// What a policy has to say about an ask that waits, for its owner.
struct Explanation {
  bool refused = false;  // a limit keeps it waiting, whatever room there is
  // Completes "The job waits: ...", with figures and the setting that decides. If it is not
  // refused, this follows the engine's own reason: what it is owed, and whether it can preempt.
  std::string text;
};

class Policy {
 public:
  struct Traits {
    bool queues = true;    // if not, all applications are siblings
    bool users = false;    // within a queue, each user's applications form a group
    bool reserves = true;  // an ask that would be overtaken for lack of room has room set aside
    // It decides in offer(). The engine then neither picks asks nor reserves nodes by itself.
    bool takes_offers = false;
    // A reserved node is offered again when room is freed on it or its ask changes. With this, also
    // after any other change, before the engine rests.
    bool rechecks_reservations = false;
    // Even a fruitless offer leaves marks in its books, so a replay must have that offer too.
    bool remembers_offers = false;
    Resource least_room;  // an eager ask is offered only nodes with this much free
  };

  virtual ~Policy() = default;
  [[nodiscard]] virtual Traits traits() const = 0;

  // Asked again when `share`, anything below it or the cluster changes, after the calls below have
  // told of that change. If it depends on anything else, call Ledger::reorder when that changes.
  [[nodiscard]] virtual SortKey key(const Share& share, const Resource& cluster) const = 0;

  // Whether `ask` may have one more container, or gang. Asked just before each grant and
  // reservation that the engine makes by itself, and while room is set aside with no promised
  // start.
  [[nodiscard]] virtual Refusal admit(const AskShare& /*ask*/) const { return {}; }

  // Whether `ask`, when its turn has come, may use room that is set aside for `holder`.
  [[nodiscard]] virtual bool may_overtake(const AskShare& /*ask*/,
                                          const AskShare& /*holder*/) const {
    return false;
  }

  // Does with one node all that one of its heartbeats would. Without Traits::takes_offers it is
  // called only when a simulation asks for a heartbeat, and gives the node to whoever fits.
  virtual void offer(Offer& offer) {
    while (offer.node().open() && grant_below(offer, ledger().queue({}))) {
    }
  }
  // Whether the ask should be offered nodes that it does not fit, to reserve them or to count them
  // as missed. Asked again whenever the ask or its reservations change.
  [[nodiscard]] virtual bool eager(const AskShare& /*ask*/) const { return false; }

  // When victims() is next due, for as long as there are applications.
  [[nodiscard]] virtual Instant next_review() const { return kNever; }
  [[nodiscard]] virtual std::vector<Victim> victims() { return {}; }

  // How much more the application could be granted now. As in YARN, it may be below zero.
  [[nodiscard]] virtual Resource headroom(const AppShare& /*app*/) {
    Resource free;
    for (const NodeBooks& node : ledger().nodes()) {
      if (node.in_service) free += node.free;
    }
    return free;
  }
  [[nodiscard]] virtual Explanation explain(const AskShare& ask) {
    return {.refused = static_cast<bool>(admit(ask)), .text = {}};
  }
  // Refuses a move that the rules allow, for what the application and the queues hold now. The
  // queue may be one that it has yet to adopt.
  [[nodiscard]] virtual Status check_move(const AppShare& /*app*/, QueueId /*to*/) const {
    return {};
  }

  // The rest tell a policy that keeps books of its own what has changed. The members already show
  // the change.

  // First of all. The ledger outlives the policy.
  void attach(Ledger& ledger) {
    ledger_ = &ledger;
    start();
  }
  // The rules that made it have a successor of the same kind, which outlives its use here. The
  // ledger has the new queues.
  virtual void adopt(const Rules& /*rules*/) {}
  // Nodes have come or gone.
  virtual void cluster_changed() {}
  // It holds and wants nothing at either moment. A move to another queue, or a change of its
  // priority, is told as all that it holds and wants going, left(), joined(), and all coming back.
  virtual void joined(const AppShare& /*app*/) {}
  virtual void left(const AppShare& /*app*/) {}
  // A container or a reservation has come (+1) or gone (-1). Resizing is one of each.
  virtual void booked(const Holding& /*holding*/, int /*sign*/) {}
  // It has this many more or fewer outstanding, of its present size and label.
  virtual void asked(const AskShare& /*ask*/, std::int64_t /*more*/) {}
  // Nothing more can be granted for now.
  virtual void rested() {}

 protected:
  virtual void start() {}
  [[nodiscard]] Ledger& ledger() const { return *ledger_; }

 private:
  bool grant_below(Offer& offer, const Share& share) const {
    if (share.level == Level::kAsk) {
      const auto& ask = static_cast<const AskShare&>(share);
      const auto locality = offer.wishes(ask).met();
      if (!locality || offer.blacklisted(ask.app()) || admit(ask) || !offer.fits(ask)) return false;
      offer.grant(ask, *locality);
      return true;
    }
    for (const Share* child = offer.first(share, Offer::Among::kFitting); child != nullptr;
         child = offer.next(*child, Offer::Among::kFitting)) {
      if (grant_below(offer, *child)) return true;
    }
    return false;
  }

  Ledger* ledger_ = nullptr;
};

}  // namespace bobbin
