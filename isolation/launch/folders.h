// Making and removing folders, including those that a task has had its way with.
#pragma once

#include <fcntl.h>

#include <string>

#include "core/base/clock.h"
#include "core/base/result.h"

namespace bobbin {

// As mkdir -p, for the user alone.
Status make_folders(const std::string& path);

enum class Removal : std::uint8_t { kDone, kStuck, kOutOfTime };

// How long an event loop spends on one call, so that a huge tree delays nothing else.
inline constexpr Duration kRemovalSlice = std::chrono::milliseconds(10);

// As rm -rf, but it also opens up folders that were made read-only, and stays out of mounts. After
// kOutOfTime, call it again: it has removed something.
Removal remove_tree(const std::string& path, Instant deadline = kNever);

}  // namespace bobbin
