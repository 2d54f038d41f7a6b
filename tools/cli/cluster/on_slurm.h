// `bobbin run --on slurm`: the same sweep as a Slurm job array, whose elements each run their share
// of the tasks under a private server. docs/on-slurm.md has the whole arrangement.
#pragma once

#include <span>
#include <string>

#include "tools/cli/run/options.h"
#include "tools/cli/run/work.h"

namespace bobbin::cli {

// Refuses the options that have no meaning there. Opens no file and starts nothing.
Status check_for_slurm(const RunOptions& options);

// For work that has an item and no machine yet. Honours --dry-run. Returns the exit status.
Result<int> run_on_slurm(const RunOptions& options, Work& work);

// `bobbin element FOLDER`: what Slurm runs for each element.
int element_command(std::span<const std::string> arguments);

}  // namespace bobbin::cli
