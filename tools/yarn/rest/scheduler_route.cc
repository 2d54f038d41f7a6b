// The queues, in the shape that Hadoop gives to the scheduler of that name.
#include "tools/yarn/rest/routes.h"
#include "tools/yarn/rest/totals.h"

namespace bobbin::yarn::rest {
namespace {

using control::QueueShare;
using control::QueueStatus;

double percent(double part, double whole) { return whole > 0 ? 100 * part / whole : 0; }

// Walks the queues once, as each comes before its children.
class QueueWriter {
 public:
  QueueWriter(const control::Queues& queues, const Kinds& types) : queues_(queues), types_(types) {}

  Object capacity_queue(const QueueStatus* parent) {
    const QueueStatus& queue = queues_.queues.at(next_++);
    Object json;
    if (parent == nullptr) json.emplace_back("type", "capacityScheduler");
    if (parent != nullptr && queue.leaf)
      json.emplace_back("type", "capacitySchedulerLeafQueueInfo");
    append(json, {{"queueName", queue.path.substr(queue.path.rfind('.') + 1)},
                  {"queuePath", queue.path},
                  {"state", queue.stopped ? "STOPPED" : "RUNNING"},
                  {"resourcesUsed", resource_json(queue.shares.at(0).used, types_)}});
    append(json, capacities(queue, parent, 0));
    append(json, partitions(queue, parent));
    const auto [running, waiting] = jobs(queue);
    json.emplace_back("numApplications", running + waiting);
    if (queue.leaf) {
      append(json, {{"numActiveApplications", running},
                    {"numPendingApplications", waiting},
                    {"isAutoCreatedLeafQueue", queue.dynamic}});
    }
    Array children;
    while (child_follows(queue)) children.emplace_back(capacity_queue(&queue));
    if (!children.empty()) json.emplace_back("queues", listed("queue", children));
    return json;
  }

  Object fair_queue() {
    const QueueStatus& queue = queues_.queues.at(next_++);
    const QueueShare& share = queue.shares.at(0);
    Object json{{"queueName", queue.path},
                {"steadyFairResources", resource_json(share.guaranteed, types_)},
                {"maxResources", resource_json(share.maximum, types_)},
                {"usedResources", resource_json(share.used, types_)},
                {"clusterResources", resource_json(queues_.labels.at(0).capacity, types_)}};
    if (queue.leaf) {
      json.insert(json.begin(), {"type", "fairSchedulerLeafQueueInfo"});
      append(json, {{"numActiveApps", share.running}, {"numPendingApps", share.waiting}});
    }
    Array children;
    while (child_follows(queue)) children.emplace_back(fair_queue());
    if (!children.empty()) json.emplace_back("childQueues", listed("queue", children));
    return json;
  }

 private:
  [[nodiscard]] bool child_follows(const QueueStatus& queue) const {
    if (next_ == queues_.queues.size()) return false;
    const bool root = &queue == queues_.queues.data();
    return root || queues_.queues[next_].path.starts_with(queue.path + ".");
  }

  static std::pair<std::uint32_t, std::uint32_t> jobs(const QueueStatus& queue) {
    std::pair<std::uint32_t, std::uint32_t> total;
    for (const QueueShare& share : queue.shares) {
      total.first += share.running;
      total.second += share.waiting;
    }
    return total;
  }

  // The plain figures are relative to the parent's, and the absolute ones to the label's nodes.
  [[nodiscard]] Object capacities(const QueueStatus& queue, const QueueStatus* parent,
                                  std::size_t label) const {
    const QueueShare& share = queue.shares.at(label);
    const QueueShare& above = parent != nullptr ? parent->shares.at(label) : share;
    const double used = memory_percent(share.used, queues_.labels[label].capacity);
    return {{"capacity", percent(share.guaranteed_pct, above.guaranteed_pct)},
            {"usedCapacity", percent(used, share.guaranteed_pct)},
            {"maxCapacity", percent(share.max_pct, above.max_pct)},
            {"absoluteCapacity", share.guaranteed_pct},
            {"absoluteUsedCapacity", used},
            {"absoluteMaxCapacity", share.max_pct}};
  }

  [[nodiscard]] Object partitions(const QueueStatus& queue, const QueueStatus* parent) const {
    Array bounds;
    Array usages;
    for (std::size_t label = 0; label < queues_.labels.size(); ++label) {
      const QueueShare& share = queue.shares.at(label);
      const std::string& name = queues_.labels[label].name;
      Object json{{"partitionName", name},
                  {"effectiveMinResource", resource_json(share.guaranteed, types_)},
                  {"effectiveMaxResource", resource_json(share.maximum, types_)}};
      append(json, capacities(queue, parent, label));
      bounds.emplace_back(json);
      usages.emplace_back(
          Object{{"partitionName", name}, {"used", resource_json(share.used, types_)}});
    }
    return {{"capacities", listed("queueCapacitiesByPartition", bounds)},
            {"resources", listed("resourceUsagesByPartition", usages)}};
  }

  const control::Queues& queues_;
  const Kinds& types_;
  std::size_t next_ = 0;
};

// Here, capacities are fractions and not percentages.
Object fifo_json(const Cluster& cluster) {
  const Totals totals(cluster.nodes());
  return {{"type", "fifoScheduler"},
          {"capacity", 1.0},
          {"usedCapacity", memory_percent(totals.granted, totals.capacity) / 100},
          {"qstate", "RUNNING"},
          {"minQueueMemoryCapacity", cluster.smallest().memory_mb()},
          {"maxQueueMemoryCapacity", cluster.largest().memory_mb()},
          {"numNodes", totals.nodes},
          {"usedNodeCapacity", totals.granted.memory_mb()},
          {"availNodeCapacity", totals.free.memory_mb()},
          {"totalNodeCapacity", totals.capacity.memory_mb()},
          {"numContainers", totals.containers}};
}

Object scheduler_json(const Cluster& cluster) {
  const control::Queues queues = cluster.queues();
  if (queues.policy == "fifo") return fifo_json(cluster);
  QueueWriter writer(queues, cluster.types());
  if (queues.policy != "fair") return writer.capacity_queue(nullptr);
  return {{"type", "fairScheduler"}, {"rootQueue", writer.fair_queue()}};
}

}  // namespace

Answer get_scheduler(const Call& call) {
  return json_response({{"scheduler", Object{{"schedulerInfo", scheduler_json(call.cluster)}}}});
}

}  // namespace bobbin::yarn::rest
