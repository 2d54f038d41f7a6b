// Finds the cgroup below which a server may make its own, with controllers for it where the host
// allows. The kernel hands controllers down only from a group that holds no process, and ours holds
// at least us. docs/isolation.md lists the ways round that.
#pragma once

#include <string>

#include "isolation/cgroup/files.h"
#include "isolation/cgroup/membership.h"

namespace bobbin {

// Returns a group whose children have at least the memory controller, and are under every limit
// that `own` is under, but for its pids.max. May move the processes of `own` into a leaf below it.
Result<std::string> claim_site(const OwnGroup& own, pid_t standby);

// Undoes such a move, unless another group still needs the controllers.
void release_site(const std::string& site);

// Hands down each controller that `group` has and tasks can use. Returns those that are on.
Controllers enable_controllers(const std::string& group);

}  // namespace bobbin
