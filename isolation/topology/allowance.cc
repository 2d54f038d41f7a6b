#include "isolation/topology/allowance.h"

#include <algorithm>
#include <cstdlib>

#include "core/base/affinity.h"
#include "core/model/resource.h"
#include "isolation/cgroup/files.h"

namespace bobbin {
namespace {

std::vector<std::string> lineage(const std::optional<OwnGroup>& own) {
  if (!own) return {};
  std::vector<std::string> groups{own->path};
  while (groups.back().size() > own->mount.size()) {
    groups.push_back(groups.back().substr(0, groups.back().rfind('/')));
  }
  return groups;
}

// No limit is "max" on v2, and -1 or a huge number on v1.
void limit_memory(Allowance& allowance, std::string_view text, std::int64_t unit = 1) {
  const std::int64_t amount = leading_number(text).value_or(0);
  if (amount > 0 && amount <= allowance.memory_bytes / unit) allowance.memory_bytes = amount * unit;
}

void limit_cpu(Allowance& allowance, std::string_view quota_text, std::string_view period_text) {
  const std::int64_t quota = leading_number(quota_text).value_or(0);
  const std::int64_t period = leading_number(period_text).value_or(0);
  if (quota <= 0 || period <= 0) return;
  allowance.millicores = std::min(allowance.millicores, quota * kMilli / period);
}

}  // namespace

Allowance read_allowance(const Membership& membership) {
  Allowance allowance{.cpus = own_cpus()};
  for (const std::string& group : lineage(membership.v2())) {
    limit_memory(allowance, read_text(group + "/memory.max"));
    limit_memory(allowance, read_text(group + "/memory.high"));
    const std::string cpu = read_text(group + "/cpu.max");
    if (const auto words = split(cpu, ' '); words.size() == 2) {
      limit_cpu(allowance, words[0], words[1]);
    }
  }
  for (const std::string& group : lineage(membership.v1("memory"))) {
    limit_memory(allowance, read_text(group + "/memory.limit_in_bytes"));
  }
  for (const std::string& group : lineage(membership.v1("cpu"))) {
    limit_cpu(allowance, read_text(group + "/cpu.cfs_quota_us"),
              read_text(group + "/cpu.cfs_period_us"));
  }
  // Below the cgroup level, only the environment tells of the outer task's limit.
  const char* task_limit = std::getenv("BOBBIN_MEMORY_MB");
  if (inside_task() && task_limit != nullptr) limit_memory(allowance, task_limit, kMegabyte);
  return allowance;
}

}  // namespace bobbin
