// Why a container ended, and why an ask waits.
#pragma once

#include <cstdint>
#include <string_view>

namespace bobbin {

// These numbers are stored.
enum class EndReason : std::uint8_t {
  kExited,        // by itself, with an exit code
  kSignaled,      // by a signal that bobbin did not send
  kOutOfMemory,   // any of its processes, whatever the first one's exit code
  kTimeLimit,     //
  kLaunchFailed,  // its program never ran; the exit code is the shell's 126 or 127
  kLogFailed,     // its output could not be kept
  kStopped,       // by its AM, or with its application
  kLost,          // with its node or launcher: not the task's fault
  kPreempted,     // not the task's fault either
  kReleased,      // given back by its AM
  kExpired,       // never started: its AM took too long, or is stalled
  kParentFailed,  // never run, since the task that it follows did not succeed
};

enum class WaitReason : std::uint8_t {
  kNone,            // nothing is asked for
  kNoRoom,          // others hold what it needs
  kReserving,       // room is being set aside for it as it frees up
  kReservedAway,    // there is room, but it is set aside for a larger ask
  kInLine,          // there is room, and the scheduler has not reached it yet
  kOwnLimit,        // its application runs as many containers as it allowed itself
  kPolicyLimit,     // the policy's admission test refuses it
  kBlacklist,       // the room is on nodes that it refuses
  kTooLarge,        // for the nodes now in service
  kStalled,         // its AM is not reading its channel
  kLocality,        // the room is not on the nodes or under the label that it asks for
  kNamedInUse,      // others hold the GPUs or other named resources that it needs
  kGangNoRoom,      // others hold part of what its gang needs
  kGangScattered,   // there is room for its gang, but not on one node or in one rack
  kGangIncomplete,  // fewer containers are asked for than make a gang
};

std::string_view name(EndReason reason);
// Completes "The job waits: ...".
std::string_view explain(WaitReason reason);

}  // namespace bobbin
