// The ResourceManager's handling of nodes.
#include "scheduler/apps/resource_manager.h"

namespace bobbin {

bool ResourceManager::step(NodeId id, NodeEvent event) {
  if (id.value >= nodes_.size()) return false;
  Node& node = nodes_[id.value];
  const bool was_running = node.state == NodeState::kRunning;
  if (!kNodeLife.step(node.state, event)) return false;
  if (was_running) engine_.close_node(id);
  notify(*node.port, notice::NodeChanged{id, node.state});
  return true;
}

void ResourceManager::on(const event::RegisterNode& node) {
  if (node.node.value >= nodes_.size()) nodes_.resize(node.node.value + 1);
  Node& record = nodes_[node.node.value];
  if (!kNodeLife.next(record.state, NodeEvent::kRegister)) return;
  record.port = sender_;
  record.last_heard = now_;
  if (record.running > 0) wake_by(now_ + timeouts_.node);
  step(node.node, NodeEvent::kRegister);
  if (node.gpu_kind >= Resource::kFirstNamed && node.gpu_kind < Resource::kKinds) {
    engine_.set_gpu_kind(node.gpu_kind);
  }
  engine_.open_node(node.node, node.rack, node.capacity, node.label);
}

void ResourceManager::on(const event::NodeHeartbeat& heartbeat) {
  const NodeId id = heartbeat.node;
  if (id.value >= nodes_.size()) return;
  nodes_[id.value].last_heard = now_;
  if (!heartbeat.healthy) {
    step(id, NodeEvent::kReportUnhealthy);
  } else if (step(id, NodeEvent::kReportHealthy)) {
    reopen(id);
  }
}

void ResourceManager::reopen(NodeId id) {
  const NodeBooks books = engine_.nodes()[id.value];
  engine_.open_node(id, books.rack, books.capacity, books.label);
}

void ResourceManager::on(const event::RecommissionNode& recommission) {
  const NodeId id = recommission.node;
  if (id.value >= nodes_.size()) return;
  const NodeState state = nodes_[id.value].state;
  if (state != NodeState::kDecommissioning && state != NodeState::kDecommissioned) return;
  step(id, NodeEvent::kRegister);
  reopen(id);
}

void ResourceManager::on(const event::DecommissionNode& decommission) {
  const NodeId id = decommission.node;
  if (!step(id, NodeEvent::kDecommission)) return;
  if (engine_.nodes()[id.value].containers == 0) step(id, NodeEvent::kDrained);
}

void ResourceManager::on(const event::LoseNode& lose) {
  if (step(lose.node, NodeEvent::kExpire)) end_lost_containers();
}

void ResourceManager::expire_nodes() {
  bool any_lost = false;
  for (std::uint32_t i = 0; i < nodes_.size(); ++i) {
    const Node& node = nodes_[i];
    if (node.running == 0) continue;
    if (overdue(node.last_heard + timeouts_.node)) any_lost |= step({i}, NodeEvent::kExpire);
  }
  if (any_lost) end_lost_containers();
}

void ResourceManager::end_lost_containers() {
  engine_.for_each_container([&](Container& container) {
    if (container.state == ContainerState::kReserved) return;
    bool lost = false;
    container.for_each_part(
        [&](NodeId id, const Resource&) { lost |= nodes_[id.value].state == NodeState::kLost; });
    if (!lost) return;
    unwatch(container);  // if it cannot be killed, it must not lose the node again
    end(container, ContainerEvent::kKill, EndReason::kLost);
  });
}

}  // namespace bobbin
