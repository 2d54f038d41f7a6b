// The engine's records. Only the engine changes them, but for the fields that say otherwise.
#pragma once

#include <memory>
#include <vector>

#include "core/base/clock.h"
#include "core/model/lifecycle.h"
#include "core/model/reasons.h"
#include "scheduler/engine/node_pool.h"
#include "scheduler/engine/order.h"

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

// A queue, user, application or ask. Others point to it, so it never moves.
struct Entity : Share, Order::Node {
  Entity() = default;
  Entity(const Entity&) = delete;
  Entity& operator=(const Entity&) = delete;

  [[nodiscard]] Entity* up() const { return static_cast<Entity*>(const_cast<Share*>(parent)); }

  Order children;
  Parking waiters;               // refused by the policy until this one changes
  Parking* parked_in = nullptr;  // while parked, neither it nor any below it is granted
  Entity* next = nullptr;
  Entity* previous = nullptr;
};

// One size of an ask. Containers keep it when the ask changes to another.
struct Shape {
  Demand demand;
  std::uint64_t handle = 0;
  std::uint32_t references = 0;
};

struct App;
struct Container;

struct Ask : Entity {
  [[nodiscard]] App& app() const;
  [[nodiscard]] const Demand& demand() const { return shape->demand; }
  [[nodiscard]] std::uint64_t outstanding() const { return total > granted ? total - granted : 0; }

  Shape* shape = nullptr;
  SizeClass size = 0;
  std::uint64_t total = 0;
  std::uint64_t granted = 0;
  Container* reservation = nullptr;  // while it has one, it is out of the order
};

// Owned by whoever gives it to the engine.
struct App : Entity {
  [[nodiscard]] bool at_own_limit() const { return max_running != 0 && containers >= max_running; }

  std::uint32_t max_running = 0;
  bool stalled = false;
  Blacklist blacklist;
  std::vector<std::unique_ptr<Ask>> asks;  // by id + 1, so that kMasterAsk is first
  List<Container> held;
};

inline App& Ask::app() const { return *static_cast<App*>(up()); }

// One node's part of a container that spans several.
struct SpanPart {
  Part part;
  std::uint64_t handle = 0;
  SpanPart* next = nullptr;
};

struct Container {
  // Calls visit(NodeId, const Resource&) for each node that it has a part on.
  template <class Visit>
  void for_each_part(Visit visit) const {
    if (span == nullptr) visit(node, shape->demand.reserved);
    for (const SpanPart* at = span; at != nullptr; at = at->next) {
      visit(at->part.node, at->part.reserved);
    }
  }

  ContainerId id;
  Ask* ask = nullptr;
  Shape* shape = nullptr;
  SpanPart* span = nullptr;  // null if it lies on one node
  Container* next = nullptr;
  Container* previous = nullptr;
  std::uint64_t granted = 0;
  NodeId node;  // the first

  // From ALLOCATED on, these belong to the applications manager.
  ContainerState state = ContainerState::kNew;
  EndReason reason = EndReason::kExited;
  bool watched = false;  // it makes its nodes owe reports
  Instant expires = kNever;
};

}  // namespace bobbin::engine
