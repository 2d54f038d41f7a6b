// The engine's books, for a policy that needs more than the member in hand.
#pragma once

#include <span>
#include <vector>

#include "scheduler/policy/members.h"

namespace bobbin {

class Ledger {
 public:
  [[nodiscard]] virtual Instant now() const = 0;

  // By NodeId. Those that are not in service count for nothing.
  [[nodiscard]] virtual std::span<const NodeBooks> nodes() const = 0;
  [[nodiscard]] virtual std::size_t nodes_in_service() const = 0;
  // Of the nodes in service: all of them, or those with one label.
  [[nodiscard]] virtual const Resource& capacity() const = 0;
  [[nodiscard]] virtual Resource capacity(LabelId label) const = 0;

  [[nodiscard]] virtual const Share& queue(QueueId id) const = 0;

  // These allocate, so they are for victims and explanations, not for grants.
  // By id.
  [[nodiscard]] virtual std::vector<const AppShare*> apps() const = 0;
  // Those with something outstanding, most urgent first.
  [[nodiscard]] virtual std::vector<const AskShare*> asks(const AppShare& app) const = 0;
  // Its containers, oldest first, and then its reservations of nodes.
  [[nodiscard]] virtual std::vector<const Holding*> holdings(const AppShare& app) const = 0;
  // Null for a stale id.
  [[nodiscard]] virtual const Holding* holding(ContainerId id) const = 0;

  // A held-back application is out of line: it is offered nothing, and its asks cost nothing.
  virtual void hold_back(const AppShare& app, bool held_back) = 0;
  // Has every key asked for again, and every refusal reconsidered, before the next decision.
  virtual void reorder() = 0;
  // Has the node offered once more, if it is in service, whether or not anything fits it.
  virtual void offer_again(NodeId node) = 0;

 protected:
  ~Ledger() = default;
};

}  // namespace bobbin
