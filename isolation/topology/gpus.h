// Which GPUs the server hands out: those that hwloc finds, or the declared ones, within the
// server's own visibility variables.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "core/config/settings.h"

namespace bobbin {

// NVIDIA's and AMD's, in the order of the PCI bus, without display adapters that are part of a
// board or a processor. `description` is as for read_topology().
Result<std::vector<Gpu>> read_gpus(const std::string& description);

// Those of `gpus` that a process keeps if the variable of `make` is `visible`. They take the ids
// that it gives them, since in a Slurm job the runtime counts only the devices that it may open.
std::vector<Gpu> visible_gpus(const std::vector<Gpu>& gpus, GpuMake make, std::string_view visible);

// Fills machine.gpus. Cheap on a machine without any. Call it before there are threads.
Status find_gpus(MachineSettings& machine);

}  // namespace bobbin
