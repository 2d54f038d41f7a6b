// The server's answers as text for people (text_views.cc) and as JSON (json_views.cc). No I/O.
// docs/server.md lists the JSON fields.
#pragma once

#include <sys/types.h>

#include <span>
#include <string>

#include "core/config/confinement.h"
#include "core/protocol/control.h"

namespace bobbin::cli {

// What `bobbin doctor` has found.
struct Checkup {
  control::ServerInfo server;
  Confinement confinement = Confinement::kNone;
  std::string config_file;
  bool config_exists = false;
};

// Every job that has not ended, and unless `all` only the latest of those that have.
std::string jobs_text(std::span<const control::JobInfo> jobs, bool all);
std::string job_text(const control::JobInfo& job);
std::string cancelled_text(std::span<const control::JobInfo> jobs);
// `names` are those of the named resources.
std::string nodes_text(std::span<const control::NodeStatus> nodes,
                       std::span<const std::string> names);
std::string doctor_text(const Checkup& checkup);

std::string jobs_json(std::span<const control::JobInfo> jobs);
std::string job_json(const control::JobInfo& job);
std::string nodes_json(std::span<const control::NodeStatus> nodes,
                       std::span<const std::string> names);
std::string doctor_json(const Checkup& checkup);
std::string stopped_json(pid_t server);  // 0 if none was running

}  // namespace bobbin::cli
