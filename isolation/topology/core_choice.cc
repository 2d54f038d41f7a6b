#include "isolation/topology/core_choice.h"

#include <fmt/core.h>

#include <algorithm>
#include <numeric>

namespace bobbin {

Result<Topology> choose_cores(Topology topology, const MachineSettings& settings) {
  if (settings.keep_cores == 0 && !settings.threads) return topology;
  if (settings.keep_cores >= topology.all_cores) {
    return Error{fmt::format("machine.keep_cores is {}, and the machine has only {}",
                             settings.keep_cores, topology.all_cores),
                 "lower it in bobbin.toml, so that a core is left for tasks"};
  }
  const auto kept = [&](const Core& core) { return core.keep_order < settings.keep_cores; };
  // Whoever confined the server to just those cores means it to use them.
  const bool keeps = !std::ranges::all_of(topology.cores, kept);

  std::vector<Core> cores;
  std::vector<std::uint32_t> origins;
  for (std::uint32_t i = 0; i < topology.cores.size(); ++i) {
    const Core& core = topology.cores[i];
    if (keeps && kept(core)) continue;
    const std::size_t pieces = settings.threads ? core.cpus.size() : 1;
    for (std::size_t piece = 0; piece < pieces && cores.size() < topology.quota; ++piece) {
      cores.push_back(core);
      if (settings.threads) cores.back().cpus = {core.cpus[piece]};
      origins.push_back(i);
    }
  }
  for (NumaNode& numa : topology.numa) {
    std::vector<std::uint32_t> near;
    for (std::uint32_t i = 0; i < cores.size(); ++i) {
      if (std::ranges::binary_search(numa.cores, origins[i])) near.push_back(i);
    }
    if (near.empty()) {
      near.resize(cores.size());
      std::iota(near.begin(), near.end(), 0);
    }
    numa.cores = std::move(near);
  }
  topology.cores = std::move(cores);
  return topology;
}

}  // namespace bobbin
