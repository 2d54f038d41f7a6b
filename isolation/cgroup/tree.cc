#include "isolation/cgroup/tree.h"

#include <fmt/core.h>
#include <sys/file.h>
#include <sys/stat.h>

#include <algorithm>
#include <thread>

#include "isolation/cgroup/site.h"

namespace bobbin {
namespace {

constexpr std::string_view kPrefix = "bobbin-";
// How long to wait for another server's turn, or for killed processes to go. Either takes
// milliseconds; past this we carry on, so that nobody can hold a server up.
constexpr Duration kPatience = std::chrono::seconds(1);

constexpr const char* kDelegationRemedy =
    "as root, run `systemctl edit user@.service` and set Delegate=cpu cpuset io memory pids";

template <class Condition>
void wait_until(Condition done) {
  for (const Instant end = now() + kPatience; !done() && now() < end;) {
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
  }
}

bool try_lock(const Fd& folder) { return ::flock(folder.get(), LOCK_EX | LOCK_NB) == 0; }

Fd open_folder(const std::string& path) {
  return Fd(::open(path.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
}

// Servers take turns at arranging cgroups, so that none removes what another is half way through.
Fd take_turn(const std::string& mount) {
  Fd folder = open_folder(mount);
  wait_until([&] { return !folder || try_lock(folder); });
  return folder;
}

// What still runs in a dead server's group is killed only by a server of the same home. If that
// `inherits`, the group is spared and returned.
std::string remove_abandoned(const std::string& site, const std::string& own_prefix,
                             bool inherits) {
  std::string spared;
  for (const std::string& name : subfolders(site)) {
    if (!name.starts_with(kPrefix)) continue;
    const std::string group = fmt::format("{}/{}", site, name);
    const Fd folder = open_folder(group);
    struct stat status{};
    if (::fstat(folder.get(), &status) != 0 || status.st_uid != ::geteuid()) continue;
    if (!try_lock(folder)) continue;
    const bool own = name.starts_with(own_prefix);
    if (own && inherits) {
      spared = group;
    } else if (own) {
      kill_group(group);
      wait_until([&] { return remove_group(group); });
    } else if (group_processes(group).empty()) {  // its empty slots may be in use again soon
      remove_group(group);
    }
  }
  return spared;
}

Error refusal(IsolationLevel level, const Error& obstacle) {
  return {fmt::format("the isolation level '{}' is not available: {}", name(level), obstacle.what),
          fmt::format("{}{}leave the level unset to take the strongest there is", obstacle.remedy,
                      obstacle.remedy.empty() ? "" : ", or ")};
}

}  // namespace

Result<std::unique_ptr<CgroupTree>> CgroupTree::create(const Options& options,
                                                       const Membership& membership) {
  std::unique_ptr<CgroupTree> tree(new CgroupTree);
  const IsolationLevel wanted = options.level.value_or(IsolationLevel::kCgroup);
  const std::optional<OwnGroup> own = membership.v2();
  tree->obstacle_ = {"the settings ask for this level", "leave the isolation level unset"};
  if (wanted == IsolationLevel::kProcess) return tree;

  if (inside_task()) {
    tree->obstacle_ = {
        "this server runs inside a bobbin task, and stays within that task's limits"};
  } else if (!own) {
    tree->obstacle_ = {"cgroup v2 is not mounted", "mount it at /sys/fs/cgroup"};
  } else {
    const Fd turn = take_turn(own->mount);
    if (wanted == IsolationLevel::kCgroup) {
      const Status limited = tree->build_limited(options, *own);
      if (limited) return tree;
      tree->dismantle();
      tree->obstacle_ = limited.error();
      if (options.level) return refusal(wanted, tree->obstacle_);
    }
    const Status tracked = tree->build_root(options, own->path);
    if (tracked) return tree;
    tree->dismantle();
    if (options.level) tree->obstacle_ = tracked.error();
  }
  if (options.level) return refusal(wanted, tree->obstacle_);
  return tree;
}

Status CgroupTree::build_root(const Options& options, const std::string& site) {
  // Launching into a group takes the right to move processes out of the site.
  if (::access((site + "/cgroup.procs").c_str(), W_OK) != 0)
    return os_error("use the cgroup", site);
  const std::string prefix = fmt::format("{}{}-", kPrefix, options.tag);
  std::string root = remove_abandoned(site, prefix, options.inherits);
  inherited_ = !root.empty();
  if (!inherited_) {
    root = fmt::format("{}/{}{}", site, prefix, ::getpid());
    if (::mkdir(root.c_str(), 0755) != 0) return os_error("make the cgroup", root);
  }
  root_ = root;
  root_lock_ = open_folder(root_);
  if (!try_lock(root_lock_)) return os_error("lock", root_);
  if (read_text(root_ + "/cgroup.type") != "domain") {
    return Error{fmt::format("the cgroup {} is threaded", site)};
  }
  level_ = IsolationLevel::kTracked;
  return {};
}

Status CgroupTree::build_limited(const Options& options, const OwnGroup& own) {
  site_ = BOBBIN_TRY(claim_site(own, options.standby));
  mount_ = own.mount;
  BOBBIN_TRY(build_root(options, site_));
  controllers_ = enable_controllers(root_);
  if (!controllers_.memory) return Error{"the memory controller cannot be enabled in " + root_};
  const std::string offered = read_text(root_ + "/cgroup.controllers");
  has_io_ = std::ranges::count(split(offered, ' '), "io") > 0;
  standing_ = BOBBIN_TRY(StandingGroups::open(own.mount));

  std::vector<StandingGroups::Setting> limits{
      {"memory.max", std::to_string(options.memory_mb * kMegabyte)}};
  // The kernel counts swap apart from memory, so a limit includes it only if there is none.
  if (!read_text(root_ + "/memory.swap.max").empty()) limits.push_back({"memory.swap.max", "0"});
  const std::string pids = read_text(own.path + "/pids.max");
  if (controllers_.pids && leading_number(pids)) limits.push_back({"pids.max", pids});
  BOBBIN_TRY(standing_->set(root_, limits));
  level_ = IsolationLevel::kCgroup;
  return {};
}

Result<std::string> CgroupTree::node_group(const std::string& name,
                                           const std::vector<std::uint32_t>& cpus) {
  if (root_.empty()) return std::string();
  const std::string group = fmt::format("{}/{}", root_, name);
  if (nodes_.contains(group)) return group;
  if (::mkdir(group.c_str(), 0755) != 0 && errno != EEXIST) {
    return os_error("make the cgroup", group);
  }
  if (standing_) {
    enable_controllers(group);
    if (controllers_.cpuset && !cpus.empty()) {
      BOBBIN_TRY(standing_->set(group, {{"cpuset.cpus", comma_list(cpus)}}));
    }
  }
  nodes_.insert(group);
  return group;
}

void CgroupTree::dismantle() {
  if (std::exchange(inherited_, false)) root_.clear();
  root_lock_ = Fd();
  if (standing_ && !root_.empty()) {
    for (const std::string& group : nodes_) (void)standing_->remove(group);
    (void)standing_->remove(root_);
  }
  // Whatever libcgroup did not make or could not delete.
  if (!root_.empty() && !remove_group(root_)) {
    kill_group(root_);
    wait_until([&] { return remove_group(root_); });
  }
  if (!site_.empty()) release_site(site_);
  level_ = IsolationLevel::kProcess;
  controllers_ = {};
  standing_.reset();
  site_.clear();
  root_.clear();
}

CgroupTree::~CgroupTree() {
  const Fd turn = site_.empty() ? Fd() : take_turn(mount_);
  dismantle();
}

Status CgroupTree::check_io() const {
  const std::string start = "--read-rate and --write-rate cannot be enforced, because ";
  if (level_ != IsolationLevel::kCgroup) {
    return Error{start + obstacle_.what,
                 obstacle_.remedy + (obstacle_.remedy.empty() ? "" : ", or ") + "leave them out"};
  }
  if (!has_io_) return Error{start + "the io controller is not delegated", kDelegationRemedy};
  return {};
}

std::vector<std::string> CgroupTree::advice() const {
  if (level_ != IsolationLevel::kCgroup) {
    std::vector<std::string> lines{
        "Memory limits are polled, a task can undo its pinning, and fractions of a core, "
        "process counts and disk bandwidth are not limited.",
        fmt::format("The kernel does not enforce them because {}.", obstacle_.text())};
    if (level_ == IsolationLevel::kProcess) {
      lines.emplace_back("Without a cgroup, a task's processes are found by their ancestry.");
    }
    return lines;
  }
  std::vector<std::string> lines;
  const auto lacking = [&](std::string_view controller, std::string_view effect) {
    lines.push_back(fmt::format("{}, because the {} controller is not delegated; {}.", effect,
                                controller, kDelegationRemedy));
  };
  if (!controllers_.cpuset) lacking("cpuset", "A task can undo its pinning and memory binding");
  if (!controllers_.cpu) lacking("cpu", "Fractions of a core are not limited");
  if (!controllers_.pids) lacking("pids", "Process counts are not limited");
  if (!has_io_) lacking("io", "Disk bandwidth cannot be limited");
  return lines;
}

}  // namespace bobbin
