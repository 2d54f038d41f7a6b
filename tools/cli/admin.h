// `bobbin admin`: changes to a server while its jobs run. Each returns the exit status.
#pragma once

#include "tools/cli/queries.h"

namespace bobbin::cli {

int restart_server(const Query& query);
int reload_queues(const Query& query);
int move_job(const Query& query);
int set_priority(const Query& query);
int cause_mishap(const Query& query);

// These start a server, since only a server knows its nodes.
int drain_nodes(const Query& query);
int restore_nodes(const Query& query);

}  // namespace bobbin::cli
