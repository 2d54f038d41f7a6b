// What threads and processes that poll each other's memory have in common.
#pragma once

#include <cstddef>

namespace bobbin {

// Two lines, because processors prefetch them in pairs.
inline constexpr std::size_t kFalseSharingBytes = 128;

// Tells the core that this is a spin loop, for its sibling thread's sake.
inline void relax() {
#if defined(__x86_64__)
  __builtin_ia32_pause();
#elif defined(__aarch64__)
  asm volatile("yield");
#endif
}

}  // namespace bobbin
