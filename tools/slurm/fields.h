// What can be said of a row, by squeue's letters and by sacct's names.
#pragma once

#include "tools/slurm/rows.h"

namespace bobbin::slurm {

struct Field {
  char letter = 0;         // for squeue, or 0
  std::string_view title;  // in squeue's header
  std::string_view name;   // for sacct, or empty
  int width = 10;          // in sacct's table; below zero is to the left
  std::string (*text)(const Row&) = nullptr;
};

Result<const Field*> field_by_letter(char letter);
// As in squeue's --Format.
Result<const Field*> field_by_long_name(std::string_view name);
// In any letter case, and perhaps shortened.
Result<const Field*> field_by_name(std::string_view name);

}  // namespace bobbin::slurm
