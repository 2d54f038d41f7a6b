// The time of day, for records that outlast a boot. Nothing waits by it: see clock.h.
#pragma once

#include "core/base/clock.h"

namespace bobbin {

// Since the Unix epoch. Zero stands for "not yet".
using Stamp = Duration;

inline Stamp stamp() { return std::chrono::system_clock::now().time_since_epoch(); }

}  // namespace bobbin
