// Each benchmark measures bobbin beside its peers in one run and prints a table. Their methods are
// in docs/performance.md.
#pragma once

#include "core/base/result.h"

namespace bobbin::bench {

Status launch_rate();
Status other_runners();
Status ask_to_grant();
Status start_up();
Status million_tasks();
Status idle_server();

}  // namespace bobbin::bench
