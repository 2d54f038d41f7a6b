// The options that shape a server, for bobbind and for every command that may start one.
#pragma once

#include <span>
#include <string>

#include "core/base/result.h"
#include "core/config/settings.h"
#include "core/protocol/control.h"

namespace CLI {
class App;
}

namespace bobbin::cli {

// Adds --conf and the options that shape the nodes. `flags` must outlive the parse. The
// values are checked later, by am::Connection::open and by load_settings.
void add_server_flags(CLI::App& app, control::ServerFlags& flags);

struct ServerArguments {
  control::ServerFlags flags;
  YarnSettings yarn;
  bool shared = false;
  // The rest are what a client says to a server that it starts.
  bool on_demand = false;
  bool service = false;        // systemd is the parent
  std::string home;            // Home::base
  std::string private_key;     // Home::key
  bool leave_nothing = false;  // of a throwaway cluster's folder
  // From a server to its successor.
  std::vector<int> inherited;  // the home's lock and socket
  bool orphaned = false;       // it has no standby yet
};

// bobbind's command line. Exits the process after answering --help or --version.
Result<ServerArguments> parse_server_arguments(int argc, char** argv);

inline constexpr std::string_view kYarnSummary =
    "Run a command, such as spark-submit, with a throwaway YARN cluster";

struct YarnArguments {
  control::ServerFlags flags;
  PropertyList overrides;
  bool no_wait = false;
  bool keep = false;
  std::vector<std::string> command;
};

// The words after `yarn`. Exits the process after answering --help.
Result<YarnArguments> parse_yarn_arguments(std::span<const std::string> words);

inline constexpr std::string_view kQueuesSummary =
    "Show the queues, with their guarantees, limits and use";

struct QueuesArguments {
  control::ServerFlags flags;
  bool json = false;
  std::optional<std::string> cluster;  // as typed
};

// The words after `queues`, which both programs read. Exits the process after answering --help.
Result<QueuesArguments> parse_queues_arguments(std::span<const std::string> words);

}  // namespace bobbin::cli
