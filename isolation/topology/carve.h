// Cuts a topology into virtual nodes. Pure, so any machine can test any other.
#pragma once

#include <vector>

#include "core/config/settings.h"
#include "core/protocol/node.h"
#include "isolation/topology/topology.h"

namespace bobbin {

struct VirtualNode {
  NodeInfo info;
  std::vector<Core> cores;
  bool declared = false;  // its cores are only a count: each stands for all the machine's CPUs
  // Those of info.numa that have memory, and the ones among them that its cores belong to.
  std::vector<std::uint32_t> memories;
  std::vector<std::uint32_t> own_memories;
};

// Nodes come in the topology's order, so near ids are near on the machine. Their memory adds up to
// the overall cap, and each named resource to the machine's amount. Each GPU goes to a node that
// is near it. Nodes that declare more cores
// than the machine has all share all of it.
Result<std::vector<VirtualNode>> carve(const Topology& machine, const MachineSettings& settings);

}  // namespace bobbin
