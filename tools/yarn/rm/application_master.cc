// What an application's AM asks of it, and is told.
#include <algorithm>
#include <cmath>

#include "tools/yarn/rm/application.h"

namespace bobbin::yarn {

bool Application::listens_to(const AttemptKey& key) const {
  if (record_.attempts.empty() || record_.attempts.back().key != key) return false;
  return session_.unregistered || (active() && record_.attempts.back().finished == 0);
}

std::vector<ContainerRecord> Application::enroll(const std::string& host, std::int32_t port,
                                                 const std::string& page) {
  session_.registered = true;
  attempt().host = host;
  attempt().rpc_port = port;
  attempt().page = page;
  repeat_last_word();
  save();
  context_.scheduler().post(event::RegisterMaster{id()});
  std::vector<ContainerRecord> kept;
  for (const auto& [key, container] : live_) {
    if (!record_.submission.keep_containers || held_.at(container).ask == kMasterAsk) continue;
    kept.push_back(record_.containers.at(key));
  }
  return kept;
}

void Application::report(float progress, const std::string& page) {
  record_.progress = std::isnan(progress) ? 0 : std::clamp(progress, 0.0F, 1.0F);
  if (!page.empty() && std::exchange(attempt().page, page) != page) save();
  context_.scheduler().post(event::MasterHeartbeat{id()});
}

void Application::release(const ContainerKey& key) {
  if (const auto container = find_live(key)) {
    context_.scheduler().post(event::ReleaseContainer{id(), *container});
  }
}

void Application::refuse_resize(const ResizeWish& wish, const char* reason) {
  const auto known = record_.containers.find(wish.container);
  session_.news.not_resized.push_back(
      {wish, reason, known != record_.containers.end() ? known->second.version : -1});
}

void Application::resize(const ResizeWish& wish) {
  const auto container = find_live(wish.container);
  if (!container) return refuse_resize(wish, "INVALID_CONTAINER_ID");
  const ContainerRecord& present = record_.containers.at(wish.container);
  Held& held = held_.at(*container);
  if (wish.version != present.version) {
    return refuse_resize(wish, "INCORRECT_CONTAINER_VERSION_ERROR");
  }
  const Scheduler& scheduler = context_.scheduler();
  auto demand = context_.demand_for(scheduler.rules(), scheduler.queue_of(id()), wish.size);
  if (demand && held.ask == kMasterAsk) demand = context_.for_master(*demand);
  // A node cannot turn shared cores into a container's own, or back.
  const bool shares = present.size.millicores() == held.unreserved_millicores;
  if (!demand || shares != (demand->reserved.millicores() == 0) ||
      !(wish.grows() ? present.size.fits_in(demand->charged)
                     : demand->charged.fits_in(present.size))) {
    return refuse_resize(wish, "RESOURCE_OUTSIDE_ALLOWED_RANGE");
  }
  held.resizing = wish;
  context_.scheduler().post(event::ResizeContainer{id(), *container, *demand});
}

void Application::on(const notice::ContainerResized& resized) {
  Held& held = held_.at(resized.container);
  ContainerRecord& container = record_.containers.at(held.key);
  const std::optional<ResizeWish> wish = std::exchange(held.resizing, std::nullopt);
  if (resized.refused) {
    if (wish) refuse_resize(*wish, "RESOURCE_OUTSIDE_ALLOWED_RANGE");
    return;
  }
  context_.runner->resize(resized);
  Resource size = resized.reserved;
  size[Resource::kCores] += held.unreserved_millicores;
  const bool grew = wish ? wish->grows() : container.size.fits_in(size);
  record_.used += size - std::exchange(container.size, size);
  ++container.version;
  held.tenure.reserved = resized.reserved;
  held.tenure.limit = resized.limit;
  save(held);
  session_.news.resized.emplace_back(container, grew);
}

void Application::node_changed(NodeId node) {
  if (session_.registered) session_.news.changed_nodes.insert(node);
}

void Application::collect(std::function<void(Result<News>)> then) {
  session_.collector = std::move(then);
  session_.answered = false;
  context_.scheduler().post(event::AskHeadroom{id()});
}

void Application::on(const notice::Headroom& headroom) {
  session_.news.headroom = headroom.amount;
  session_.answered = true;
}

void Application::flush() {
  if (!session_.collector || !std::exchange(session_.answered, false)) return;
  News news = std::exchange(session_.news, {});
  news.headroom = each_max(news.headroom, {});
  for (const ContainerId container : std::exchange(session_.undelivered, {})) {
    const auto held = held_.find(container);
    if (held == held_.end()) continue;
    held->second.delivered = true;
    save(held->second);
    ++session_.asks[held->second.ask].settled;
    news.granted.push_back(record_.containers.at(held->second.key));
    context_.scheduler().post(
        event::AcquireContainer{id(), container, context_.site.container_expiry});
  }
  for (const auto& [container, held] : held_) {
    if (held.doom != kNever && held.doom >= now()) {
      news.doomed.push_back(record_.containers.at(held.key));
    }
  }
  session_.asks.recycle();
  std::exchange(session_.collector, {})(std::move(news));
}

void Application::tell(std::int32_t response_id, const News& news) {
  if (news.granted.empty() && news.ended.empty() && session_.last_word.empty()) return;
  session_.last_word = {response_id};
  for (const ContainerRecord& each : news.granted) session_.last_word.granted.push_back(each.key);
  for (const ContainerRecord& each : news.ended) {
    const auto container = record_.containers.find(each.key);
    if (container == record_.containers.end()) continue;
    container->second.told = true;
    save(container->second);
    session_.last_word.ended.push_back(each.key);
  }
  save();
}

// A managed AM runs on: Flink's then stops its containers, and MapReduce's serves its client.
void Application::unregister(FinalStatus status, const std::string& diagnostics,
                             const std::string& page) {
  if (std::exchange(session_.unregistered, true)) return;
  verdict_ = PublicState::kFinished;
  record_.final_status = status;
  record_.diagnostics = attempt().diagnostics = diagnostics;
  record_.finished = wall_clock();
  record_.progress = 1;
  // MapReduce's client asks a history server for the counters of a job that has FINISHED.
  const bool serves_client =
      record_.submission.type == "MAPREDUCE" && !context_.site.has_history_server;
  if (!serves_client) {
    record_.state = PublicState::kFinished;
    attempt().page = page;
  }
  suspended_ = false;
  save();
  if (record_.submission.unmanaged) return end_lingering();
  session_.asks.withdraw();
  context_.scheduler().post(event::MasterHeartbeat{id()});
  lingering_.arm(now() + context_.site.master_expiry / 2);  // before the scheduler misses it
  // `yarn logs` reads only what has been gathered once it sees FINISHED.
  if (!serves_client) context_.workspaces->aggregate(logs(), [](const Status&) {});
}

}  // namespace bobbin::yarn
