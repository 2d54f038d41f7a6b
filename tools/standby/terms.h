// What a server and its standby agree on. A running standby starts the servers of later releases,
// so none of this may change.
#pragma once

#include <csignal>

namespace bobbin::standby {

// A server's exit status when it wants a successor.
inline constexpr int kRestartStatus = 75;
// Asks a server to make way for one. Its standby passes this on, as it does those that stop it.
inline constexpr int kRestartSignal = SIGUSR1;
// A server gets this when its standby has died.
inline constexpr int kOrphanedSignal = SIGUSR2;

}  // namespace bobbin::standby
