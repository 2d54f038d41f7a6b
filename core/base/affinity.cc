#include "core/base/affinity.h"

#include <sched.h>

#include <array>

#include "core/base/check.h"

namespace bobbin {

std::vector<std::uint32_t> affinity_of(pid_t pid) {
  constexpr std::size_t kMaxCpus = 8192;  // the most that Linux can be built for
  std::array<cpu_set_t, kMaxCpus / CPU_SETSIZE> mask{};
  if (::sched_getaffinity(pid, sizeof mask, mask.data()) != 0) return {};
  const std::size_t count = CPU_COUNT_S(sizeof mask, mask.data());
  std::vector<std::uint32_t> cpus;
  for (std::uint32_t cpu = 0; cpus.size() < count; ++cpu) {
    if (CPU_ISSET_S(cpu, sizeof mask, mask.data())) cpus.push_back(cpu);
  }
  return cpus;
}

std::vector<std::uint32_t> own_cpus() {
  std::vector<std::uint32_t> cpus = affinity_of(0);
  BOBBIN_CHECK(!cpus.empty());
  return cpus;
}

}  // namespace bobbin
