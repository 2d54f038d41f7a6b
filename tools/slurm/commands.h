// Slurm's commands, on bobbin's queue. docs/workflows.md says what they honour. Each takes the
// words after its name, and returns its exit status.
#pragma once

#include "tools/slurm/words.h"

namespace bobbin::slurm {

Result<int> sbatch(Words words);
Result<int> srun(Words words);
Result<int> squeue(Words words);    // listings.cc
Result<int> sacct(Words words);     // listings.cc
Result<int> scancel(Words words);   // steering.cc
Result<int> scontrol(Words words);  // steering.cc

// A task's first process. Its words are options of sbatch or srun, "--" and a command. They are
// stored with the job, so later releases must take them too.
inline constexpr std::string_view kScriptHost = "host-script";
inline constexpr std::string_view kStepHost = "host-step";
Result<int> host_script(Words words);  // host.cc
Result<int> host_step(Words words);    // host.cc

}  // namespace bobbin::slurm
