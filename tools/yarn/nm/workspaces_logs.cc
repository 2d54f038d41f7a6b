#include "tools/yarn/nm/workspaces_logs.h"

#include <fmt/core.h>
#include <sys/stat.h>

#include <algorithm>
#include <cstdio>

#include "isolation/launch/folders.h"
#include "tools/yarn/nm/tfile_logs.h"

namespace bobbin::yarn {
namespace {

struct Places {
  Places(const std::string& aggregated, const LogBundle& logs) {
    const std::string& id = logs.application;
    const std::string last4 = id.substr(id.size() - std::min<std::size_t>(id.size(), 4));
    bucket = fmt::format("{}/{}/bucket-logs-tfile/{}", aggregated, logs.user, last4);
    folder = fmt::format("{}/{}", bucket, id);
    links = fmt::format("{}/{}/logs", aggregated, logs.user);
    link = fmt::format("{}/{}", links, id);
    target = fmt::format("../bucket-logs-tfile/{}/{}", last4, id);
    // Clients take every file in the application's folder for a node's.
    temporary = fmt::format("{}/.{}.tmp", bucket, id);
  }

  std::string bucket, folder, links, link, target, temporary;
};

Status aggregate_node(const std::string& source, const std::string& user, const Places& places,
                      const Address& node, const std::optional<Account>& account) {
  const auto make = account ? make_hallway : make_folders;
  BOBBIN_TRY(make(places.folder));
  BOBBIN_TRY(write_logs(source, user, places.temporary));
  // Clients list the folder.
  if (account && (::chown(places.temporary.c_str(), account->uid, account->gid) != 0 ||
                  ::chmod(places.folder.c_str(), 0755) != 0)) {
    return os_error("give its user", places.temporary);
  }
  const std::string path = fmt::format("{}/{}_{}", places.folder, node.host, node.port);
  if (::rename(places.temporary.c_str(), path.c_str()) != 0) return os_error("replace", path);
  BOBBIN_TRY(make(places.links));
  if (::symlink(places.target.c_str(), places.link.c_str()) != 0 && errno != EEXIST) {
    return os_error("make the link", places.link);
  }
  return {};
}

}  // namespace

std::string application_log_dir(const std::string& root, const std::string& node,
                                const std::string& application) {
  return fmt::format("{}/logs/{}/{}", root, node, application);
}

Status aggregate_logs(const std::string& root, const std::string& aggregated, const LogBundle& logs,
                      const std::optional<Account>& account) {
  const Places places(aggregated, logs);
  Status result;
  for (const NodeAddress& node : logs.nodes) {
    const std::string source = application_log_dir(root, node.name, logs.application);
    if (::access(source.c_str(), F_OK) != 0 && errno == ENOENT) continue;  // none was launched
    const Status written = aggregate_node(source, logs.user, places, node.rpc, account);
    if (written) continue;
    ::unlink(places.temporary.c_str());
    result = Error{fmt::format("aggregate the logs of {} on {}: {}", logs.application, node.name,
                               written.error().what),
                   "they are still in " + source, written.error().code};
  }
  return result;
}

void remove_aggregated_logs(const std::string& aggregated, const LogBundle& logs) {
  const Places places(aggregated, logs);
  ::unlink(places.link.c_str());
  remove_tree(places.folder);
  ::rmdir(places.bucket.c_str());  // unless another application shares it
}

}  // namespace bobbin::yarn
