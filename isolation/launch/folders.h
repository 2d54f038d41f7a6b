// Making and removing folders, including those that a task has had its way with.
#pragma once

#include <fcntl.h>

#include <string>

#include "core/base/clock.h"
#include "core/base/result.h"

namespace bobbin {

struct Account;

// As mkdir -p, for the user alone.
Status make_folders(const std::string& path);

// A shared server's folders are hallways: root's, and open to others only for passing through. So
// no user can change a name in one, and root may use its paths as they stand.
inline constexpr mode_t kHallwayMode = 0711;
// Makes the missing folders above it hallways too.
Status make_hallway(const std::string& path);
// Makes a folder that is the account's alone, in a hallway. Root enters it only while Acting.
Status lend_folder(const std::string& path, const Account& account);
// Fails unless every user can reach `path`, which has no links in it, and only root can change
// where it leads.
Status check_way_to(const std::string& path);

enum class Removal : std::uint8_t { kDone, kStuck, kOutOfTime };

// How long an event loop spends on one call, so that a huge tree delays nothing else.
inline constexpr Duration kRemovalSlice = std::chrono::milliseconds(10);

// As rm -rf, but it also opens up folders that were made read-only, and stays out of mounts. After
// kOutOfTime, call it again: it has removed something. A lent folder is emptied with its owner's
// rights.
Removal remove_tree(const std::string& path, Instant deadline = kNever);

}  // namespace bobbin
