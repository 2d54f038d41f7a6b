// One server's cgroups, and with them its isolation level:
//
//   bobbin-TAG-PID/     all tasks, under the overall cap
//     node0/            a virtual node's CPUs
//       PID-3.0         launcher 3's slot 0; launchers make these
//     PID-3.1           a slot whose task spans nodes
#pragma once

#include <memory>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "core/protocol/node.h"
#include "isolation/cgroup/files.h"
#include "isolation/cgroup/membership.h"
#include "isolation/cgroup/standing.h"

namespace bobbin {

class CgroupTree {
 public:
  struct Options {
    std::optional<IsolationLevel> level;  // to get or fail; unset is the strongest there is
    std::string tag;                      // the same for every server of one home
    std::int64_t memory_mb = 0;           // the overall cap
    bool inherits = false;  // tasks may run in a dead server's groups, which then become ours
    pid_t standby = 0;      // a process that may be moved with ours
  };

  // Also removes the groups that dead servers left.
  static Result<std::unique_ptr<CgroupTree>> create(const Options& options,
                                                    const Membership& membership);
  // Removes the groups, which should be empty by now.
  ~CgroupTree();
  // Until this call, it would leave inherited groups as they are.
  void take_charge() { inherited_ = false; }

  [[nodiscard]] IsolationLevel level() const { return level_; }
  [[nodiscard]] Controllers controllers() const { return controllers_; }
  [[nodiscard]] std::vector<std::string> advice() const;
  // Fails unless tasks' groups can have io.max.
  [[nodiscard]] Status check_io() const;
  // Empty at the process level, as is every node's group.
  [[nodiscard]] const std::string& root() const { return root_; }
  // Makes the group on first use. With no `cpus`, it has all of its parent's.
  Result<std::string> node_group(const std::string& name, const std::vector<std::uint32_t>& cpus);

 private:
  CgroupTree() = default;
  Status build_limited(const Options& options, const OwnGroup& own);
  Status build_root(const Options& options, const std::string& site);
  void dismantle();

  IsolationLevel level_ = IsolationLevel::kProcess;
  Error obstacle_;  // to a stronger level
  Controllers controllers_;
  bool has_io_ = false;
  std::optional<StandingGroups> standing_;
  std::string mount_;
  std::string site_;  // if claimed
  std::string root_;
  bool inherited_ = false;
  Fd root_lock_;  // tells other servers that this one lives
  std::set<std::string> nodes_;
};

}  // namespace bobbin
