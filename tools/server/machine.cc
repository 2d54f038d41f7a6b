#include "tools/server/machine.h"

#include <fmt/core.h>

#include "core/base/affinity.h"
#include "tools/server/log.h"

namespace bobbin {

Status Machine::start(const NodeManagers::Options& options, EventLoop& loop) {
  for (const NamedResource& named : options.machine.resources) {
    resource_names_.push_back(named.name);
  }
  real_cpus_ = std::ssize(own_cpus());
  managers_ = BOBBIN_TRY(NodeManagers::create(options, loop, *this));
  return {};
}

bool Machine::has_cores_to_spin() const {
  const std::int64_t cores = capacity_.millicores() / kMilli;
  const std::int64_t busy = cores - managers_->idle_cores();
  return std::min(cores, real_cpus_) - busy >= 2;
}

void Machine::register_node(const NodeInfo& node) {
  if (node.id.value >= nodes_.size()) nodes_.resize(node.id.value + 1);
  labels_.resize(nodes_.size());
  NodeInfo& known = nodes_[node.id.value].info;
  capacity_ += node.capacity - known.capacity;
  known = node;
  scheduler_.post(event::RegisterNode{node.id, node.rack, node.capacity, label_of(node.id)});
}

void Machine::report(NodeId node, NodeUsage usage) {
  nodes_[node.value].used = usage;
  scheduler_.post(event::NodeHeartbeat{node});
}

void Machine::container_exited(ContainerId container, TaskExit exit) {
  if (exit.reason == EndReason::kLost) log_warning("a task was lost: " + exit.detail);
  exits_.emplace(container, std::move(exit));
  scheduler_.post(event::ContainerExited{container});
}

void Machine::on(const notice::NodeChanged& changed) {
  control::NodeStatus& node = nodes_[changed.node.value];
  if (std::exchange(node.state, changed.state) == NodeState::kNew) return;
  log_warning(fmt::format("{} is {}", node.info.name, name(changed.state)));
  if (changed.state == NodeState::kLost) managers_->fence(changed.node);
}

void Machine::on(const notice::NodeSurveyed& surveyed) {
  control::NodeStatus& node = nodes_[surveyed.node.value];
  node.containers = surveyed.containers;
  node.granted = surveyed.reserved;
  if (node.containers == 0) node.used = {};  // an idle node sends no report
}

void Machine::launch(const notice::LaunchContainer& order, Launch launch) {
  managers_->start(
      {order.container, order.app, std::exchange(parts_, {}), order.limit, std::move(launch)});
}

std::optional<TaskExit> Machine::take_exit(ContainerId container) {
  auto entry = exits_.extract(container);
  if (entry.empty()) return std::nullopt;
  return std::move(entry.mapped());
}

}  // namespace bobbin
