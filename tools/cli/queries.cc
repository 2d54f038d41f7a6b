#include "tools/cli/queries.h"

#include <dirent.h>
#include <fmt/core.h>
#include <sys/stat.h>

#include <algorithm>

#include "tools/cli/print.h"
#include "tools/cli/queue/desk.h"
#include "tools/cli/views.h"

namespace bobbin::cli {
namespace {

using am::Connection;
Result<std::string> stop(const Query& query) {
  auto connection = Connection::open({.start_server = false});
  if (!connection && connection.error().code != ENOENT) return connection.error();
  const pid_t pid = connection ? connection->server().pid : 0;
  if (connection) {
    BOBBIN_TRY(connection->call<control::Done>(control::Shutdown{query.force}));
    BOBBIN_TRY(am::wait_for_exit(pid));
  }
  if (query.json) return stopped_json(pid);
  remark(pid != 0 ? fmt::format("stopped the server (pid {})", pid) : "no server is running");
  return std::string();
}

Result<std::string> nodes(const Query& query) {
  Connection connection = BOBBIN_TRY(Connection::open({.flags = query.flags}));
  const auto all = BOBBIN_TRY(connection.call<control::Nodes>(control::ListNodes{}));
  const auto& names = connection.server().resource_names;
  return query.json ? nodes_json(all.nodes, names) : nodes_text(all.nodes, names);
}

// A warning for each file of the server's configuration that is newer than its reading of it.
std::vector<std::string> unread_changes(const control::ServerInfo& server) {
  std::vector<std::string> warnings;
  DIR* folder = ::opendir(server.flags.conf.c_str());
  if (folder == nullptr) return warnings;
  while (const dirent* entry = ::readdir(folder)) {
    const std::string_view name = entry->d_name;
    struct stat file{};
    if (name != "bobbin.toml" && !name.ends_with(".xml")) continue;
    if (::fstatat(::dirfd(folder), entry->d_name, &file, 0) != 0) continue;
    const Duration changed =
        std::chrono::seconds(file.st_ctim.tv_sec) + std::chrono::nanoseconds(file.st_ctim.tv_nsec);
    if (changed <= server.configured_at) continue;
    warnings.push_back(
        fmt::format("{}/{} has changed since the server read it; run 'bobbin admin reload'",
                    server.flags.conf, name));
  }
  ::closedir(folder);
  std::ranges::sort(warnings);
  return warnings;
}

Result<std::string> doctor(const Query& query) {
  const Connection connection =
      BOBBIN_TRY(Connection::open({.flags = query.flags, .show_warnings = false}));
  Checkup checkup{.server = connection.server(), .confinement = connection.confinement()};
  checkup.config_file = checkup.server.flags.conf + "/bobbin.toml";
  checkup.config_exists = ::access(checkup.config_file.c_str(), F_OK) == 0;
  for (std::string& warning : unread_changes(checkup.server)) {
    checkup.server.warnings.push_back(std::move(warning));
  }
  return query.json ? doctor_json(checkup) : doctor_text(checkup);
}

Result<std::string> queues(Connection& connection, bool json) {
  const auto all = BOBBIN_TRY(connection.call<control::Queues>(control::ListQueues{}));
  const std::vector<std::string> unread = unread_changes(connection.server());
  warn(unread);
  if (!unread.empty()) {
    remark(fmt::format("to check the files first, run 'bobbin queues --conf {} --cluster 64G,16'",
                       connection.server().flags.conf));
  }
  return json ? queues_json(all) : queues_text(all, /*with_use=*/true);
}

Result<std::string> why(const Query& query) {
  const AppId id = BOBBIN_TRY(parse_job_id(query.ids.front()));
  const auto report = BOBBIN_TRY(Desk().ask<control::JobReport>(id, control::Why{id}));
  return query.json ? why_json(report) : printable(why_sentence(report)) + "\n";
}

}  // namespace

int stop_server(const Query& query) { return finish(stop(query)); }
int show_nodes(const Query& query) { return finish(nodes(query)); }
int show_doctor(const Query& query) { return finish(doctor(query)); }
int show_why(const Query& query) { return finish(why(query)); }
int show_queues(Connection& connection, bool json) { return finish(queues(connection, json)); }

}  // namespace bobbin::cli
