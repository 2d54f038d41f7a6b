#include "scheduler/policy/rules.h"

#include <fmt/core.h>

namespace bobbin {

Result<Placement> Rules::place(const Applicant& applicant, const Census& /*census*/) const {
  const QueueId queue = BOBBIN_TRY(queues().find_leaf(applicant.queue));
  return Placement{shared_from_this(), queue, applicant.priority.value_or(0)};
}

Result<Placement> Rules::move(const Applicant& owner, QueueId /*from*/,
                              const Census& census) const {
  return Rules::place(owner, census);
}

Result<std::int32_t> Rules::prioritize(const Person& /*owner*/, QueueId /*queue*/,
                                       std::int32_t priority) const {
  return priority;
}

Result<LabelId> Rules::label_for(QueueId /*queue*/, std::optional<std::string_view> name) const {
  if (!name || name->empty()) return LabelId{};
  return Error{fmt::format("the label '{}' is asked for, but the {} policy has no labels", *name,
                           common_.policy),
               "leave it out, or use the Capacity scheduler"};
}

Result<Demand> Rules::normalize(QueueId /*queue*/, const Resource& size,
                                const ClusterSize& cluster) const {
  if (each_min(size, {}) != Resource{} || !size.fits_in(cluster.largest_node)) {
    return Error{"a container's size is negative, or larger than any node",
                 "ask for a size that fits one node"};
  }
  return Demand{.charged = size, .reserved = size, .limit = {size.memory_mb(), size.millicores()}};
}

std::vector<QueueBounds> Rules::bounds(const ClusterSize& cluster, LabelId label) const {
  const Resource& whole = cluster.by_label[label.value];
  std::vector<QueueBounds> all(queues().queues().size(), {.maximum = whole});
  all[0].guaranteed_pct = 100;
  for (std::uint32_t id = 0; id < all.size(); ++id) {
    for (std::size_t kind = 0; kind < Resource::kKinds; ++kind) {
      all[id].guaranteed[kind] = static_cast<std::int64_t>(static_cast<double>(whole[kind]) *
                                                           all[id].guaranteed_pct / 100);
    }
    const std::vector<QueueId>& children = queues()[{id}].children;
    double sum = 0;
    for (const QueueId child : children) sum += queues()[child].weight;
    for (const QueueId child : children) {
      all[child.value].guaranteed_pct = all[id].guaranteed_pct * queues()[child].weight / sum;
    }
  }
  return all;
}

}  // namespace bobbin
