#include "scheduler/engine/tree.h"

namespace bobbin::engine {
namespace {

SizeMask wanted_by(const Entity& entity) {
  if (entity.parked_in != nullptr && !entity.parked_in->in_line) return 0;
  if (entity.level == Level::kAsk) {
    const auto& ask = static_cast<const Ask&>(entity);
    if (ask.outstanding() == 0 || ask.reservation != nullptr) return 0;
    return ask.parked_in != nullptr ? SizeClasses::kNoRoom : bit(ask.size);
  }
  if (entity.level == Level::kApp) {
    const auto& app = static_cast<const App&>(entity);
    if (app.stalled || app.at_own_limit()) return 0;
  }
  return entity.children.wants();
}

}  // namespace

Tree::Tree(const QueueTree& queues, const Policy& policy, const Resource& cluster)
    : policy_(policy), traits_(policy.traits()), cluster_(cluster) {
  for (const QueueTree::Queue& queue : queues.queues()) {
    Entity& entity = queues_.emplace_back();
    entity.id = queues_.size() - 1;
    entity.weight = queue.weight;
    if (entity.id != 0) entity.parent = &queues_[queue.parent.value];
  }
}

void Tree::add(App& app, UserId user, QueueId queue) {
  Entity* parent = &queues_[traits_.queues ? queue.value : 0];
  app.level = Level::kApp;
  app.served = ++turn_;
  if (traits_.users) {
    User& group = users_[{parent->id, user.value}];
    if (group.apps++ == 0) {
      group.level = Level::kUser;
      group.id = user.value;
      group.parent = parent;
      group.served = turn_;
    }
    parent = &group;
  }
  app.parent = parent;
  apps_.emplace(app.id, &app);
  wake_waiters_from(parent);
}

void Tree::remove(App& app) {
  wake_waiters_from(&app);
  unpark(app);
  BOBBIN_CHECK(app.containers == 0 && app.wants() == 0);
  apps_.erase(app.id);
  if (!traits_.users) return;
  auto& group = static_cast<User&>(*app.up());
  if (--group.apps > 0) return;
  unpark(group);
  users_.erase({group.parent->id, group.id});
}

void Tree::seat(Entity& entity) {
  Order& siblings = entity.up()->children;
  if (const SizeMask wants = wanted_by(entity); wants != 0) {
    siblings.place(entity, wants, policy_.key(entity, cluster_), entity.id);
  } else {
    siblings.remove(entity);
  }
}

void Tree::refresh(Entity& entity) {
  // Only its own key can have changed. Above it, only the sizes that are wanted can.
  for (Entity* at = &entity; at->parent != nullptr; at = at->up()) {
    seat(*at);
    if (wanted_by(*at->up()) == at->up()->wants()) break;
  }
}

void Tree::reorder() {
  const auto renew = [this](Entity& entity) {
    unpark_all(entity.waiters);
    refresh(entity);
  };
  for_each_ask(renew);
  for (const auto& [id, app] : apps_) renew(*app);
  for (auto& [id, user] : users_) renew(user);
  for (Entity& queue : queues_) renew(queue);
}

std::uint64_t Tree::charge(Ask& ask, const Resource& amount) {
  ++turn_;
  for (Entity* at = &ask; at != nullptr; at = at->up()) {
    at->charged += amount;
    ++at->containers;
    at->served = turn_;
    if (at->parent != nullptr) seat(*at);
  }
  return turn_;
}

void Tree::refund(Ask& ask, const Resource& amount) {
  for (Entity* at = &ask; at != nullptr; at = at->up()) {
    at->charged -= amount;
    --at->containers;
    if (at->parent != nullptr) seat(*at);
    unpark_all(at->waiters);
  }
}

void Tree::park(Entity& entity, Parking& list) {
  if (entity.parked_in != nullptr) entity.parked_in->remove(entity);
  entity.parked_in = &list;
  list.push_front(entity);
  refresh(entity);
}

void Tree::unpark(Entity& entity) {
  if (entity.parked_in == nullptr) return;
  std::exchange(entity.parked_in, nullptr)->remove(entity);
  refresh(entity);
}

void Tree::unpark_all(Parking& list) {
  while (list.front() != nullptr) unpark(*list.front());
}

void Tree::wake_waiters_from(Entity* entity) {
  for (; entity != nullptr; entity = entity->up()) unpark_all(entity->waiters);
}

Ask& Tree::first(SizeMask sizes) const {
  auto* at = &static_cast<Entity&>(queues_[0].children.first(sizes));
  while (at->level != Level::kAsk) at = &static_cast<Entity&>(at->children.first(sizes));
  return static_cast<Ask&>(*at);
}

}  // namespace bobbin::engine
