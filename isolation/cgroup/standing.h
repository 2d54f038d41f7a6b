// libcgroup, which sets and deletes the groups that last as long as the server. It is many times
// slower than plain writes, so tasks' groups do without it. Its create fails in a nested delegated
// subtree, so the caller makes the folder.
#pragma once

#include <string>
#include <vector>

#include "core/base/result.h"

namespace bobbin {

class StandingGroups {
 public:
  struct Setting {
    std::string file;  // "memory.max"
    std::string value;
  };

  // Only once the memory controller is known to be on v2 at `mount`: on a hybrid host libcgroup
  // would turn to v1.
  static Result<StandingGroups> open(const std::string& mount);

  // Paths are absolute. Each setting's controller must be on in the group.
  Status set(const std::string& group, const std::vector<Setting>& settings) const;
  // Deletes an empty group that has the memory controller.
  Status remove(const std::string& group) const;

 private:
  explicit StandingGroups(std::string mount) : mount_(std::move(mount)) {}

  std::string mount_;
};

}  // namespace bobbin
