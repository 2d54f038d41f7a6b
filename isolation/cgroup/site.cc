#include "isolation/cgroup/site.h"

#include <fmt/core.h>
#include <sys/stat.h>
#include <sys/xattr.h>

#include <algorithm>

namespace bobbin {
namespace {

constexpr const char* kLeaf = "/bobbin.leaf";
// Processes may fork while they are being moved. Past this many rounds, we do without controllers.
constexpr int kMoveRounds = 8;

Controllers listed_in(const std::string& file) {
  const std::string text = read_text(file);
  const auto names = split(text, ' ');
  const auto has = [&](std::string_view name) { return std::ranges::count(names, name) > 0; };
  return {.memory = has("memory"), .cpu = has("cpu"), .cpuset = has("cpuset"), .pids = has("pids")};
}

Controllers offered(const std::string& group) { return listed_in(group + "/cgroup.controllers"); }
Controllers enabled(const std::string& group) {
  return listed_in(group + "/cgroup.subtree_control");
}

bool writable(const std::string& group) {
  return ::access(group.c_str(), W_OK) == 0 &&
         ::access((group + "/cgroup.procs").c_str(), W_OK) == 0;
}

// systemd marks what it delegates; the other units of a user's manager are owned by the user too,
// but are not ours to arrange. By hand, delegation is a chown.
bool delegated(const std::string& group) {
  if (!writable(group)) return false;
  for (const char* mark : {"user.delegate", "trusted.delegate"}) {
    char value = 0;
    if (::getxattr(group.c_str(), mark, &value, 1) == 1 && value == '1') return true;
  }
  const bool unit =
      group.ends_with(".scope") || group.ends_with(".service") || group.ends_with(".slice");
  struct stat status{};
  return !unit && ::geteuid() != 0 && ::stat(group.c_str(), &status) == 0 &&
         status.st_uid == ::geteuid();
}

bool sets_limits(const std::string& group) {
  return std::ranges::any_of(
      std::initializer_list<const char*>{"memory.max", "memory.high", "memory.swap.max", "cpu.max",
                                         "cpuset.cpus", "cpuset.mems", "io.max"},
      [&](const char* file) {
        const std::string value = read_text(fmt::format("{}/{}", group, file));
        return !value.empty() && !value.starts_with("max");
      });
}

void move_processes(const std::string& from, const std::string& to) {
  for (int round = 0; round < kMoveRounds; ++round) {
    const std::string pids = read_text(from + "/cgroup.procs");
    if (pids.empty()) return;
    // One that has exited meanwhile needs no moving; any other failure shows in the next step.
    for (const auto pid : split(pids, '\n')) (void)write_control(to + "/cgroup.procs", pid);
  }
}

// Launchers hand io further down when a task needs it.
bool enable_in_site(const std::string& group) {
  if (!enable_controllers(group).memory) return false;
  (void)write_control(group + "/cgroup.subtree_control", "+io");
  return true;
}

bool vacate(const std::string& group) {
  const std::string leaf = group + kLeaf;
  if (::mkdir(leaf.c_str(), 0755) != 0 && errno != EEXIST) return false;
  move_processes(group, leaf);
  if (enable_in_site(group)) return true;
  release_site(group);
  return false;
}

}  // namespace

Controllers enable_controllers(const std::string& group) {
  const std::string file = group + "/cgroup.subtree_control";
  // One at a time, since any may be missing or refused. Without memory the rest are left off.
  if (write_control(file, "+memory")) {
    for (const char* change : {"+cpu", "+cpuset", "+pids"}) (void)write_control(file, change);
  }
  return enabled(group);
}

Result<std::string> claim_site(const OwnGroup& own, pid_t standby) {
  // Only the machine's root group can both hold processes and hand controllers down.
  if (writable(own.path) && enabled(own.path).memory) return own.path;

  const bool top = own.path == own.mount;
  const std::string parent = own.path.substr(0, own.path.rfind('/'));
  if (own.path.ends_with(kLeaf) && writable(parent) && enabled(parent).memory) return parent;

  const std::string members = read_text(own.path + "/cgroup.procs");
  const bool alone =
      !members.empty() && std::ranges::all_of(split(members, '\n'), [&](std::string_view pid) {
        return leading_number(pid) == ::getpid() ||
               (standby != 0 && leading_number(pid) == standby);
      });
  const bool ours = delegated(own.path) || (alone && writable(own.path));
  if (ours && offered(own.path).memory && vacate(own.path)) return own.path;

  if (!top && !sets_limits(own.path)) {
    if (delegated(parent) && enable_in_site(parent)) return parent;
    if (::geteuid() == 0 && writable(parent) && enabled(parent).memory) return parent;
  }

  if (!offered(own.mount).memory) {
    return Error{"cgroup v2 has no memory controller here",
                 "boot the host with systemd.unified_cgroup_hierarchy=1"};
  }
  return Error{
      fmt::format("the cgroup {} is not delegated to bobbin with its controllers", own.path),
      fmt::format("start the server with `systemd-run {}--scope -p Delegate=yes bobbin serve`",
                  ::geteuid() == 0 ? "" : "--user ")};
}

void release_site(const std::string& site) {
  const std::vector<std::string> groups = subfolders(site);
  if (groups.size() != 1 || "/" + groups.front() != kLeaf) return;
  // A group that holds processes has none of these on, so this is how we found it.
  for (const char* change : {"-io", "-cpu", "-cpuset", "-pids", "-memory"}) {
    (void)write_control(site + "/cgroup.subtree_control", change);
  }
  move_processes(site + kLeaf, site);
  remove_group(site + kLeaf);
}

}  // namespace bobbin
