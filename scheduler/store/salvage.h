// Opens a store that may be damaged. What can be read of a damaged one goes into a new file, and
// the old one is kept as PATH.damaged-N. For the start of a server, before the store's thread.
#pragma once

#include <string>
#include <vector>

#include "scheduler/store/database.h"

namespace bobbin::store {

// A file up to this size is checked at every start, in a few milliseconds.
inline constexpr std::size_t kAlwaysCheckedBytes = 1 << 20;

// As open_with_schema(). A larger file is checked if it is marked, by a file PATH.damaged.
// `warnings` gains what was lost, and PATH.lost keeps that. If it is interrupted, the next call
// starts again or goes on.
Result<Database> open_or_salvage(const std::string& path, std::vector<std::string>& warnings);

// Has the next open_or_salvage() check the file, whatever its size.
Status mark_damaged(const std::string& path);
bool is_marked(const std::string& path);

}  // namespace bobbin::store
