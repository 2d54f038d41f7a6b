// Forgetting old jobs.
#pragma once

#include "core/base/wall_clock.h"
#include "scheduler/store/database.h"

namespace bobbin::store {

// Forgets some of the jobs that ended before `cutoff`, and returns them: call it until there are
// none. A job stays for as long as one that depends on it does. What --resume knew by then goes
// too.
Result<std::vector<AppId>> expire(Database& database, Stamp cutoff);

}  // namespace bobbin::store
