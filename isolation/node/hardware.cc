#include "isolation/node/hardware.h"

#include <algorithm>
#include <bit>

namespace bobbin {

std::vector<std::uint32_t> memories_of(std::span<const launcher::Booking> bookings,
                                       MemoryPolicy policy, std::span<const VirtualNode> nodes) {
  std::vector<std::uint32_t> numa;
  for (const launcher::Booking& booking : bookings) {
    // A node that gives only a GPU or a licence may be far away.
    if (booking.reserved.millicores() == 0 && booking.reserved.memory_mb() == 0) continue;
    const VirtualNode& node = nodes[booking.node.value];
    for (const std::uint32_t id :
         policy == MemoryPolicy::kBind ? node.memories : node.own_memories) {
      if (std::ranges::count(numa, id) == 0) numa.push_back(id);
    }
  }
  return numa;
}

std::optional<launcher::Devices> devices_of(std::span<const ContainerPart> parts,
                                            std::size_t gpu_kind,
                                            std::span<const VirtualNode> nodes) {
  launcher::Devices devices;
  for (const ContainerPart& part : parts) {
    if (part.gpus == 0) continue;
    const std::vector<Gpu>& gpus = nodes[part.node.value].info.gpus;
    if (std::cmp_greater(std::bit_width(part.gpus), gpus.size())) return std::nullopt;
    for (std::size_t i = 0; i < gpus.size(); ++i) {
      if ((part.gpus >> i & 1U) != 0) devices.gpus.push_back(gpus[i]);
    }
    devices.sets.push_back({part.node, part.gpus});
    devices.share = std::min(part.reserved[gpu_kind], kMilli);
  }
  return devices;
}

}  // namespace bobbin
