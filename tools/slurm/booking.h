// Turns a Slurm request into a bobbin job, whose tasks start with this program.
#pragma once

#include "tools/cli/run/options.h"
#include "tools/slurm/request.h"

namespace bobbin::slurm {

// Asks the server about sizes, partitions and dependencies, and prints the request's cautions.
// `command` becomes the last words of the job's.
Result<cli::RunOptions> book(Program program, const JobRequest& request, Words command);

// This process's variables, as far as --export passes them on.
std::vector<std::string> exported_environment(const JobRequest& request);

}  // namespace bobbin::slurm
