// The cluster as a whole, and its nodes.
#include <fmt/core.h>

#include <algorithm>

#include "tools/yarn/rest/routes.h"
#include "tools/yarn/rest/totals.h"

namespace bobbin::yarn::rest {
namespace {

Object node_json(const NodeRecord& node, const Kinds& types) {
  const control::NodeStatus& status = node.status;
  const Resource free = available(node);
  const Object utilization{
      {"aggregatedContainersPhysicalMemoryMB", status.used.memory_bytes / kMegabyte},
      {"containersCPUUsage", static_cast<double>(status.used.millicores) / kMilli}};
  Object json{{"rack", kRack},
              {"state", name(status.state)},
              {"id", node.address.rpc.text()},
              {"nodeHostName", node.address.rpc.host},
              {"nodeHTTPAddress", node.address.http.text()},
              {"version", kHadoopVersion},
              {"numContainers", status.containers},
              {"usedMemoryMB", node.granted.memory_mb()},
              {"availMemoryMB", free.memory_mb()},
              {"usedVirtualCores", vcores(node.granted)},
              {"availableVirtualCores", free.millicores() / kMilli},
              {"resourceUtilization", utilization},
              {"usedResource", resource_json(node.granted, types)},
              {"availableResource", resource_json(free, types)},
              {"totalResource", resource_json(status.info.capacity, types)}};
  if (!status.label.empty()) json.emplace_back("nodeLabels", Array(1, status.label));
  return json;
}

Object application_metrics(const Cluster& cluster) {
  const std::vector<const ApplicationRecord*> apps = cluster.applications();
  const auto count = [&](PublicState state) {
    return std::ranges::count(apps, state, &ApplicationRecord::state);
  };
  Resource pending;
  std::uint64_t containers = 0;
  for (const ApplicationRecord* app : apps) {
    if (app->ended()) continue;
    pending += app->pending;
    containers += app->pending_containers;
  }
  using enum PublicState;
  return {{"appsSubmitted", apps.size()},
          {"appsCompleted", count(kFinished)},
          {"appsPending", count(kNew) + count(kNewSaving) + count(kSubmitted) + count(kAccepted)},
          {"appsRunning", count(kRunning)},
          {"appsFailed", count(kFailed)},
          {"appsKilled", count(kKilled)},
          {"pendingMB", pending.memory_mb()},
          {"pendingVirtualCores", vcores(pending)},
          {"containersPending", containers}};
}

}  // namespace

Answer get_info(const Call& call) {
  return json_response(
      {{"clusterInfo", Object{{"id", call.cluster.started()},
                              {"startedOn", call.cluster.started()},
                              {"state", "STARTED"},
                              {"haState", "ACTIVE"},
                              {"resourceManagerVersion", kHadoopVersion},
                              {"resourceManagerBuildVersion", "bobbin " BOBBIN_VERSION},
                              {"hadoopVersion", kHadoopVersion},
                              {"hadoopBuildVersion", "bobbin " BOBBIN_VERSION}}}});
}

Answer get_metrics(const Call& call) {
  const std::vector<NodeRecord> nodes = call.cluster.nodes();
  const auto count = [&](NodeState state) {
    return std::ranges::count(nodes, state, [](const auto& node) { return node.status.state; });
  };
  const Totals totals(nodes);
  const Kinds& types = call.cluster.types();
  Object metrics = application_metrics(call.cluster);
  append(metrics, {{"availableMB", totals.free.memory_mb()},
                   {"allocatedMB", totals.granted.memory_mb()},
                   {"totalMB", totals.capacity.memory_mb()},
                   {"utilizedMB", totals.used.memory_bytes / kMegabyte},
                   {"availableVirtualCores", totals.free.millicores() / kMilli},
                   {"allocatedVirtualCores", vcores(totals.granted)},
                   {"totalVirtualCores", vcores(totals.capacity)},
                   {"utilizedVirtualCores", totals.used.millicores / kMilli},
                   {"containersAllocated", totals.containers},
                   {"totalNodes", nodes.size()},
                   {"activeNodes", count(NodeState::kRunning)},
                   {"lostNodes", count(NodeState::kLost)},
                   {"unhealthyNodes", count(NodeState::kUnhealthy)},
                   {"decommissioningNodes", count(NodeState::kDecommissioning)},
                   {"decommissionedNodes", count(NodeState::kDecommissioned)},
                   {"rebootedNodes", 0},  // a virtual node has neither of these two states
                   {"shutdownNodes", 0},
                   {"totalUsedResourcesAcrossPartition", resource_json(totals.granted, types)},
                   {"totalClusterResourcesAcrossPartition", resource_json(totals.capacity, types)},
                   {"totalAllocatedContainersAcrossPartition", totals.containers}});
  return json_response({{"clusterMetrics", metrics}});
}

Answer get_nodes(const Call& call) {
  const std::vector<std::string_view> states{
      "NEW",  "RUNNING",  "UNHEALTHY",       "DECOMMISSIONED",
      "LOST", "REBOOTED", "DECOMMISSIONING", "SHUTDOWN"};
  std::set<std::string_view> wanted;
  for (const std::string& word : call.request.parameters("states")) {
    wanted.insert(BOBBIN_TRY(choose("state of a node", word, states)));
  }
  Array nodes;
  for (const NodeRecord& node : call.cluster.nodes()) {
    if (wanted.empty() || wanted.contains(name(node.status.state))) {
      nodes.emplace_back(node_json(node, call.cluster.types()));
    }
  }
  return json_response({{"nodes", listed("node", nodes)}});
}

Answer get_node(const Call& call) {
  const std::string& id = call.ids[0];
  for (const NodeRecord& node : call.cluster.nodes()) {
    if (node.address.rpc.text() == id) {
      return json_response({{"node", node_json(node, call.cluster.types())}});
    }
  }
  return refusal(id.find(':') == id.npos ? 400 : 404, fmt::format("there is no node '{}'", id),
                 "/ws/v1/cluster/nodes lists their ids, each a host and a port");
}

}  // namespace bobbin::yarn::rest
