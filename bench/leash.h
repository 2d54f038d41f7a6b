// Ends a server that has detached itself, however the benchmark ends.
#pragma once

#include <sys/types.h>

#include "core/base/fd.h"

namespace bobbin::bench {

// The process gets SIGTERM when the descriptor is closed, or its owner dies.
Result<Fd> leash(pid_t pid);

}  // namespace bobbin::bench
