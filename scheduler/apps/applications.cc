// The ResourceManager's handling of applications and their attempts.
#include <algorithm>

#include "scheduler/apps/resource_manager.h"

namespace bobbin {

ResourceManager::Application* ResourceManager::find(AppId id) {
  const auto found = apps_.find(id);
  return found == apps_.end() ? nullptr : &found->second;
}

// The application, if its AM is registered. Any word from an AM shows that it lives.
ResourceManager::Application* ResourceManager::hear_from(AppId id) {
  Application* app = find(id);
  if (app == nullptr || app->attempt_state != AttemptState::kRunning) return nullptr;
  heard(*app);
  return app;
}

void ResourceManager::heard(Application& app) {
  if (app.submission.master_timeout == Duration::zero()) return;
  app.last_heard = now_;
  wake_by(now_ + app.submission.master_timeout);
}

bool ResourceManager::step(Application& app, AppEvent event) {
  if (!kAppLife.step(app.state, event)) return false;
  notify(*app.port, notice::AppChanged{app.app_id(), app.state});
  return true;
}

bool ResourceManager::step(Application& app, AttemptEvent event) {
  if (!kAttemptLife.step(app.attempt_state, event)) return false;
  notify(*app.port, notice::AttemptChanged{app.app_id(), app.attempt, app.attempt_state});
  return true;
}

void ResourceManager::on(const event::SubmitApp& submit) {
  const auto [entry, is_new] = apps_.try_emplace(submit.app);
  if (!is_new) return;
  Application& app = entry->second;
  app.id = submit.app.value;
  app.priority = submit.priority;
  app.max_running = submit.max_running;
  app.estimate = submit.estimate;
  app.user = submit.user;
  app.user_name = submit.user_name;
  app.queue = submit.queue;
  app.submitted = now_;
  app.managed = submit.managed;
  app.master_label = submit.master_label;
  app.master = submit.master.charged;
  app.port = sender_;
  app.submission = submit;
  step(app, AppEvent::kStart);
  if (submit.queue.value >= queues_->queues().size() || !(*queues_)[submit.queue].leaf) {
    step(app, AppEvent::kReject);
    apps_.erase(entry);
    return;
  }
  engine_.add_app(app);
  step(app, AppEvent::kAccept);
  start_attempt(app);
}

void ResourceManager::start_attempt(Application& app) {
  ++app.attempt;
  app.attempt_state = AttemptState::kNew;
  step(app, AttemptEvent::kStart);
  if (app.submission.managed) {
    step(app, AttemptEvent::kSchedule);
    engine_.set_ask(app, kMasterAsk, app.submission.master, 0, 1, app.master_label);
  } else {
    step(app, AttemptEvent::kAwaitUnmanaged);
    heard(app);
  }
}

void ResourceManager::launch_master(Application& app, Container& container) {
  app.master_container = container.id;
  step(app, AttemptEvent::kAllocate);
  launch(container);
  step(app, AttemptEvent::kLaunch);
  heard(app);
}

void ResourceManager::on(const event::RegisterMaster& master) {
  Application* app = find(master.app);
  if (app == nullptr || !step(*app, AttemptEvent::kRegister)) return;
  step(*app, AppEvent::kAttemptRegistered);
  heard(*app);
}

void ResourceManager::on(const event::MasterHeartbeat& heartbeat) { hear_from(heartbeat.app); }

void ResourceManager::on(const event::SetAsk& ask) {
  Application* app = hear_from(ask.app);
  if (app == nullptr || ask.ask == kMasterAsk) return;
  engine_.set_ask(*app, ask.ask, ask.demand, ask.priority, ask.total, ask.label,
                  {ask.gang, ask.together, ask.time_limit});
}

void ResourceManager::on(const event::SetWish& wish) {
  Application* app = hear_from(wish.app);
  if (app == nullptr || wish.ask == kMasterAsk) return;
  engine_.set_wish(*app, wish.ask, wish.level, {wish.place, wish.count, wish.relax});
}

void ResourceManager::on(const event::AskHeadroom& ask) {
  if (Application* app = find(ask.app)) {
    notify(*sender_, notice::Headroom{ask.app, engine_.headroom(*app)});
  }
}

void ResourceManager::move(AppId id, QueueId queue, std::int32_t priority) {
  if (Application* app = find(id)) engine_.move_app(*app, queue, priority);
}

Status ResourceManager::check_move(AppId id, QueueId queue) {
  const Application* app = find(id);
  return app != nullptr ? engine_.check_move(*app, queue) : Status();
}

std::string ResourceManager::explain(AppId id) {
  const Application* app = find(id);
  return app != nullptr ? engine_.why_waiting(*app).second : std::string();
}

void ResourceManager::on(const event::SetBlacklist& blacklist) {
  Application* app = hear_from(blacklist.app);
  if (app == nullptr || blacklist.node.value >= nodes_.size()) return;
  engine_.set_blacklist(*app, blacklist.node, blacklist.refuse);
}

void ResourceManager::on(const event::SetStalled& stall) {
  Application* app = find(stall.app);
  if (app == nullptr || app->attempt_state != AttemptState::kRunning) return;
  engine_.set_stalled(*app, stall.stalled);
  if (stall.stalled) end_all(*app, /*running_too=*/false, EndReason::kExpired);
}

void ResourceManager::on(const event::FinishApp& finish) {
  Application* app = find(finish.app);
  if (app == nullptr || !step(*app, AttemptEvent::kUnregister)) return;
  step(*app, AppEvent::kAttemptUnregistered);
  wind_down(*app);
}

void ResourceManager::on(const event::KillApp& kill) {
  Application* app = find(kill.app);
  if (app == nullptr || !step(*app, AttemptEvent::kKill)) return;
  step(*app, AppEvent::kKill);
  wind_down(*app);
}

void ResourceManager::on(const event::MasterLost& lost) {
  if (Application* app = find(lost.app)) fail_attempt(*app);
}

// May retire the application.
void ResourceManager::fail_attempt(Application& app, bool blameless) {
  if (!step(app, AttemptEvent::kFail)) return;
  if (const Duration lapse = app.submission.failures_lapse; lapse > Duration::zero()) {
    std::erase_if(app.failures, [&](Instant failed) { return now_ - failed > lapse; });
  }
  if (!blameless || !app.submission.excuses_attempts) app.failures.push_back(now_);
  if (app.failures.size() >= app.submission.max_attempts) {
    step(app, AppEvent::kAttemptFailed);
    wind_down(app);
    return;
  }
  engine_.withdraw(app);
  end_all(app, /*running_too=*/!app.submission.keep_containers, EndReason::kStopped);
  if (Container* master = engine_.find(std::exchange(app.master_container, {}))) {
    end(*master, ContainerEvent::kKill, EndReason::kStopped);
  }
  step(app, AppEvent::kAttemptRetried);
  start_attempt(app);
}

// May retire the application.
void ResourceManager::wind_down(Application& app) {
  app.change = Change::kEnd;
  engine_.withdraw(app);
  end_all(app, /*running_too=*/true, EndReason::kStopped);
  retire_if_drained(app);
}

void ResourceManager::retire_if_drained(Application& app) {
  if (app.containers > 0 || !step(app, AppEvent::kDrained)) return;
  engine_.remove_app(app);
  apps_.erase(app.app_id());
  if (apps_.empty() && std::exchange(wake_at_, kNever) != kNever) {
    notify(*timekeeper_, notice::WakeAt{kNever});  // an idle server sleeps for good
  }
}

void ResourceManager::expire_masters() {
  std::vector<AppId> silent;
  for (const auto& [id, app] : apps_) {
    const Duration timeout = app.submission.master_timeout;
    const bool watched = timeout != Duration::zero() &&
                         kAttemptLife.next(app.attempt_state, AttemptEvent::kFail).has_value();
    if (watched && overdue(app.last_heard + timeout)) silent.push_back(id);
  }
  std::ranges::sort(silent);  // the map's order is no part of the input
  for (const AppId id : silent) fail_attempt(*find(id));
}

}  // namespace bobbin
