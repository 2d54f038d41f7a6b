// The options that shape a server, for bobbind and for every command that may start one.
#pragma once

#include "core/protocol/control.h"

namespace CLI {
class App;
}

namespace bobbin::cli {

// Adds --conf, --carve, --nodes, --topology and --isolation. `flags` must outlive the parse. The
// values are checked later, by am::Connection::open and by load_settings.
void add_server_flags(CLI::App& app, control::ServerFlags& flags);

}  // namespace bobbin::cli
