// The machine as a plain struct. Nothing outside this folder knows hwloc.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "core/base/result.h"
#include "isolation/topology/allowance.h"

namespace bobbin {

// A physical core. Cores with the same number for a level share that package, memory or cache; a
// missing cache counts as one for each package.
struct Core {
  std::vector<std::uint32_t> cpus;  // its hardware threads, by the kernel's numbers
  std::uint32_t package = 0;
  std::uint32_t numa = 0;
  std::uint32_t l3 = 0;
  std::uint32_t l2 = 0;
  std::uint32_t kind = 0;  // 0 for the machine's fastest cores, 1 for the next, and so on
  // Its place among all the machine's cores, allowed or not, as they are kept for the desktop.
  std::uint32_t keep_order = 0;
};

struct NumaNode {
  std::uint32_t id = 0;  // the kernel's number
  std::int64_t memory_bytes = 0;
  // The cores that draw on it, as positions in Topology::cores: those near it, or else all.
  std::vector<std::uint32_t> cores;
};

struct Topology {
  std::vector<Core> cores;  // at least one; neighbours on the machine are neighbours here
  std::vector<NumaNode> numa;
  std::int64_t memory_bytes = 0;  // what the server may use of all that
  bool real = true;               // false if it was described and not discovered
  std::size_t all_cores = 0;      // allowed or not
  std::size_t quota = SIZE_MAX;   // how many CPUs the server may keep busy
};

// This machine within `allowance`; or, given an hwloc XML file or synthetic string, all of the
// machine described. Changes the environment for a moment, so call it before there are threads.
Result<Topology> read_topology(const std::string& description, const Allowance& allowance);

}  // namespace bobbin
