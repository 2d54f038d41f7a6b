// The CPUs on which a process may run.
#pragma once

#include <sys/types.h>

#include <cstdint>
#include <vector>

namespace bobbin {

// The kernel's numbers, ascending. Empty if there is no such process or thread.
std::vector<std::uint32_t> affinity_of(pid_t pid);

// Of the calling thread. Never empty.
std::vector<std::uint32_t> own_cpus();

}  // namespace bobbin
