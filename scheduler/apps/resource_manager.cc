#include "scheduler/apps/resource_manager.h"

#include <algorithm>

namespace bobbin {
namespace {

// A tick visits every record, so deadlines that lie closer together than this share one.
constexpr std::chrono::milliseconds kTickSpacing{50};

}  // namespace

void ResourceManager::handle(Port& from, const Event& event) {
  sender_ = &from;
  if (timekeeper_ == nullptr) timekeeper_ = &from;
  std::visit([this](const auto& what) { on(what); }, event);
}

bool ResourceManager::decide(std::size_t most) {
  for (; most > 0; --most) {
    Container* container = engine_.grant();
    if (container == nullptr) return false;
    Application& app = owner(*container);
    const AskId ask{static_cast<std::uint32_t>(container->ask->id)};
    notify(*app.port, notice::ContainerGranted{app.app_id(), container->id, ask, container->node});
    if (ask == kMasterAsk) launch_master(app, *container);
  }
  return true;
}

// Deadlines are only fields of their records, which keeps timers off the path of a task. The
// earliest is remembered, and a tick then finds whatever is due and the next earliest.
void ResourceManager::wake_by(Instant deadline) {
  if (deadline >= wake_at_) return;
  deadline = std::max(deadline, now_ + kTickSpacing);
  if (deadline >= wake_at_) return;
  wake_at_ = deadline;
  notify(*timekeeper_, notice::WakeAt{deadline});
}

bool ResourceManager::overdue(Instant deadline) {
  if (deadline > now_) wake_by(deadline);
  return deadline <= now_;
}

void ResourceManager::on(const event::Tick& /*tick*/) {
  wake_at_ = kNever;
  expire_nodes();
  expire_containers();
  expire_masters();
}

void ResourceManager::on(const event::Survey& /*survey*/) {
  for (const auto& [id, app] : apps_) {
    notify(*sender_,
           notice::AppSurveyed{id, app.containers, engine_.why_waiting(app), app.charged});
  }
  const auto& books = engine_.pool().nodes();
  for (std::uint32_t i = 0; i < books.size(); ++i) {
    notify(*sender_,
           notice::NodeSurveyed{{i}, books[i].containers, books[i].capacity - books[i].free});
  }
  notify(*sender_, notice::SurveyDone{});
}

}  // namespace bobbin
