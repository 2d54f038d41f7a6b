// What the server itself may use, and so the most that it may hand out.
#pragma once

#include <cstdint>
#include <limits>
#include <vector>

#include "isolation/cgroup/membership.h"

namespace bobbin {

struct Allowance {
  static constexpr std::int64_t kUnlimited = std::numeric_limits<std::int64_t>::max();

  std::vector<std::uint32_t> cpus;  // its affinity, which lies within its cpuset; ascending
  std::int64_t millicores = kUnlimited;
  std::int64_t memory_bytes = kUnlimited;
};

// The tightest limits of our cgroups and their ancestors, v2 and v1, and of a task that we are in.
Allowance read_allowance(const Membership& membership);

}  // namespace bobbin
