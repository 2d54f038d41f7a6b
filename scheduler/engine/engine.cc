#include "scheduler/engine/engine.h"

#include <algorithm>
#include <ranges>

namespace bobbin::engine {

Engine::Engine(const QueueTree& queues, std::unique_ptr<Policy> policy)
    : policy_(std::move(policy)),
      reserves_(policy_->traits().reserves),
      tree_(queues, *policy_, pool_.capacity()) {}

void Engine::open_node(NodeId node, std::uint32_t rack, const Resource& capacity) {
  pool_.open(node, rack, capacity);
  cluster_changed();
}

void Engine::close_node(NodeId node) {
  pool_.close(node);
  cluster_changed();
}

void Engine::cluster_changed() {
  // A reservation may now be one that can never be met. Those that still make sense come back.
  if (hold_.ask != nullptr) drop_reservation(*hold_.ask);
  while (!node_reservations_.empty()) drop_reservation(*node_reservations_.back());
  cluster_changed_ = room_grew_ = true;  // the rest waits for grant(), as nodes come in bulk
}

void Engine::remove_app(App& app) {
  withdraw(app);
  for (const auto& ask : app.asks) {
    if (!ask) continue;
    tree_.unpark_all(ask->waiters);
    pool_.leave_class(ask->size);
    drop_reference(*ask->shape);
  }
  app.asks.clear();
  tree_.remove(app);
}

void Engine::set_stalled(App& app, bool stalled) {
  app.stalled = stalled;
  tree_.refresh(app);
}

void Engine::set_blacklist(App& app, NodeId node, bool refuse) {
  const auto at = std::ranges::lower_bound(app.blacklist, node);
  if (refuse == (at != app.blacklist.end() && *at == node)) return;
  if (refuse) {
    app.blacklist.insert(at, node);
  } else {
    app.blacklist.erase(at);
  }
  for (const auto& ask : app.asks) {
    if (!ask) continue;
    drop_reservation(*ask);
    tree_.unpark(*ask);
  }
}

void Engine::set_ask(App& app, AskId id, const Demand& demand, std::int32_t priority,
                     std::uint64_t total) {
  const std::uint32_t index = id.value + 1;
  if (index >= app.asks.size()) app.asks.resize(index + 1);
  if (!app.asks[index]) {
    app.asks[index] = std::make_unique<Ask>();
    app.asks[index]->level = Level::kAsk;
    app.asks[index]->id = id.value;
    app.asks[index]->parent = &app;
  }
  Ask& ask = *app.asks[index];
  ask.priority = priority;
  ask.total = total;
  const bool resized = ask.shape == nullptr || ask.demand() != demand;
  if (resized) {
    if (ask.shape != nullptr) {
      pool_.leave_class(ask.size);
      drop_reference(*ask.shape);
    }
    const auto [handle, shape] = shapes_.add();
    *shape = {.demand = demand, .handle = handle, .references = 1};
    ask.shape = shape;
    ask.size = pool_.join_class(demand);
  }
  if (resized || ask.outstanding() == 0) {
    drop_reservation(ask);
    tree_.unpark(ask);
  }
  tree_.refresh(ask);
}

void Engine::withdraw(App& app) {
  app.blacklist.clear();
  for (const auto& ask : app.asks) {
    if (!ask) continue;
    ask->total = ask->granted = 0;
    drop_reservation(*ask);
    tree_.unpark(*ask);
    tree_.refresh(*ask);
  }
  app.stalled = false;
}

Container* Engine::grant() {
  if (std::exchange(cluster_changed_, false)) {
    tree_.reorder();
    tree_.unpark_all(too_large_);
  }
  // Each turn of the loop ends it, takes an ask out of line or drops a reservation for good.
  while (true) {
    if (std::exchange(room_grew_, false)) tree_.unpark_all(short_of_room_);
    if (Container* met = meet_reservations()) return met;
    if (room_grew_) continue;  // one reservation was dropped, so another may be met
    const SizeMask wanted = tree_.wants();
    if (wanted == 0) return nullptr;
    const SizeMask fits = pool_.fitting(held()) & wanted;
    if (hold_.ask != nullptr) {
      if (Container* urgent = overtake_hold()) return urgent;
    }
    if (fits == 0) return nullptr;

    Ask& ask = tree_.first(fits);
    Ask& head = reserves_ && fits != wanted ? tree_.first(kAllSizes) : ask;
    if (&head != &ask && reserve(head)) continue;  // it was about to be overtaken
    if (!admit(ask)) continue;
    if (const auto parts = find_room(ask, held()); !parts.empty()) {
      return allocate(add_container(ask), parts);
    }
    tree_.park(ask, short_of_room_);
  }
}

std::span<const Part> Engine::find_room(const Ask& ask, const Resource* held) {
  return pool_.find(ask.demand(), ask.size, ask.app().blacklist, held);
}

// Parks whomever the policy refuses.
bool Engine::admit(Ask& ask) {
  const Refusal refusal = policy_->admit(ask, ask.demand(), pool_.capacity());
  if (!refusal) return true;
  Entity* who = &ask;
  while (who != nullptr && who != refusal.who) who = who->up();
  Entity* until = &ask;
  while (until != nullptr && until != refusal.until) until = until->up();
  BOBBIN_CHECK(who != nullptr && who->parent != nullptr && until != nullptr);
  tree_.park(*who, until->waiters);
  return false;
}

Container& Engine::add_container(Ask& ask) {
  const auto [handle, container] = containers_.add();
  container->id = {handle};
  container->ask = &ask;
  return *container;
}

Container* Engine::allocate(Container& container, std::span<const Part> parts) {
  Ask& ask = *container.ask;
  BOBBIN_CHECK(ask.outstanding() > 0);
  BOBBIN_CHECK(kContainerLife.step(container.state, ContainerEvent::kAllocate));
  container.shape = ask.shape;
  ++ask.shape->references;
  container.node = parts[0].node;
  for (const Part& part : std::views::reverse(parts)) {
    pool_.take(part.node, part.reserved);
    if (parts.size() == 1) break;
    const auto [handle, record] = span_parts_.add();
    *record = {.part = part, .handle = handle, .next = container.span};
    container.span = record;
  }
  ++ask.granted;
  ask.app().held.push_front(container);
  container.granted = tree_.charge(ask, ask.demand().charged);
  return &container;
}

void Engine::release(Container& container) {
  container.for_each_part([&](NodeId node, const Resource& part) {
    pool_.give_back(node, part);
    offer_room(node);
  });
  while (container.span != nullptr) {
    span_parts_.remove(std::exchange(container.span, container.span->next)->handle);
  }
  container.ask->app().held.remove(container);
  tree_.refund(*container.ask, container.shape->demand.charged);
  drop_reference(*container.shape);
  containers_.remove(container.id.value);
}

// Wakes those parked asks that could use what has been freed on `node`.
void Engine::offer_room(NodeId node) {
  if (hold_.ask != nullptr) room_grew_ = true;  // what may be taken elsewhere has grown too
  for (Entity* next = short_of_room_.front(); next != nullptr && !room_grew_;) {
    auto& ask = static_cast<Ask&>(*std::exchange(next, next->next));
    if (pool_.could_use(node, ask.demand(), ask.app().blacklist)) tree_.unpark(ask);
  }
}

void Engine::drop_reference(Shape& shape) {
  if (--shape.references == 0) shapes_.remove(shape.handle);
}

WaitReason Engine::why_waiting(const App& app) {
  const Ask* ask = nullptr;
  for (const auto& other : app.asks) {
    if (!other || other->outstanding() == 0) continue;
    if (ask == nullptr || other->priority < ask->priority) ask = other.get();
  }
  if (app.stalled) return WaitReason::kStalled;
  if (ask == nullptr) return WaitReason::kNone;
  if (app.at_own_limit()) return WaitReason::kOwnLimit;
  const Demand& demand = ask->demand();
  if (!pool_.could_hold(demand, {})) return WaitReason::kTooLarge;
  if (!pool_.could_hold(demand, app.blacklist)) return WaitReason::kBlacklist;
  if (policy_->admit(*ask, demand, pool_.capacity())) return WaitReason::kPolicyLimit;
  if (pool_.has_room(demand, app.blacklist, held())) return WaitReason::kInLine;
  if (pool_.has_room(demand, {}, held())) return WaitReason::kBlacklist;
  if (ask->reservation != nullptr) return WaitReason::kReserving;
  if (pool_.would_have_room(demand, app.blacklist)) return WaitReason::kReservedAway;
  return WaitReason::kNoRoom;
}

std::vector<ContainerId> Engine::victims() {
  std::vector<Holding> holdings;
  containers_.for_each([&](const Container& container) {
    if (container.state == ContainerState::kReserved) return;
    if (container.state == ContainerState::kKilling) return;
    holdings.push_back({container.id, container.ask, &container.shape->demand, container.granted});
  });
  std::vector<Want> wants;
  tree_.for_each_ask([&](const Ask& ask) {
    if (ask.outstanding() == 0 || ask.app().stalled || ask.app().at_own_limit()) return;
    wants.push_back({&ask, &ask.demand(), ask.outstanding()});
  });
  return policy_->victims(holdings, wants, pool_.capacity());
}

}  // namespace bobbin::engine
