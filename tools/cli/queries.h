// The commands that ask the server one thing and print its answer. Each returns the exit status.
#pragma once

#include <string>
#include <vector>

#include "core/protocol/control.h"

namespace bobbin::cli {

struct Query {
  bool json = false;
  bool all = false;
  bool force = false;
  std::vector<std::string> ids;  // as typed
  control::ServerFlags flags;
};

// These start no server: where none runs, there is no job.
int show_status(const Query& query);
int cancel_jobs(const Query& query);
int stop_server(const Query& query);

// These start one, since only a server can tell.
int show_nodes(const Query& query);
int show_doctor(const Query& query);

}  // namespace bobbin::cli
