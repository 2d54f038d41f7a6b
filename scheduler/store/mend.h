// Makes rescued rows a store again: no job refers to what is lost, and none waits for it.
#pragma once

#include "scheduler/store/rescue.h"

namespace bobbin::store {

// Returns what was lost, in sentences for the user.
Result<std::string> mend(Database& database, const Rescued& rescued, bool log_had_hole);

}  // namespace bobbin::store
