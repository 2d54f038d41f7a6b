#include "isolation/topology/hwloc_handle.h"

#include <fmt/core.h>
#include <unistd.h>

#include <cstdlib>

namespace bobbin {
namespace {

// Plugins load GPU and XML libraries, and the x86 backend visits every CPU. Each costs more than
// the rest of the server's start, and tells us nothing that we use.
Result<Hwloc> lean_hwloc(HwlocScope scope, hwloc_type_filter_e os_devices) {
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
  if (scope == HwlocScope::kDevices) {
    hwloc_topology_set_type_filter(made, HWLOC_OBJ_PCI_DEVICE, HWLOC_TYPE_FILTER_KEEP_ALL);
    hwloc_topology_set_type_filter(made, HWLOC_OBJ_OS_DEVICE, os_devices);
  }
#if HWLOC_API_VERSION >= 0x00020800
  hwloc_topology_set_flags(made, HWLOC_TOPOLOGY_FLAG_NO_MEMATTRS);
#endif
  return Hwloc(made, hwloc_topology_destroy);
}

Status load_described(hwloc_topology_t hwloc, const std::string& description) {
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

}  // namespace

Result<Hwloc> load_hwloc(const std::string& description, HwlocScope scope) {
  // Without plugins, this machine's OS devices would be only its disks and network cards.
  Hwloc hwloc = BOBBIN_TRY(lean_hwloc(
      scope, description.empty() ? HWLOC_TYPE_FILTER_KEEP_NONE : HWLOC_TYPE_FILTER_KEEP_ALL));
  BOBBIN_TRY(load_described(hwloc.get(), description));
  return hwloc;
}

std::vector<hwloc_obj_t> objects_of(const Hwloc& hwloc, hwloc_obj_type_t type) {
  std::vector<hwloc_obj_t> found;
  hwloc_obj_t object = nullptr;
  while ((object = hwloc_get_next_obj_by_type(hwloc.get(), type, object)) != nullptr)
    found.push_back(object);
  return found;
}

}  // namespace bobbin
