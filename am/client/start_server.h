// Starting bobbind on demand, for connection.cc.
#pragma once

#include "core/config/home.h"
#include "core/protocol/control.h"

namespace bobbin::am {

// Returns once a server listens in `home`: this one, or another that got there first. `flags` are
// normalized. A failure is the server's own, in its words.
Status start_server(const Home& home, const control::ServerFlags& flags);

}  // namespace bobbin::am
