// Making and removing folders, including those that a task has had its way with.
#pragma once

#include <fcntl.h>

#include <string>

#include "core/base/result.h"

namespace bobbin {

// As mkdir -p, for the user alone.
Status make_folders(const std::string& path);

// As rm -rf, but it also opens up folders that were made read-only, and stays out of mounts.
// Returns whether `path` is gone.
bool remove_tree(const std::string& path);

}  // namespace bobbin
