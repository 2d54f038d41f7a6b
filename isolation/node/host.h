// What a server takes from the machine that it runs on: its carved topology, its cgroups and its
// folders. Holds them until it is destroyed.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "isolation/cgroup/tree.h"
#include "isolation/launch/messages.h"
#include "isolation/node/node_managers.h"
#include "isolation/topology/carve.h"

namespace bobbin {

class Host {
 public:
  // What an earlier server of the same home left stays, and is borrowed() until take_charge(): a
  // server that fails to start must leave it to the next.
  static Result<std::unique_ptr<Host>> claim(const NodeManagers::Options& options);
  ~Host();

  [[nodiscard]] const NodeManagers::Options& options() const { return options_; }
  [[nodiscard]] const std::vector<VirtualNode>& nodes() const { return nodes_; }
  [[nodiscard]] IsolationLevel level() const { return cgroups_->level(); }
  [[nodiscard]] std::int64_t memory_cap_mb() const { return memory_cap_mb_; }
  [[nodiscard]] std::vector<std::string> advice() const;
  [[nodiscard]] Status check_io() const { return cgroups_->check_io(); }
  [[nodiscard]] bool real() const { return real_; }
  // Of a task that has a limit, and no policy of its own.
  [[nodiscard]] bool binds_memory() const { return real_ && several_numa_; }
  [[nodiscard]] std::size_t gpu_kind() const { return gpu_kind_; }  // zero if there is no GPU

  [[nodiscard]] bool borrowed() const { return borrowed_; }
  void take_charge();
  [[nodiscard]] std::vector<std::string> launcher_folders() const;

  // Replaces CPUs that a described topology only imagines with all that there are.
  void make_real(std::vector<std::uint32_t>& cpus) const;
  // For a new launcher on one of `node`'s cores.
  Result<launcher::Setup> launcher_setup(NodeId node, const Core& core);

 private:
  explicit Host(NodeManagers::Options options) : options_(std::move(options)) {}
  Status claim_folders(const std::string& tag);
  [[nodiscard]] bool exist(const std::vector<std::uint32_t>& cpus) const;

  NodeManagers::Options options_;
  Allowance allowance_;
  bool borrowed_ = false;
  bool real_ = true;
  bool several_numa_ = false;
  std::size_t gpu_kind_ = 0;
  std::vector<VirtualNode> nodes_;
  std::int64_t memory_cap_mb_ = 0;
  std::unique_ptr<CgroupTree> cgroups_;
  std::string log_root_;
  std::string scratch_root_;
  std::uint64_t launchers_made_ = 0;
};

}  // namespace bobbin
