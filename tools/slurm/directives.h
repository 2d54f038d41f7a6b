// The #SBATCH lines at the head of a batch script.
#pragma once

#include "tools/slurm/words.h"

namespace bobbin::slurm {

struct Directives {
  std::vector<Option> options;
  std::vector<std::string> cautions;
};

// Refuses text that could not run as a script. `name` is for messages.
Result<Directives> read_directives(std::string_view script, std::string_view name);

}  // namespace bobbin::slurm
