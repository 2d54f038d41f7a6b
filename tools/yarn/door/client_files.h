// The HADOOP_CONF_DIR that leads clients to this cluster: the user's own site files and -D, over
// defaults for one machine and under the addresses. Their other files are linked.
#pragma once

#include <string>

#include "tools/yarn/rm/site.h"

namespace bobbin::yarn {

struct ClientFiles {
  std::string folder;
  std::string own_folder;  // the user's; it may not exist, or be `folder` itself
  Address client;
  Address scheduler;
  Address admin;
  Address web;
  std::string aggregated_logs;
  // The cluster has yarn.io/gpu, of which a client warns at each reply unless its files name it.
  bool gpus = false;

  // `root` is the cluster's folder.
  Status write(const Site& site, const std::string& root) const;
};

}  // namespace bobbin::yarn
