#include "isolation/node/host.h"

#include <fmt/core.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include <algorithm>

#include "core/config/paths.h"
#include "core/model/units.h"
#include "isolation/launch/folders.h"

namespace bobbin {

Result<std::unique_ptr<Host>> Host::claim(const NodeManagers::Options& options) {
  if (::access(options.launcher.c_str(), X_OK) != 0) {
    Error error = os_error("find the launcher", options.launcher);
    error.remedy = "install bobbin-launcher beside bobbind";
    return error;
  }
  std::unique_ptr<Host> host(new Host(options));
  const Membership membership = Membership::of_this_process();
  host->allowance_ = read_allowance(membership);
  const Topology topology = BOBBIN_TRY(read_topology(options.machine.topology, host->allowance_));
  host->allowance_.memory_bytes = topology.memory_bytes;
  host->real_ = topology.real;
  host->nodes_ = BOBBIN_TRY(carve(topology, options.machine));
  // A declared size need not lie in the node's own memory.
  host->several_numa_ = topology.numa.size() > 1 && !host->nodes_.front().declared &&
                        options.machine.node_memory_mb == 0;
  for (const VirtualNode& node : host->nodes_)
    host->memory_cap_mb_ += node.info.capacity.memory_mb();

  const auto& named = options.machine.resources;
  if (const auto gpu = std::ranges::find(named, kGpuName, &NamedResource::name);
      gpu != named.end() && !options.machine.gpus.empty()) {
    host->gpu_kind_ = Resource::kFirstNamed + (gpu - named.begin());
  }

  const std::string tag =
      fmt::format("{:08x}", std::hash<std::string>()(options.home) & 0xffffffff);
  host->log_root_ = options.home + "/slots";
  host->borrowed_ = !host->launcher_folders().empty();
  host->cgroups_ = BOBBIN_TRY(CgroupTree::create(
      {options.isolation.level, tag, host->memory_cap_mb_, host->borrowed_, options.standby},
      membership));
  BOBBIN_TRY(host->claim_folders(tag));
  // With no cgroup to find them in, a dead launcher's tasks must come to us.
  if (host->level() == IsolationLevel::kProcess && ::prctl(PR_SET_CHILD_SUBREAPER, 1) != 0) {
    return os_error("become a subreaper");
  }
  return host;
}

Status Host::claim_folders(const std::string& tag) {
  // Programs make Unix sockets in TMPDIR, whose paths must fit in 107 bytes. Python's take 32.
  constexpr std::size_t kLongestHome = 50;
  std::string scratch = options_.isolation.scratch;
  if (scratch.empty() && options_.home.size() > kLongestHome && ::access("/var/tmp", W_OK) == 0)
    scratch = "/var/tmp";
  if (options_.shared) BOBBIN_TRY(make_hallway(log_root_));
  if (scratch.empty()) {
    scratch_root_ = log_root_;
    return {};
  }
  // Others may write there, as in /tmp, so the folder must be one that we make just now.
  const std::string root = fmt::format("{}/bobbin-{}", scratch, tag);
  struct stat left{};
  const bool ours = ::lstat(root.c_str(), &left) == 0 && left.st_uid == ::geteuid();
  const bool in_use = ours && borrowed_ && S_ISDIR(left.st_mode);
  if (ours && !in_use) remove_tree(root);
  if (!in_use && ::mkdir(root.c_str(), 0700) != 0) {
    Error error = os_error("make the scratch folder", root);
    error.remedy = "set isolation.scratch to a folder that exists and that you can write to";
    return error;
  }
  scratch_root_ = root;
  if (!options_.shared) return {};
  const Status safe = check_way_to(BOBBIN_TRY(real_path(root)));
  if (!safe) return Error{safe.error().what, "set isolation.scratch to a folder such as /var/tmp"};
  return make_hallway(root);
}

std::vector<std::string> Host::launcher_folders() const {
  std::vector<std::string> folders = subfolders(log_root_);
  for (std::string& folder : folders) folder.insert(0, log_root_ + "/");
  return folders;
}

void Host::take_charge() {
  borrowed_ = false;
  cgroups_->take_charge();
}

Host::~Host() {
  cgroups_.reset();
  if (borrowed_) return;
  if (!log_root_.empty()) remove_tree(log_root_);
  if (!scratch_root_.empty()) remove_tree(scratch_root_);
}

bool Host::exist(const std::vector<std::uint32_t>& cpus) const {
  return real_ || std::ranges::all_of(cpus, [&](std::uint32_t cpu) {
           return std::ranges::binary_search(allowance_.cpus, cpu);
         });
}

void Host::make_real(std::vector<std::uint32_t>& cpus) const {
  if (nodes_.front().declared || !exist(cpus)) cpus = allowance_.cpus;
}

Result<launcher::Setup> Host::launcher_setup(NodeId node, const Core& core) {
  const NodeInfo& info = nodes_[node.value].info;
  // With our pid, since earlier servers' launchers have folders and cgroups beside it.
  std::string name;
  do {
    name = fmt::format("{}-{}", ::getpid(), launchers_made_++);
  } while (::access(fmt::format("{}/{}", log_root_, name).c_str(), F_OK) == 0);
  const std::string folder = "/" + name;
  launcher::Setup setup{.name = name,
                        .node = info.name,
                        .cpus = core.cpus,
                        .span_group = cgroups_->root(),
                        .controllers = cgroups_->controllers(),
                        .log_dir = log_root_ + folder,
                        .scratch_dir = scratch_root_ + folder,
                        .max_processes = options_.isolation.max_processes,
                        .kill_grace = options_.isolation.kill_grace,
                        .report_interval = options_.isolation.report_interval,
                        .shared = options_.shared,
                        .has_gpus = gpu_kind_ != 0};
  make_real(setup.cpus);
  setup.node_group = BOBBIN_TRY(
      cgroups_->node_group(info.name, exist(info.cpus) ? info.cpus : std::vector<std::uint32_t>()));
  return setup;
}

std::vector<std::string> Host::advice() const {
  std::vector<std::string> lines = cgroups_->advice();
  if (!options_.machine.gpu_remark.empty()) lines.push_back(options_.machine.gpu_remark);
  if (!real_) {
    lines.emplace_back(
        "The topology is described, so memory is not bound, and tasks on CPUs that do not exist "
        "are "
        "not pinned; leave --topology out to use this machine's.");
  } else if (memory_cap_mb_ > allowance_.memory_bytes / kMegabyte) {
    lines.push_back(
        fmt::format("Tasks may be granted {}, but the server is allowed only {}; lower {}.",
                    format_bytes(memory_cap_mb_ * kMegabyte), format_bytes(allowance_.memory_bytes),
                    options_.machine.node_memory_mb > 0 ? "--node-memory" : "machine.memory"));
  }
  if (binds_memory() && !cgroups_->controllers().cpuset &&
      ::syscall(SYS_get_mempolicy, nullptr, nullptr, 0L, nullptr, 0L) != 0) {
    lines.emplace_back(
        "Memory is not bound to NUMA nodes, because memory policies are refused here; in a "
        "container, add the SYS_NICE capability.");
  }
  if (level() == IsolationLevel::kProcess && ::access("/proc/thread-self/children", R_OK) != 0) {
    lines.emplace_back(
        "Processes that a task leaves behind are not found; use a kernel with "
        "CONFIG_PROC_CHILDREN.");
  }
  return lines;
}

}  // namespace bobbin
