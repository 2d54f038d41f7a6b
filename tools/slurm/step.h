// A step: the processes of one srun, within the cores of a job that already runs.
#pragma once

#include "tools/slurm/ledger.h"
#include "tools/slurm/request.h"

namespace bobbin::slurm {

// Both return the highest exit code of its tasks. The first waits for its share of the job's cores.
Result<int> run_step_in(Ledger& ledger, const Invocation& step);
// For a step that is its job's first process, and so the whole job.
Result<int> run_only_step(const Invocation& step, std::uint32_t tasks);

}  // namespace bobbin::slurm
