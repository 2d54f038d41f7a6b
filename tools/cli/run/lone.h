// Runs a command that has no items, so that it behaves like the bare command: it has our standard
// descriptors or our terminal, gets our signals, and its exit status is ours.
#pragma once

#include "am/batch/plan.h"
#include "am/client/connection.h"
#include "tools/cli/run/options.h"

namespace bobbin::cli {

// Returns the exit status.
Result<int> run_lone(am::Connection connection, const RunOptions& options, batch::Plan& plan);

}  // namespace bobbin::cli
