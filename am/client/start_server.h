// Starting bobbind on demand.
#pragma once

#include <string>

#include "core/config/home.h"
#include "core/protocol/control.h"

namespace bobbin::am {

inline constexpr const char* kKeepProgramsTogether =
    "keep bobbin, bobbind and their helpers in one folder, on PATH";

// The bobbind beside the running program, or else its bare name, for a search of PATH.
std::string server_program();

// Reads what a starting server writes to `report`. A failure is the server's own, in its words.
Status await_ready(const Fd& report);

// Returns once a server listens in `home`, this one or another that got there first, or once it has
// been killed. `flags` are normalized. A failure is the server's own, in its words.
Status start_server(const Home& home, const control::ServerFlags& flags);

}  // namespace bobbin::am
