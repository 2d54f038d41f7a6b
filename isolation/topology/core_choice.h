// What counts as a core, and which are left to the desktop. Pure.
#pragma once

#include "core/config/settings.h"
#include "isolation/topology/topology.h"

namespace bobbin {

// The topology as tasks may use it, under machine.keep_cores and machine.threads.
Result<Topology> choose_cores(Topology topology, const MachineSettings& settings);

}  // namespace bobbin
