// Reads as much of bash's grammar as tells how each placeholder in a script is quoted.
#pragma once

#include <vector>

#include "am/batch/placeholders.h"
#include "am/batch/shell.h"

namespace bobbin::batch {

// Returns the place of each hole. Also makes a $ or backslash just before a hole harmless, since it
// would act on whatever fills it.
std::vector<ShellScript::Place> scan_script(Word& script);

}  // namespace bobbin::batch
