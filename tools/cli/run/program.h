// Looks for a command's program as its tasks will, so that a mistake is reported once and at once.
#pragma once

#include <string>

#include "core/base/result.h"
#include "tools/cli/run/options.h"

namespace bobbin::cli {

Status check_program(const std::string& program, const RunOptions& options);

// For the first task's program, when each task has its own. One that is missing fails alone, so
// this refuses only a shell command that was given without --shell.
Status check_varying_program(const std::string& program, const RunOptions& options);

// Refuses what <(...) leaves in a command or its items: tasks do not inherit that descriptor.
Status check_descriptors(const RunOptions& options);

}  // namespace bobbin::cli
