#include "isolation/topology/topology.h"

#include <fmt/core.h>
#include <hwloc.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <memory>
#include <numeric>

#include "core/model/resource.h"

namespace bobbin {
namespace {

using Hwloc = std::unique_ptr<hwloc_topology, void (*)(hwloc_topology_t)>;

// Plugins load GPU and XML libraries, and the x86 backend visits every CPU. Each costs more than
// the rest of the server's start, and tells us nothing that we use.
Result<Hwloc> lean_hwloc() {
  const bool hidden = std::getenv("HWLOC_PLUGINS_PATH") == nullptr;
  if (hidden) ::setenv("HWLOC_PLUGINS_PATH", "", 1);
  hwloc_topology_t made = nullptr;
  const int failed = hwloc_topology_init(&made);
  if (hidden) ::unsetenv("HWLOC_PLUGINS_PATH");
  if (failed != 0) return os_error("start hwloc");
  hwloc_topology_set_components(made, HWLOC_TOPOLOGY_COMPONENTS_FLAG_BLACKLIST, "x86");
  hwloc_topology_set_all_types_filter(made, HWLOC_TYPE_FILTER_KEEP_NONE);
  for (const auto type :
       {HWLOC_OBJ_PACKAGE, HWLOC_OBJ_L3CACHE, HWLOC_OBJ_L2CACHE, HWLOC_OBJ_CORE}) {
    hwloc_topology_set_type_filter(made, type, HWLOC_TYPE_FILTER_KEEP_ALL);
  }
  // A NUMA node that matches no package or cache hangs from a group.
  hwloc_topology_set_type_filter(made, HWLOC_OBJ_GROUP, HWLOC_TYPE_FILTER_KEEP_STRUCTURE);
#if HWLOC_API_VERSION >= 0x00020800
  hwloc_topology_set_flags(made, HWLOC_TOPOLOGY_FLAG_NO_MEMATTRS | HWLOC_TOPOLOGY_FLAG_NO_CPUKINDS);
#endif
  return Hwloc(made, hwloc_topology_destroy);
}

Status load(hwloc_topology_t hwloc, const std::string& description) {
  if (description.empty()) {
    return hwloc_topology_load(hwloc) == 0 ? Status() : os_error("read this machine's topology");
  }
  const bool file = ::access(description.c_str(), F_OK) == 0;
  const auto describe = file ? hwloc_topology_set_xml : hwloc_topology_set_synthetic;
  if (describe(hwloc, description.c_str()) == 0 && hwloc_topology_load(hwloc) == 0) return {};
  if (file) {
    return Error{fmt::format("the topology file {} cannot be read as hwloc XML", description),
                 "write one with `lstopo machine.xml`"};
  }
  return Error{
      fmt::format("the topology '{}' is neither a file nor an hwloc synthetic string", description),
      "give an XML file from lstopo, or a string such as 'package:2 numa:1 core:8 pu:2'"};
}

std::vector<hwloc_obj_t> objects(hwloc_topology_t hwloc, hwloc_obj_type_t type) {
  std::vector<hwloc_obj_t> found;
  hwloc_obj_t object = nullptr;
  while ((object = hwloc_get_next_obj_by_type(hwloc, type, object)) != nullptr)
    found.push_back(object);
  return found;
}

Core locate(hwloc_topology_t hwloc, hwloc_obj_t thread) {
  const auto above = [&](hwloc_obj_type_t type, std::uint32_t otherwise) {
    const hwloc_obj* found = hwloc_get_ancestor_obj_by_type(hwloc, type, thread);
    return found != nullptr ? found->logical_index : otherwise;
  };
  Core core{.package = above(HWLOC_OBJ_PACKAGE, 0)};
  core.numa = std::max(hwloc_bitmap_first(thread->nodeset), 0);
  core.l3 = above(HWLOC_OBJ_L3CACHE, core.package);
  core.l2 = above(HWLOC_OBJ_L2CACHE, core.package);
  return core;
}

std::vector<Core> read_cores(hwloc_topology_t hwloc, const Allowance* allowance) {
  std::vector<Core> cores;
  hwloc_obj_t last = nullptr;
  for (hwloc_obj_t thread : objects(hwloc, HWLOC_OBJ_PU)) {
    if (allowance != nullptr && !std::ranges::binary_search(allowance->cpus, thread->os_index))
      continue;
    hwloc_obj_t core = hwloc_get_ancestor_obj_by_type(hwloc, HWLOC_OBJ_CORE, thread);
    if (core == nullptr || core != last) cores.push_back(locate(hwloc, thread));
    cores.back().cpus.push_back(thread->os_index);
    last = core;
  }
  if (allowance != nullptr) {
    // Rounded down, so that busy tasks are not throttled.
    const std::size_t quota = std::max<std::int64_t>(allowance->millicores / kMilli, 1);
    cores.resize(std::min(cores.size(), quota));
  }
  return cores;
}

NumaNode read_numa(hwloc_obj_t object, const std::vector<Core>& cores) {
  NumaNode node{.id = object->os_index,
                .memory_bytes = static_cast<std::int64_t>(object->attr->numanode.local_memory)};
  for (std::uint32_t i = 0; i < cores.size(); ++i) {
    if (hwloc_bitmap_isset(object->cpuset, cores[i].cpus.front()) != 0) node.cores.push_back(i);
  }
  if (node.cores.empty()) {
    node.cores.resize(cores.size());
    std::iota(node.cores.begin(), node.cores.end(), 0);
  }
  return node;
}

}  // namespace

Result<Topology> read_topology(const std::string& description, const Allowance& allowance) {
  const Hwloc hwloc = BOBBIN_TRY(lean_hwloc());
  BOBBIN_TRY(load(hwloc.get(), description));
  Topology topology{.real = description.empty() && hwloc_topology_is_thissystem(hwloc.get()) != 0};
  topology.cores = read_cores(hwloc.get(), topology.real ? &allowance : nullptr);
  if (topology.cores.empty()) return Error{"the topology has no CPU that the server may use"};
  for (hwloc_obj_t object : objects(hwloc.get(), HWLOC_OBJ_NUMANODE)) {
    topology.numa.push_back(read_numa(object, topology.cores));
    topology.memory_bytes += topology.numa.back().memory_bytes;
  }
  if (topology.real) {
    // hwloc knows no sizes where /sys is not mounted, as in a chroot.
    if (topology.memory_bytes == 0)
      topology.memory_bytes = ::sysconf(_SC_PHYS_PAGES) * ::getpagesize();
    topology.memory_bytes = std::min(topology.memory_bytes, allowance.memory_bytes);
  }
  return topology;
}

}  // namespace bobbin
