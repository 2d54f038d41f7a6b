#include "isolation/node/tenancy.h"

#include <algorithm>
#include <tuple>

namespace bobbin::tenancy {

void Floor::add(const VirtualNode& carved, EventLoop& loop, ResourceTracker& tracker) {
  nodes_.emplace_back(carved, loop, tracker);
  idle_cores_ += carved.cores.size();
}

template <class Change>
void Floor::change_cores(Node& node, Change change) {
  idle_cores_ -= node.cores.idle();
  change();
  idle_cores_ += node.cores.idle();
  if (node.sharing > 0 && !std::exchange(node.changed, true)) changed_.push_back(&node);
}

void Floor::occupy(Container& container) {
  for (Part& part : container.parts) {
    Node& node = nodes_[part.node.value];
    node.containers.push_back(&container);
    change_cores(node, [&] {
      if (container.shares()) {
        ++node.sharing;
        node.cores.share(part.reserved.millicores());
      } else {
        BOBBIN_CHECK(part.reserved.whole_cores());
        part.owned = node.cores.own(part.reserved.millicores() / kMilli);
      }
    });
  }
}

void Floor::reoccupy(Container& container, const Resource& reserved) {
  Part& part = container.parts.front();
  Node& node = nodes_[part.node.value];
  const std::int64_t more = reserved.millicores() - part.reserved.millicores();
  change_cores(node, [&] {
    if (container.shares()) return node.cores.share(more);
    if (more >= 0) return node.cores.grow(part.owned, more / kMilli);
    // It keeps its launcher's core, or the next owner of that would have to share the launcher.
    if (const Launcher* launcher = container.launcher) {
      std::ranges::stable_partition(part.owned, [&](auto core) { return core == launcher->core; });
    }
    const auto kept = part.owned.end() + more / kMilli;
    node.cores.disown({kept, part.owned.end()});
    part.owned.erase(kept, part.owned.end());
  });
  container.reserved = part.reserved = reserved;
}

void Floor::vacate(Container& container) {
  for (const Part& part : container.parts) {
    Node& node = nodes_[part.node.value];
    std::erase(node.containers, &container);
    change_cores(node, [&] {
      if (container.shares()) {
        --node.sharing;
        node.cores.share(-part.reserved.millicores());
      } else {
        node.cores.disown(part.owned);
      }
    });
  }
}

const CoreMap::Cores& Floor::cores_of(const Container& container, const Part& part) const {
  // A part that brings only memory brings no CPUs.
  if (!container.shares() || (part.reserved.millicores() == 0 && &part != container.parts.data())) {
    return part.owned;
  }
  const Node& node = nodes_[part.node.value];
  return container.elastic() ? node.elastic_pool : node.pool;
}

std::vector<std::uint32_t> Floor::cpus_of(const Container& container) const {
  std::vector<std::uint32_t> cpus;
  for (const Part& part : container.parts) {
    for (const std::uint32_t core : cores_of(container, part)) {
      const auto& threads = nodes_[part.node.value].cores[core].cpus;
      cpus.insert(cpus.end(), threads.begin(), threads.end());
    }
  }
  return cpus;
}

void Floor::reclaim(Container& container) {
  for (const Part& part : container.parts) {
    Node& node = nodes_[part.node.value];
    node.containers.push_back(&container);
    change_cores(node, [&] { node.cores.reclaim(part.owned); });
  }
}

bool Floor::renew_pools(Node& node) {
  node.changed = false;
  const auto pools = std::pair(node.cores.shared(false), node.cores.shared(true));
  const bool same = pools.first == node.pool && pools.second == node.elastic_pool;
  std::tie(node.pool, node.elastic_pool) = pools;
  return !same;
}

std::optional<std::vector<std::uint32_t>> Floor::idle_cpus(
    std::span<const launcher::Booking> bookings) const {
  std::vector<std::uint32_t> cpus;
  for (const launcher::Booking& booking : bookings) {
    if (booking.node.value >= nodes_.size()) return std::nullopt;
    const CoreMap& cores = nodes_[booking.node.value].cores;
    for (const std::uint32_t core : booking.owned) {
      if (!cores.is_idle(core)) return std::nullopt;
      cpus.insert(cpus.end(), cores[core].cpus.begin(), cores[core].cpus.end());
    }
  }
  return cpus;
}

}  // namespace bobbin::tenancy
