// Loading hwloc, with no more than is asked for.
#pragma once

#include <hwloc.h>

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "core/base/result.h"

namespace bobbin {

using Hwloc = std::unique_ptr<hwloc_topology, void (*)(hwloc_topology_t)>;

// Finding devices takes many times as long as finding cores.
enum class HwlocScope : std::uint8_t { kCores, kDevices };

// This machine, or the one that an XML file or a synthetic string describes. Changes the
// environment for a moment, so call it before there are threads.
Result<Hwloc> load_hwloc(const std::string& description, HwlocScope scope);

std::vector<hwloc_obj_t> objects_of(const Hwloc& hwloc, hwloc_obj_type_t type);

}  // namespace bobbin
