// Copies the rows that can still be read from a damaged file into an empty store. It learns the
// tables from that store, and knows nothing of what they mean.
#pragma once

#include <map>
#include <set>

#include "scheduler/store/database.h"
#include "scheduler/store/pages.h"

namespace bobbin::store {

struct Rescued {
  // The tables that have lost rows, or may have.
  std::set<std::string> harmed;
  // By table: the rowids that its indexes name, which tell of rows that are lost.
  std::map<std::string, std::set<std::int64_t>> indexed;
};

// Rows that `into` already has stay as they are. Call it inside a transaction.
Result<Rescued> rescue_rows(const Pages& pages, Database& into);

}  // namespace bobbin::store
