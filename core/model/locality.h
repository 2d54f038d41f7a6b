// How near a container lies to where its AM wished it.
#pragma once

#include <cstdint>

namespace bobbin {

// YARN's node-local, rack-local and off-switch.
enum class Locality : std::uint8_t { kNode, kRack, kAnywhere };

}  // namespace bobbin
