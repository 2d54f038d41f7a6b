// Queues, users, applications and asks, with what each is charged and who is first in line.
#pragma once

#include <deque>
#include <map>

#include "scheduler/engine/records.h"
#include "scheduler/policy/queue_tree.h"

namespace bobbin::engine {

class Tree {
 public:
  // All three must outlive it. Call reorder() when `cluster` has changed.
  Tree(const QueueTree& queues, const Policy& policy, const Resource& cluster);

  void add(App& app, UserId user, QueueId queue);
  // It must hold nothing, and want nothing.
  void remove(App& app);

  // Brings `entity` and its ancestors to their right places after any change to it.
  void refresh(Entity& entity);
  // The same for everyone, and lets the policy reconsider all that it refused.
  void reorder();

  // These refresh. charge() returns a number that grows with every grant.
  std::uint64_t charge(Ask& ask, const Resource& amount);
  void refund(Ask& ask, const Resource& amount);

  // Moves `entity` into `list`.
  void park(Entity& entity, Parking& list);
  void unpark(Entity& entity);
  void unpark_all(Parking& list);

  [[nodiscard]] SizeMask wants() const { return queues_[0].children.wants(); }
  // The first ask in line whose class is among `sizes`. There must be one.
  [[nodiscard]] Ask& first(SizeMask sizes) const;

  template <class Visit>
  void for_each_ask(Visit visit) const {
    for (const auto& [id, app] : apps_) {
      for (const auto& ask : app->asks) {
        if (ask) visit(*ask);
      }
    }
  }

 private:
  struct User : Entity {
    std::uint32_t apps = 0;
  };

  void seat(Entity& entity);
  void wake_waiters_from(Entity* entity);

  const Policy& policy_;
  const Policy::Traits traits_;
  const Resource& cluster_;
  std::deque<Entity> queues_;
  std::map<std::pair<std::uint64_t, std::uint64_t>, User> users_;  // by queue and user
  std::map<std::uint64_t, App*> apps_;
  std::uint64_t turn_ = 0;
};

}  // namespace bobbin::engine
