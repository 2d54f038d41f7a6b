// Who gets the next container, and where. The engine is plain state for one writer: it has no
// thread, clock or I/O, and the same calls give the same grants. Once its slabs have grown, asking
// under a known id, granting and releasing allocate nothing.
//
// Lifecycles and liveness are left to scheduler/apps, and threads to partition.h.
#pragma once

#include <memory>
#include <vector>

#include "core/base/slab.h"
#include "scheduler/engine/tree.h"

namespace bobbin::engine {

class Engine {
 public:
  Engine(const QueueTree& queues, std::unique_ptr<Policy> policy);

  void open_node(NodeId node, std::uint32_t rack, const Resource& capacity);
  // It gets nothing new. Its containers stay until they are released.
  void close_node(NodeId node);

  // Set app.id, priority and max_running first.
  void add_app(App& app, UserId user, QueueId queue) { tree_.add(app, user, queue); }
  // It must hold no container.
  void remove_app(App& app);
  void set_stalled(App& app, bool stalled);
  void set_blacklist(App& app, NodeId node, bool refuse);
  // `total` counts past grants too; see event::SetAsk.
  void set_ask(App& app, AskId id, const Demand& demand, std::int32_t priority,
               std::uint64_t total);
  // Forgets all that its AM has said: asks with their counts of grants, blacklist and stall.
  void withdraw(App& app);

  // Makes one grant, or returns null if none can be made until something changes.
  Container* grant();
  // Frees its resources and its record.
  void release(Container& container);

  // Null for a stale id.
  Container* find(ContainerId id) { return containers_.find(id.value); }
  // Reservations are among them. `visit` may release the one it is given.
  template <class Visit>
  void for_each_container(Visit visit) {
    containers_.for_each(visit);
  }

  // Why its first outstanding ask is not granted.
  WaitReason why_waiting(const App& app);
  // Those that the policy would preempt now.
  std::vector<ContainerId> victims();
  [[nodiscard]] const NodePool& pool() const { return pool_; }

 private:
  // At most one ask at a time has room set aside across the machine: two could each keep the other
  // from ever fitting.
  struct Hold {
    Ask* ask = nullptr;
    Resource amount;
  };

  [[nodiscard]] const Resource* held() const {
    return hold_.ask != nullptr ? &hold_.amount : nullptr;
  }
  std::span<const Part> find_room(const Ask& ask, const Resource* held);
  bool admit(Ask& ask);
  Container& add_container(Ask& ask);
  Container* allocate(Container& container, std::span<const Part> parts);
  void offer_room(NodeId node);
  void drop_reference(Shape& shape);
  void cluster_changed();

  // In reservations.cc.
  bool reserve(Ask& ask);
  Container* meet_reservations();
  Container* meet(Ask& ask);
  Container* overtake_hold();
  void widen_hold();
  void end_reservation(Ask& ask);
  void drop_reservation(Ask& ask);

  std::unique_ptr<Policy> policy_;
  const bool reserves_;
  NodePool pool_;
  Tree tree_;
  Slab<Container> containers_;
  Slab<Shape> shapes_;
  Slab<SpanPart> span_parts_;
  Parking short_of_room_{{}, /*in_line=*/true};  // their class fits somewhere, but they do not
  Parking too_large_;                            // for the nodes in service
  Hold hold_;
  std::vector<Ask*> node_reservations_;  // oldest first
  bool room_grew_ = false;               // in a way that any ask may be able to use
  bool cluster_changed_ = false;
};

}  // namespace bobbin::engine
