// The ResourceManager's handling of containers, from their grant to their end.
#include "scheduler/apps/resource_manager.h"

namespace bobbin {

ResourceManager::Application& ResourceManager::owner(const Container& container) {
  return static_cast<Application&>(container.asker().app());
}

// The container, if it has been granted and `app` holds it.
ResourceManager::Container* ResourceManager::find(AppId app, ContainerId id) {
  Container* container = engine_.find(id);
  if (container == nullptr || container->state == ContainerState::kReserved) return nullptr;
  return owner(*container).app_id() == app ? container : nullptr;
}

void ResourceManager::on(const event::AcquireContainer& acquire) {
  Container* container = find(acquire.app, acquire.container);
  if (container == nullptr) return;
  if (!kContainerLife.step(container->state, ContainerEvent::kAcquire)) return;
  const bool own = acquire.patience > Duration::zero();
  container->expires = now_ + (own ? acquire.patience : timeouts_.container);
  wake_by(container->expires);
}

void ResourceManager::on(const event::StartContainer& start) {
  if (Container* container = find(start.app, start.container)) launch(*container);
}

bool ResourceManager::begin_running(Container& container) {
  kContainerLife.step(container.state, ContainerEvent::kAcquire);
  if (!kContainerLife.step(container.state, ContainerEvent::kLaunch)) return false;
  container.watched = true;
  container.for_each_part([&](NodeId id, const Resource&) {
    Node& node = nodes_[id.value];
    if (node.running++ > 0) return;
    node.last_heard = now_;  // an idle node owed no report
    wake_by(now_ + timeouts_.node);
  });
  return true;
}

std::optional<ContainerId> ResourceManager::recover(AppId id, AskId ask, const Demand& demand,
                                                    LabelId label,
                                                    std::span<const engine::Part> parts,
                                                    bool started, Duration time_left) {
  Application* app = find(id);
  Container* container =
      app != nullptr ? engine_.recover(*app, ask, demand, label, parts, time_left) : nullptr;
  if (container == nullptr) return std::nullopt;
  if (started) begin_running(*container);
  if (ask == kMasterAsk) launch_master(*app, *container);  // which launches nothing twice
  return container->id;
}

void ResourceManager::launch(Container& container) {
  if (!begin_running(container)) return;
  Port& port = *nodes_[container.node.value].port;
  container.for_each_booked_part([&](const engine::Part& part) {
    notify(port, notice::LaunchPart{part.node, part.reserved, part.gpus});
  });
  notify(port, notice::LaunchContainer{owner(container).app_id(), container.id,
                                       container.shape->demand.limit});
}

void ResourceManager::unwatch(Container& container) {
  if (!std::exchange(container.watched, false)) return;
  container.for_each_part([&](NodeId id, const Resource&) { --nodes_[id.value].running; });
}

void ResourceManager::on(const event::ReleaseContainer& release) {
  if (Container* container = find(release.app, release.container)) {
    end(*container, ContainerEvent::kRelease, EndReason::kReleased);
  }
}

void ResourceManager::on(const event::EvictContainer& evict) {
  if (Container* container = find(evict.app, evict.container)) {
    end(*container, ContainerEvent::kKill, evict.reason);
  }
}

void ResourceManager::on(const event::ContainerExited& exit) {
  Container* container = engine_.find(exit.container);
  if (container == nullptr || !kContainerLife.next(container->state, ContainerEvent::kExit)) return;
  Application& app = owner(*container);
  unwatch(*container);
  const EndReason reason = container->reason;
  end(*container, ContainerEvent::kExit, reason);
  if (exit.container == app.master_container &&
      kAttemptLife.next(app.attempt_state, AttemptEvent::kFail)) {
    fail_attempt(app, reason == EndReason::kLost || reason == EndReason::kPreempted);
  } else {
    retire_if_drained(app);
  }
}

void ResourceManager::on(const event::ResizeContainer& resize) {
  Container* container = find(resize.app, resize.container);
  if (container == nullptr || container->dying) return;
  const auto outcome = engine_.resize(*container, resize.demand);
  if (outcome == engine::Engine::Resizing::kWaiting) return;
  tell_size(*container, outcome == engine::Engine::Resizing::kRefused);
}

void ResourceManager::tell_size(const Container& container, bool refused) {
  const Application& app = owner(container);
  notify(*app.port,
         notice::ContainerResized{app.app_id(), container.id, refused, container.demand().reserved,
                                  container.demand().limit});
}

void ResourceManager::preempt() {
  for (const auto& [id, deadline] : engine_.review()) {
    Container* container = engine_.find(id);
    if (container == nullptr) continue;  // it was named twice
    // A warning stands until its deadline, so one that was spared is warned again the next time.
    const bool warned = container->doom != kNever && (container->doom > now_ || deadline <= now_);
    if (!warned) {
      const Application& app = owner(*container);
      container->doom = deadline;
      notify(*app.port, notice::ContainerDoomed{app.app_id(), id, deadline});
    }
    if (deadline <= now_) end(*container, ContainerEvent::kKill, EndReason::kPreempted);
  }
}

// Has its node stop it if it runs, and otherwise frees it. Never retires its application.
void ResourceManager::end(Container& container, ContainerEvent event, EndReason reason) {
  const bool uncollected = container.state == ContainerState::kAllocated;
  if (!kContainerLife.step(container.state, event)) return;
  container.reason = reason;
  if (container.state == ContainerState::kKilling) {
    container.dying = true;
    engine_.cancel_growth(container);
    notify(*nodes_[container.node.value].port, notice::StopContainer{container.id});
    return;
  }
  Application& app = owner(container);
  // YARN-3535: an AM that never heard of the grant would not know to ask again.
  const bool wanted_again = uncollected && app.submission.collects && container.ask->gang == 1 &&
                            (reason == EndReason::kPreempted || reason == EndReason::kLost);
  if (wanted_again) engine_.want_again(container);
  const AskId ask{static_cast<std::uint32_t>(container.ask->id)};
  notify(*app.port, notice::ContainerEnded{app.app_id(), container.id, ask, reason, wanted_again});
  container.for_each_part([&](NodeId id, const Resource&) {
    const bool last = engine_.nodes()[id.value].containers == 1;
    if (last) step(id, NodeEvent::kDrained);
  });
  engine_.release(container);
}

void ResourceManager::end_all(Application& app, bool running_too, EndReason reason) {
  for (Container* next = app.held.front(); next != nullptr;) {
    Container& container = *std::exchange(next, next->next);
    if (running_too || container.state != ContainerState::kRunning) {
      end(container, ContainerEvent::kKill, reason);
    }
  }
}

void ResourceManager::expire_containers() {
  engine_.for_each_container([&](Container& container) {
    if (container.state == ContainerState::kAcquired && overdue(container.expires)) {
      end(container, ContainerEvent::kExpire, EndReason::kExpired);
    }
  });
}

}  // namespace bobbin
