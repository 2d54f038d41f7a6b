#include "scheduler/apps/resource_manager.h"

#include <algorithm>

#include "core/base/prefetch.h"
#include "scheduler/policy/rules.h"

namespace bobbin {
namespace {

// A tick visits every record, so deadlines that lie closer together than this share one.
constexpr std::chrono::milliseconds kTickSpacing{50};

}  // namespace

void ResourceManager::begin_pass() {
  now_ = clock_.now();
  engine_.set_time(now_);
}

void ResourceManager::foresee(const SpillingRing<Event>& events, std::size_t most) {
  if (!engine_.outgrows_cache()) return;
  std::array<ContainerId, Partition::kPassEvents> ending;
  std::size_t count = 0;
  events.peek(std::min(most, ending.size()), [&](const Event& event) {
    if (const auto* release = std::get_if<event::ReleaseContainer>(&event)) {
      ending[count++] = release->container;
    } else if (const auto* exit = std::get_if<event::ContainerExited>(&event)) {
      ending[count++] = exit->container;
    } else if (const auto* ask = std::get_if<event::SetAsk>(&event)) {
      if (const Application* app = find(ask->app)) prefetch(*app);
    }
  });
  engine_.prefetch_ends({ending.data(), count});
}

void ResourceManager::handle(Port& from, const Event& event) {
  sender_ = &from;
  if (timekeeper_ == nullptr) timekeeper_ = &from;
  std::visit([this](const auto& what) { on(what); }, event);
}

bool ResourceManager::decide(std::size_t most) {
  bool more = !paused_;
  for (; more && most > 0; --most) {
    Container* container = engine_.grant();
    more = container != nullptr;
    if (!more) break;
    if (tracer_ != nullptr && !engine_.takes_offers()) {
      notify(*tracer_, notice::NodeOffered{container->node});
    }
    const bool gang = container->ask->gang > 1;
    announce(*container);
    if (gang) announce_the_rest();
  }
  announce_the_rest();
  if (const Instant due = engine_.next_review(); due != kNever) wake_by(due);
  return more;
}

void ResourceManager::announce(Container& container) {
  if (container.asker().grows != nullptr) return tell_size(engine_.merge(container), false);
  Application& app = owner(container);
  const AskId ask{static_cast<std::uint32_t>(container.ask->id)};
  notify(*app.port, notice::ContainerGranted{app.app_id(), container.id, ask, container.node,
                                             container.locality});
  if (ask == kMasterAsk) launch_master(app, container);
}

void ResourceManager::announce_the_rest() {
  while (Container* container = engine_.next_granted()) announce(*container);
}

void ResourceManager::on(const event::OfferNode& offer) {
  engine_.offers().make(offer.node);
  announce_the_rest();
}

void ResourceManager::on(const event::Pulse& /*pulse*/) {
  tracer_ = sender_;
  engine_.offers().listen([this](NodeId node) { notify(*tracer_, notice::NodeOffered{node}); });
  engine_.offers().pulse();
}

void ResourceManager::on(const event::RunErrand& run) {
  run.errand->work();
  notify(*sender_, notice::ErrandDone{run.errand});
}

void ResourceManager::adopt(const Rules& rules) {
  queues_ = &rules.queues();
  engine_.adopt(rules);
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
  preempt();
}

void ResourceManager::on(const event::Survey& /*survey*/) {
  for (const auto& [id, app] : apps_) {
    std::size_t reservations = 0;
    for (const auto& ask : app.asks) reservations += ask->reservations.size();
    notify(*sender_,
           notice::AppSurveyed{id, app.containers, static_cast<std::uint32_t>(reservations),
                               engine_.why_waiting(app).first, app.charged});
  }
  const auto books = engine_.nodes();
  for (std::uint32_t i = 0; i < books.size(); ++i) {
    notify(*sender_,
           notice::NodeSurveyed{{i}, books[i].containers, books[i].capacity - books[i].free});
  }
  const Share& root = engine_.queue({});
  notify(*sender_, notice::SurveyDone{root.containers, root.charged});
}

}  // namespace bobbin
