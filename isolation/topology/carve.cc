#include "isolation/topology/carve.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <numeric>
#include <tuple>

#include "core/model/gpus.h"
#include "isolation/topology/core_choice.h"

namespace bobbin {
namespace {

// How many consecutive cores each node takes.
using Sizes = std::vector<std::size_t>;

// Kept from tasks, for the kernel, the desktop and the server: a sixteenth within these bounds, but
// never more than a quarter of a small allowance.
constexpr std::int64_t kMinMarginMb = 256;
constexpr std::int64_t kMaxMarginMb = 8192;

std::int64_t overall_cap_mb(const Topology& topology, const MachineSettings& settings) {
  if (settings.memory_mb > 0) return settings.memory_mb;
  const std::int64_t allowed = topology.memory_bytes / kMegabyte;
  return allowed - std::min(allowed / 4, std::clamp(allowed / 16, kMinMarginMb, kMaxMarginMb));
}

bool together(const Core& a, const Core& b, Carve by) {
  switch (by) {
    case Carve::kNuma:
      return a.numa == b.numa;
    case Carve::kL3:
      return a.numa == b.numa && a.l3 == b.l3;
    case Carve::kCore:
      return false;
    case Carve::kMachine:
      break;
  }
  return true;
}

Sizes sizes_by(const std::vector<Core>& cores, Carve by) {
  Sizes sizes;
  for (std::size_t i = 0; i < cores.size(); ++i) {
    if (i == 0 || !together(cores[i - 1], cores[i], by)) sizes.push_back(0);
    ++sizes.back();
  }
  return sizes;
}

// Joins whole NUMA nodes or divides single ones, so that no node takes a part of two.
Sizes sizes_for(const std::vector<Core>& cores, std::size_t count) {
  const Sizes numa = sizes_by(cores, Carve::kNuma);
  Sizes sizes;
  if (count <= numa.size()) {
    sizes.resize(count);
    for (std::size_t i = 0; i < numa.size(); ++i) sizes[i * count / numa.size()] += numa[i];
    return sizes;
  }
  Sizes pieces(numa.size(), 1);
  for (std::size_t made = numa.size(); made < count; ++made) {
    std::size_t coarsest = 0;
    for (std::size_t i = 1; i < numa.size(); ++i) {
      if (numa[i] * pieces[coarsest] > numa[coarsest] * pieces[i]) coarsest = i;
    }
    ++pieces[coarsest];
  }
  for (std::size_t i = 0; i < numa.size(); ++i) {
    for (std::size_t piece = 0; piece < pieces[i]; ++piece) {
      sizes.push_back(numa[i] / pieces[i] + (piece < numa[i] % pieces[i] ? 1 : 0));
    }
  }
  return sizes;
}

// Rounds the running total and not each share, so that nothing is lost.
void share_out(std::vector<VirtualNode>& nodes, std::size_t kind, std::int64_t amount,
               const std::vector<long double>& weights) {
  const long double whole = std::accumulate(weights.begin(), weights.end(), 0.0L);
  long double so_far = 0;
  std::int64_t given = 0;
  for (std::size_t i = 0; i < nodes.size(); ++i) {
    so_far += weights[i];
    const std::int64_t due = std::llround(so_far / whole * static_cast<long double>(amount));
    nodes[i].info.capacity[kind] = due - std::exchange(given, due);
  }
}

VirtualNode make_node(std::uint32_t id, std::vector<Core> cores) {
  NodeInfo info{.id = {id}, .name = fmt::format("node{}", id), .rack = cores.front().package};
  for (const Core& core : cores)
    info.cpus.insert(info.cpus.end(), core.cpus.begin(), core.cpus.end());
  std::ranges::sort(info.cpus);
  info.capacity[Resource::kCores] = std::ssize(cores) * kMilli;
  return {std::move(info), std::move(cores)};
}

// Cuts each node down to `cores`, unless one has fewer.
bool trim_cores(std::vector<VirtualNode>& nodes, std::uint32_t cores) {
  if (std::ranges::any_of(nodes, [&](const auto& node) { return node.cores.size() < cores; })) {
    return false;
  }
  for (VirtualNode& node : nodes) {
    VirtualNode less =
        make_node(node.info.id.value, {node.cores.begin(), node.cores.begin() + cores});
    node.info.cpus = std::move(less.info.cpus);
    node.info.capacity[Resource::kCores] = cores * kMilli;
    node.cores = std::move(less.cores);
  }
  return true;
}

std::vector<VirtualNode> declare_nodes(const Topology& topology, const MachineSettings& settings,
                                       std::size_t count) {
  const std::vector<std::uint32_t> all = make_node(0, topology.cores).info.cpus;
  std::vector<VirtualNode> nodes;
  for (std::uint32_t id = 0; id < count; ++id) {
    VirtualNode& node = nodes.emplace_back(make_node(id, std::vector<Core>(settings.node_cores)));
    node.declared = true;
    node.info.cpus = all;
    for (const NumaNode& numa : topology.numa) node.info.numa.push_back(numa.id);
  }
  const std::vector<long double> equal(count, 1);
  share_out(nodes, Resource::kMemory, overall_cap_mb(topology, settings), equal);
  for (std::size_t i = 0; i < settings.resources.size(); ++i) {
    share_out(nodes, Resource::kFirstNamed + i, settings.resources[i].amount, equal);
  }
  return nodes;
}

Result<std::vector<VirtualNode>> divide(const Topology& topology, const MachineSettings& settings) {
  const std::vector<Core>& cores = topology.cores;
  if (settings.nodes > cores.size()) {
    return Error{fmt::format("{} nodes need a core each, and the server has {}", settings.nodes,
                             cores.size()),
                 fmt::format("use --nodes {} or fewer, or let them share cores with --node-cores",
                             cores.size())};
  }
  std::vector<VirtualNode> nodes;
  std::vector<std::uint32_t> node_of_core;
  std::vector<long double> by_cores;
  for (const std::size_t size :
       settings.nodes > 0 ? sizes_for(cores, settings.nodes) : sizes_by(cores, settings.carve)) {
    const auto first = cores.begin() + std::ssize(node_of_core);
    node_of_core.insert(node_of_core.end(), size, nodes.size());
    nodes.push_back(make_node(nodes.size(), {first, cores.begin() + std::ssize(node_of_core)}));
    by_cores.push_back(size);
  }

  // A task's memory is bound to its node's NUMA nodes, so a node offers only what those hold.
  std::vector<long double> by_memory(nodes.size());
  for (const NumaNode& numa : topology.numa) {
    for (const std::uint32_t core : numa.cores) {
      by_memory[node_of_core[core]] +=
          static_cast<long double>(numa.memory_bytes) / numa.cores.size();
      std::vector<std::uint32_t>& near = nodes[node_of_core[core]].info.numa;
      if (near.empty() || near.back() != numa.id) near.push_back(numa.id);
    }
  }
  share_out(nodes, Resource::kMemory, overall_cap_mb(topology, settings),
            std::ranges::max(by_memory) > 0 ? by_memory : by_cores);
  BOBBIN_CHECK(settings.resources.size() <= kMaxNamedResources);
  for (std::size_t i = 0; i < settings.resources.size(); ++i) {
    share_out(nodes, Resource::kFirstNamed + i, settings.resources[i].amount, by_cores);
  }
  return nodes;
}

void list_memories(VirtualNode& node, const Topology& topology) {
  for (const NumaNode& numa : topology.numa) {
    if (numa.memory_bytes == 0 || std::ranges::count(node.info.numa, numa.id) == 0) continue;
    node.memories.push_back(numa.id);
    if (node.declared || std::ranges::count(node.cores, numa.id, &Core::numa) > 0) {
      node.own_memories.push_back(numa.id);
    }
  }
  if (node.own_memories.empty()) node.own_memories = node.memories;
}

// Among the nodes that are near it, or else among all, the one with the most cores for each GPU.
VirtualNode& node_for(const Gpu& gpu, std::vector<VirtualNode>& nodes) {
  return *std::ranges::min_element(nodes, {}, [&](const VirtualNode& node) {
    const bool near = std::ranges::any_of(
        node.cores, [&](const Core& core) { return std::ranges::count(gpu.numa, core.numa) > 0; });
    const std::size_t has = node.info.gpus.size();
    return std::tuple(has == kMaxGpusOfNode, !near,
                      static_cast<double>(has) / static_cast<double>(node.cores.size()));
  });
}

Status place_gpus(std::vector<VirtualNode>& nodes, const Topology& topology,
                  const MachineSettings& settings) {
  if (settings.gpus.size() > nodes.size() * kMaxGpusOfNode) {
    return Error{fmt::format("there are {} GPUs, and a node can have only {}", settings.gpus.size(),
                             kMaxGpusOfNode),
                 "carve the machine into more nodes, or list fewer in gpus.ids"};
  }
  for (const Gpu& gpu : settings.gpus) {
    if (settings.declared_gpus && !gpu.numa.empty() &&
        std::ranges::count(topology.numa, gpu.numa.front(), &NumaNode::id) == 0 &&
        topology.cores.size() >= topology.all_cores) {
      return Error{fmt::format("gpus.numa in bobbin.toml names the NUMA node {}, which this "
                               "machine lacks",
                               gpu.numa.front()),
                   "`nvidia-smi topo -m` and `lstopo` show where each GPU is"};
    }
    node_for(gpu, nodes).info.gpus.push_back(gpu);
  }
  for (std::size_t i = 0; i < settings.resources.size(); ++i) {
    const std::size_t kind = Resource::kFirstNamed + i;
    const std::string& name = settings.resources[i].name;
    const bool sized = std::ranges::count(settings.sized_resources, name) > 0;
    for (VirtualNode& node : nodes) {
      if (name == kGpuName) node.info.capacity[kind] = std::ssize(node.info.gpus) * kMilli;
      if (sized) node.info.sized_kinds |= 1U << kind;
    }
  }
  return {};
}

}  // namespace

Result<std::vector<VirtualNode>> carve(const Topology& machine, const MachineSettings& settings) {
  const Topology topology = BOBBIN_TRY(choose_cores(machine, settings));
  auto nodes = divide(topology, settings);
  if (settings.node_cores > 0 &&
      (settings.shares_cores || !nodes || !trim_cores(*nodes, settings.node_cores))) {
    nodes = declare_nodes(topology, settings, nodes ? nodes->size() : settings.nodes);
  }
  if (nodes && settings.node_memory_mb > 0) {
    for (VirtualNode& node : *nodes)
      node.info.capacity[Resource::kMemory] = settings.node_memory_mb;
  }
  if (!nodes) return nodes;
  for (VirtualNode& node : *nodes) list_memories(node, topology);
  BOBBIN_TRY(place_gpus(*nodes, topology, settings));
  return nodes;
}

}  // namespace bobbin
