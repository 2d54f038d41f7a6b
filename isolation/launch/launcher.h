// The parent of one core's tasks. It decides nothing: it starts, stops and measures what the server
// tells it to. One thread, no signal handlers, and no timer while it has no task.
#pragma once

#include "core/base/fd.h"

namespace bobbin::launcher {

// Serves the server at the other end of `socket` until that closes, then kills every task and
// removes its own cgroups and folders.
Status serve(Fd socket, Fd listener);

}  // namespace bobbin::launcher
