// What the user sees of a run on Slurm, which is what run_sweep() shows of one here: each task's
// output as it ends, the progress and the summary. It also keeps the ledger, and hears Ctrl-C.
#pragma once

#include "am/batch/plan.h"
#include "tools/cli/cluster/follower.h"
#include "tools/cli/run/options.h"
#include "tools/cli/run/signals.h"

namespace bobbin::cli::cluster {

// Removes the spool, and returns the exit status.
int watch_array(const RunOptions& options, const batch::Plan& plan, const Spool& spool,
                Follower& follower, Signals& signals);

}  // namespace bobbin::cli::cluster
