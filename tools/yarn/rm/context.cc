#include "tools/yarn/rm/context.h"

#include <fmt/core.h>

#include <algorithm>

#include "tools/yarn/net/fault.h"

namespace bobbin::yarn {

Status Context::take_sizes(const Site& from) {
  sizes = BOBBIN_TRY(from.sizes(scheduler().rules(), premises.settings.yarn.defaults));
  kinds = Kinds(sizes.types, premises.machine.capacity());
  return {};
}

std::string Context::tracking_url(const ApplicationKey& key) const {
  return fmt::format("http://{}/proxy/{}/", web.text(), key.text());
}

std::optional<NodeId> Context::find_node(std::string_view name) const {
  const std::string_view host = name.substr(0, name.find(':'));
  for (NodeId id; id.value < nodes.size(); ++id.value) {
    const NodeAddress& node = nodes[id.value];
    if (name == node.name || (host == node.rpc.host && (host == name || name == node.rpc.text()))) {
      return id;
    }
  }
  return std::nullopt;
}

LabelId Context::label_named(const std::string& name) const {
  const auto& labels = scheduler().rules().labels();
  const auto found = std::ranges::find(labels, name, &Label::name);
  return {static_cast<std::uint16_t>(found == labels.end() ? 0 : found - labels.begin())};
}

bool Context::has_hadoops_rules() const {
  const Rules& rules = scheduler().rules();
  if (rules.common().policy != "fifo")
    return rules.common().policy == "capacity" || rules.common().policy == "fair";
  // Both have a policy of this name, and only Hadoop's has a minimum.
  const auto demand = rules.normalize({}, {}, scheduler().cluster());
  return !demand || demand->charged != Resource{};
}

Demand Context::for_master(Demand demand) const {
  if (!has_hadoops_rules() && demand.reserved.memory_mb() > 0)
    demand.reserved[Resource::kCores] = 0;
  return demand;
}

Result<Demand> Context::demand_for(const Rules& rules, QueueId queue, const Resource& size) const {
  Result<Demand> demand = rules.normalize(queue, size, scheduler().cluster());
  if (demand && demand->reserved == Resource{}) {
    demand = Error{"a container of no size is asked for", "ask for some memory"};
  }
  if (!demand) {
    return fault(Fault::kInvalidResourceRequest, "Invalid resource request: " + demand.error().what,
                 demand.error().remedy);
  }
  // As in YARN, a container may use the cores that others leave.
  demand->limit = {.memory_mb = site.limits_memory ? demand->limit.memory_mb : 0};
  return demand;
}

Result<LabelId> Context::label_for(const Rules& rules, QueueId queue,
                                   const std::optional<std::string>& name) const {
  Result<LabelId> label = rules.label_for(queue, name);
  if (!label) return fault(Fault::kInvalidLabel, label.error());
  return label;
}

}  // namespace bobbin::yarn
