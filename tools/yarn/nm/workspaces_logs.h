// Where aggregated logs lie, below the folder that clients know as
// yarn.nodemanager.remote-app-log-dir. On any one thread at a time.
//
//   USER/bucket-logs-tfile/LAST4/APPLICATION/HOST_PORT   LAST4 is the end of the application's id
//   USER/logs/APPLICATION                                a link to that folder, for older clients
#pragma once

#include <string>

#include "tools/yarn/nm/workspaces.h"

namespace bobbin::yarn {

// `root` is that of Workspaces. A node that fails does not stop the others. With an account, the
// files are that user's, and the folders stay root's.
Status aggregate_logs(const std::string& root, const std::string& aggregated, const LogBundle& logs,
                      const std::optional<Account>& account = {});
void remove_aggregated_logs(const std::string& aggregated, const LogBundle& logs);

// The folder that holds log_dir() of each of the application's containers on the node.
std::string application_log_dir(const std::string& root, const std::string& node,
                                const std::string& application);

}  // namespace bobbin::yarn
