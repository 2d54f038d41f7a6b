// Runs a job that has items: prints each task's output as it ends, shows progress, and sums up.
#pragma once

#include "am/client/connection.h"
#include "tools/cli/run/options.h"
#include "tools/cli/run/work.h"

namespace bobbin::cli {

// Returns the exit status.
Result<int> run_sweep(am::Connection connection, const RunOptions& options, Work& work);

}  // namespace bobbin::cli
