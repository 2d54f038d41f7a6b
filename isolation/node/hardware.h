// What a container's parts come to beyond CPUs: NUMA nodes and GPUs. Pure.
#pragma once

#include <optional>
#include <span>
#include <vector>

#include "isolation/launch/messages.h"
#include "isolation/topology/carve.h"

namespace bobbin {

// The NUMA nodes to apply `policy` to. Bound memory may lie in any that its nodes offer; the other
// policies leave out those that have only memory, which is slower.
std::vector<std::uint32_t> memories_of(std::span<const launcher::Booking> bookings,
                                       MemoryPolicy policy, std::span<const VirtualNode> nodes);

// Empty if a part names a GPU that its node lacks.
std::optional<launcher::Devices> devices_of(std::span<const ContainerPart> parts,
                                            std::size_t gpu_kind,
                                            std::span<const VirtualNode> nodes);

}  // namespace bobbin
