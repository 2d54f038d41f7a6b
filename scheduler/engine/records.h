// The engine's records: what a policy sees of each (members.h), and what only the engine needs.
// Only the engine changes them, but for the fields that say otherwise.
#pragma once

#include <memory>
#include <vector>

#include "core/base/clock.h"
#include "core/model/lifecycle.h"
#include "core/model/reasons.h"
#include "scheduler/engine/node_pool.h"
#include "scheduler/engine/order.h"
#include "scheduler/engine/room.h"

namespace bobbin::engine {

// A doubly linked list through its members' own `next` and `previous`.
template <class T>
class List {
 public:
  [[nodiscard]] T* front() const { return front_; }

  void push_front(T& item) {
    item.previous = nullptr;
    item.next = front_;
    if (front_ != nullptr) front_->previous = &item;
    front_ = &item;
  }

  void remove(T& item) {
    (item.previous != nullptr ? item.previous->next : front_) = item.next;
    if (item.next != nullptr) item.next->previous = item.previous;
  }

 private:
  T* front_ = nullptr;
};

struct Entity;

// Those who wait for the same thing.
struct Parking : List<Entity> {
  // They keep their place in line, as wanting a size that never fits, so that they can reserve.
  bool in_line = false;
};

// The place in line of a queue, user, application or ask. Others point to it, so it never moves.
struct Entity : Order::Node {
  explicit Entity(Share& own) : share(own) {}
  Entity(const Entity&) = delete;
  Entity& operator=(const Entity&) = delete;

  void set_parent(Entity& entity) {
    up = &entity;
    share.parent = &entity.share;
  }

  Share& share;
  Entity* up = nullptr;
  Order children;
  Parking waiters;               // refused by the policy until this one changes
  Parking* parked_in = nullptr;  // while parked, neither it nor any below it is granted
  Entity* next = nullptr;
  Entity* previous = nullptr;
  bool only_child = false;  // it has never had a sibling, as most asks have not
  // Those that Tree::touch has marked, and Tree::settle has yet to bring to their places.
  bool stale = false;
  Entity* first_stale = nullptr;  // of its children
  Entity* next_stale = nullptr;
};

template <class Seen>
struct Member : Seen, Entity {
  Member() : Entity(static_cast<Share&>(*this)) {}
};

// A queue, or one user's applications in a queue.
struct Group : Member<Share> {
  std::uint32_t apps = 0;  // a user's
};

struct App;
struct Container;

struct Ask : Member<AskShare> {
  [[nodiscard]] App& app() const;
  [[nodiscard]] Need need() const { return {each().reserved, gang, together, each().may_span}; }
  [[nodiscard]] bool gang_passes_own_limit() const {
    if (gang == 1) return false;
    const AppShare& owner = AskShare::app();
    return owner.max_running != 0 && std::uint64_t{owner.containers} + gang > owner.max_running;
  }

  SizeClass size = 0;
  Kinds named = 0;  // the named resources that it asks for
  Locality together = Locality::kAnywhere;
  bool incomplete = false;      // it also wants some containers that make no gang
  std::uint64_t followers = 0;  // the members granted, but for the first of each gang
  Duration time_limit{};
  Instant promised = kNever;         // the earliest start that its next grant has been promised
  Container* reservation = nullptr;  // one that the engine made; it takes the ask out of line
  // If it asks for what a container is to grow by: that container, and its size afterwards.
  Container* grows = nullptr;
  std::unique_ptr<Demand> grown;
};

// Owned by whoever gives it to the engine.
struct App : Member<AppShare> {
  [[nodiscard]] bool out_of_line() const { return held_back || halted(); }

  bool held_back = false;
  bool has_gang = false;  // it has ever asked for one
  std::vector<std::unique_ptr<Ask>> asks;
  std::vector<Ask*> asks_by_id;  // by id + 1, so that kMasterAsk is first
  List<Container> held;          // newest first
};

inline App& Ask::app() const { return *static_cast<App*>(up); }

// One node's part of a container that spans several.
struct SpanPart {
  Part part;
  std::uint64_t handle = 0;
  SpanPart* next = nullptr;
};

// A ContainerId is a slab's handle, with its partition's number in the top bits of the index.
inline constexpr int kPartitionShift = 24;
constexpr std::uint8_t partition_of(ContainerId id) {
  return static_cast<std::uint8_t>(id.value >> kPartitionShift);
}

struct Container : Holding {
  [[nodiscard]] Ask& asker() const { return *static_cast<Ask*>(const_cast<AskShare*>(ask)); }

  // Calls visit(NodeId, const Resource&) for each node that it has a part on.
  template <class Visit>
  void for_each_part(Visit visit) const {
    if (span == nullptr) visit(node, shape->demand.reserved);
    for (const SpanPart* at = span; at != nullptr; at = at->next) {
      visit(at->part.node, at->part.reserved);
    }
  }

  // Calls visit(const Part&), with the devices.
  template <class Visit>
  void for_each_booked_part(Visit visit) const {
    if (span == nullptr) visit(Part{node, shape->demand.reserved, gpus});
    for (const SpanPart* at = span; at != nullptr; at = at->next) visit(at->part);
  }
  [[nodiscard]] bool has_extras() const { return gpus != 0 || ends != kNever; }

  SpanPart* span = nullptr;  // null if it lies on one node
  Container* next = nullptr;
  Container* previous = nullptr;
  Ask* growth = nullptr;  // while it waits to grow
  Instant ends = kNever;  // by its time limit
  GpuSet gpus = 0;        // of all its parts together

  // From ALLOCATED on, these belong to the applications manager, as does `dying`.
  ContainerState state = ContainerState::kNew;
  EndReason reason = EndReason::kExited;
  bool watched = false;  // it makes its nodes owe reports
  Instant expires = kNever;
  Instant doom = kNever;  // of which its AM was last warned
};

// A policy is handed only the engine's own records, as constants. These give them back.
inline Ask& record_of(const AskShare& ask) { return static_cast<Ask&>(const_cast<AskShare&>(ask)); }
inline App& record_of(const AppShare& app) { return static_cast<App&>(const_cast<AppShare&>(app)); }
inline Container& record_of(const Holding& holding) {
  return static_cast<Container&>(const_cast<Holding&>(holding));
}
inline Entity& entity_of(const Share& share) {
  if (share.level == Level::kAsk) return record_of(static_cast<const AskShare&>(share));
  if (share.level == Level::kApp) return record_of(static_cast<const AppShare&>(share));
  return static_cast<Group&>(const_cast<Share&>(share));
}

}  // namespace bobbin::engine
