#include "tests/scheduler/cluster.h"

namespace bobbin::testing {

void Cluster::tell(const Event& event) {
  record(event);
  port_.post(event);
  port_.exchange([this](const Notice& notice) { record(notice); });
}

void Cluster::advance(Duration by) {
  const Instant end = clock_.now() + by;
  while (wake_at <= end) {
    clock_.advance(wake_at - clock_.now());
    tell(event::Tick{});
  }
  clock_.advance(end - clock_.now());
}

void Cluster::add_nodes(int count, std::int64_t memory_mb, std::int64_t cores, std::uint32_t rack) {
  for (int i = 0; i < count; ++i) {
    const NodeId id{static_cast<std::uint32_t>(nodes.size())};
    tell(event::RegisterNode{id, rack, Resource::of(memory_mb, cores * kMilli)});
  }
}

AppId Cluster::submit(event::SubmitApp job) {
  job.app = {apps.size() + 1};
  if (job.queue == QueueId{}) job.queue = *queues_.find_leaf("");
  tell(job);
  if (!job.managed) tell(event::RegisterMaster{job.app});
  return job.app;
}

void Cluster::ask(AppId app, const Demand& demand, std::uint64_t count, AskId id,
                  std::int32_t priority) {
  const auto& asks = apps[app].asks;
  const std::uint64_t granted = asks.contains(id) ? asks.at(id).granted : 0;
  tell(event::SetAsk{app, id, priority, granted + count, demand});
}

void Cluster::finish(ContainerId container) {
  if (!containers.at(container).launched()) start(container);
  tell(event::ContainerExited{container});
}

void Cluster::move(AppId app, QueueId queue, std::int32_t priority) {
  on_writer([&](ResourceManager& manager) { manager.move(app, queue, priority); });
}

void Cluster::on_writer(const std::function<void(ResourceManager&)>& work) {
  Errand errand{[&] { work(manager_); }};
  tell(event::RunErrand{&errand});
}

std::vector<ContainerId> Cluster::held_by(AppId app) const {
  std::vector<ContainerId> held;
  for (const notice::ContainerGranted& grant : grants) {
    if (grant.app == app && containers.contains(grant.container)) held.push_back(grant.container);
  }
  return held;
}

WaitReason Cluster::why(AppId app) {
  tell(event::Survey{});
  return apps[app].waiting;
}

}  // namespace bobbin::testing
