// The store's tables, and opening a file of any release. docs/store.md describes the format.
#pragma once

#include "scheduler/store/database.h"

namespace bobbin::store {

inline constexpr int kSchemaVersion = 1;

// Makes the tables in a new file. Refuses a later release's file, and leaves it as it is. A damaged
// one gives the code kDamaged.
Result<Database> open_with_schema(const std::string& path);

}  // namespace bobbin::store
