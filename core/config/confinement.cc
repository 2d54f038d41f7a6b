#include "core/config/confinement.h"

#include <fmt/core.h>
#include <sys/resource.h>
#include <sys/stat.h>

#include <algorithm>
#include <functional>
#include <set>

#include "core/base/affinity.h"
#include "core/base/enum_name.h"
#include "core/base/fd.h"
#include "core/config/paths.h"

namespace bobbin {
namespace {

// The kernel gives the machine's own namespaces these fixed inode numbers.
constexpr ino_t kFirstPidNamespace = 0xEFFFFFFC;
constexpr ino_t kFirstUserNamespace = 0xEFFFFFFD;

// Against process 1, not the CPUs that are online: isolcpus and CPUAffinity= narrow everybody.
bool has_fewer_cpus() { return !std::ranges::includes(own_cpus(), affinity_of(1)); }

// Zero if it cannot be told.
ino_t namespace_of(std::string_view kind) {
  struct stat status{};
  ::stat(fmt::format("/proc/self/ns/{}", kind).c_str(), &status);
  return status.st_ino;
}

bool in_container() {
  const auto differs = [](std::string_view kind, ino_t first) {
    const ino_t ours = namespace_of(kind);
    return ours != 0 && ours != first;
  };
  // Apptainer may make neither namespace. WSL makes one around the whole system.
  return !environment_value("APPTAINER_CONTAINER").empty() ||
         !environment_value("SINGULARITY_CONTAINER").empty() ||
         (environment_value("WSL_DISTRO_NAME").empty() && differs("pid", kFirstPidNamespace)) ||
         differs("user", kFirstUserNamespace);
}

// The nearest cgroup above us that limits memory or CPU time. Not our own cgroup, which differs
// from one terminal to the next.
std::string limiting_cgroup() {
  const auto memberships = read_file("/proc/self/cgroup");
  if (!memberships || !memberships->starts_with("0::/")) return "";
  std::string group = memberships->substr(3, memberships->find('\n') - 3);
  for (; group.size() > 1; group.resize(group.rfind('/'))) {
    for (const char* file : {"memory.max", "cpu.max"}) {
      const auto limit = read_file(fmt::format("/sys/fs/cgroup{}/{}", group, file));
      if (limit && !limit->starts_with("max")) return group;
    }
  }
  return "";
}

}  // namespace

std::string_view describe(Confinement confinement) {
  return enum_name(confinement, {"this user", "this bobbin task", "this Slurm job",
                                 "callers with this CPU affinity", "this container",
                                 "callers with these groups"});
}

Confinement find_confinement() {
  if (!environment_value("BOBBIN_TASK_ID").empty()) return Confinement::kTask;
  if (!environment_value("SLURM_JOB_ID").empty()) return Confinement::kSlurmJob;
  if (has_fewer_cpus()) return Confinement::kCpus;
  return in_container() ? Confinement::kContainer : Confinement::kNone;
}

std::string confinement_key() {
  std::string facts = limiting_cgroup();
  // A server is killed with the task or step that started it, so no sibling may rely on it. Every
  // server has a task 1.1; the session tells those apart, at any depth of nesting.
  if (const std::string task = environment_value("BOBBIN_TASK_ID"); !task.empty()) {
    facts += fmt::format(" task {} {}", task, ::getsid(0));
  }
  facts += fmt::format(" slurm {} {}", environment_value("SLURM_JOB_ID"),
                       environment_value("SLURM_STEP_ID"));
  for (const char* kind : {"mnt", "pid", "user", "net", "ipc", "uts", "cgroup"}) {
    facts += fmt::format(" {}", namespace_of(kind));
  }
  for (int resource = 0; resource < RLIM_NLIMITS; ++resource) {
    rlimit limit{};
    ::getrlimit(resource, &limit);
    facts += fmt::format(" {}", limit.rlim_max);  // a soft limit confines nobody
  }
  for (const std::uint32_t group : own_groups()) facts += fmt::format(" {}", group);
  for (const std::uint32_t cpu : own_cpus()) facts += fmt::format(" cpu{}", cpu);
  return fmt::format("{:016x}", std::hash<std::string>()(facts));
}

std::uint64_t mount_namespace() { return namespace_of("mnt"); }

std::vector<std::uint32_t> own_groups() {
  std::vector<gid_t> listed(std::max(::getgroups(0, nullptr), 0));
  listed.resize(std::max(::getgroups(static_cast<int>(listed.size()), listed.data()), 0));
  std::set<gid_t> all(listed.begin(), listed.end());
  all.erase(::getegid());  // which one login lists again, and another does not
  std::vector<std::uint32_t> groups{::getegid()};
  groups.insert(groups.end(), all.begin(), all.end());
  return groups;
}

}  // namespace bobbin
