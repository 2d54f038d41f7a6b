#include "scheduler/engine/tree.h"

namespace bobbin::engine {

Tree::Tree(const QueueTree& queues, const Policy& policy, const Resource& cluster, SizeMask eager)
    : policy_(policy), traits_(policy.traits()), cluster_(cluster), eager_(eager) {
  adopt(queues);
  root_ = &queues_.front();
}

void Tree::adopt(const QueueTree& queues) {
  for (std::uint32_t id = 0; id < queues.queues().size(); ++id) {
    const QueueTree::Queue& queue = queues[{id}];
    Group& group = id < queues_.size() ? queues_[id] : queues_.emplace_back();
    group.id = id;
    group.weight = queue.weight;
    if (id != 0) group.set_parent(queues_[queue.parent.value]);
  }
}

void Tree::add(App& app) {
  Group* parent = &queues_[traits_.queues ? app.queue.value : 0];
  app.level = Level::kApp;
  app.served = ++turn_;
  if (traits_.users) {
    Group& group = users_[{parent->id, app.user.value}];
    if (group.apps++ == 0) {
      group.level = Level::kUser;
      group.id = app.user.value;
      group.set_parent(*parent);
      group.served = turn_;
    }
    parent = &group;
  }
  app.set_parent(*parent);
  apps_.emplace(app.id, &app);
}

void Tree::remove(App& app) {
  touch(app);
  settle();
  unpark(app);
  BOBBIN_CHECK(app.containers == 0 && app.wants() == 0);
  apps_.erase(app.id);
  if (!traits_.users) return;
  auto& group = static_cast<Group&>(*app.up);
  if (--group.apps > 0) return;
  unpark(group);
  users_.erase({group.parent->id, group.id});
}

SizeMask Tree::wanted_by(const Entity& entity) const {
  if (entity.parked_in != nullptr && !entity.parked_in->in_line) return 0;
  if (entity.share.level == Level::kAsk) {
    const auto& ask = static_cast<const Ask&>(entity);
    if (ask.outstanding() == 0 || ask.reservation != nullptr || ask.gang_passes_own_limit()) {
      return 0;
    }
    if (ask.parked_in != nullptr) return SizeClasses::kNoRoom;
    return bit(ask.size) | (eager_ != 0 && policy_.eager(ask) ? eager_ : 0);
  }
  if (entity.share.level == Level::kApp && static_cast<const App&>(entity).out_of_line()) return 0;
  return entity.children.wants();
}

void Tree::seat(Entity& entity) {
  Order& siblings = entity.up->children;
  const SizeMask wants = wanted_by(entity);
  if (entity.only_child) {
    siblings.place_alone(entity, wants, entity.share.id);
  } else if (wants != 0) {
    siblings.place(entity, wants, policy_.key(entity.share, cluster_), entity.share.id);
  } else {
    siblings.remove(entity);
  }
}

void Tree::refresh(Entity& entity) {
  // Only its own key can have changed. Above it, only the sizes that are wanted can.
  for (Entity* at = &entity; at->up != nullptr; at = at->up) {
    seat(*at);
    if (in_place(*at->up)) break;
  }
}

void Tree::settle_children(Entity& entity) {
  for (Entity* child = std::exchange(entity.first_stale, nullptr); child != nullptr;
       child = child->next_stale) {
    if (child->first_stale != nullptr) settle_children(*child);
    freshen(*child);
    seat(*child);
  }
}

void Tree::freshen(Entity& entity) {
  entity.stale = false;
  if (entity.waiters.front() != nullptr) unpark_all(entity.waiters);
}

void Tree::reorder() {
  settle();
  const auto renew = [this](Entity& entity) {
    unpark_all(entity.waiters);
    refresh(entity);
  };
  for (const auto& [id, app] : apps_) {
    for (const auto& ask : app->asks) renew(*ask);
    renew(*app);
  }
  for (auto& [id, user] : users_) renew(user);
  for (Group& queue : queues_) renew(queue);
}

void Tree::charge(Ask& ask, const Resource& amount, int sign, SizeSums sums) {
  for (Entity* at = &ask; at != nullptr; at = at->up) {
    sums.add(at->share.charged, amount, sign);
    at->share.containers += static_cast<std::uint32_t>(sign);
  }
}

std::uint64_t Tree::serve(Ask& ask) {
  ++turn_;
  for (Entity* at = &ask; at != nullptr; at = at->up) at->share.served = turn_;
  return turn_;
}

void Tree::park(Entity& entity, Parking& list) {
  settle();  // or an earlier change would wake it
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

Ask& Tree::first(SizeMask sizes) {
  settle();
  auto* at = &static_cast<Entity&>(root_->children.first(sizes));
  while (at->share.level != Level::kAsk) at = &static_cast<Entity&>(at->children.first(sizes));
  return static_cast<Ask&>(*at);
}

}  // namespace bobbin::engine
