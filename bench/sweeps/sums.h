// The sizes of the sweeps' tasks, and the sums that they must arrive at. All arithmetic is modulo
// 2^64, so the sums are exact and have closed forms.
#pragma once

#include <cstddef>
#include <cstdint>

namespace bobbin::bench {

// Three arrays of 64 MB, far beyond any core's part of a cache.
inline constexpr std::size_t kTriadLength = std::size_t{8} << 20;

// Pass p adds (i + seed) + p * seed to element i.
constexpr std::uint64_t triad_sum(std::uint64_t passes, std::uint64_t seed) {
  constexpr std::uint64_t kCount = kTriadLength;
  return passes * (kCount * (kCount - 1) / 2 + kCount * seed) +
         kCount * seed * (passes * (passes - 1) / 2);
}

inline constexpr std::size_t kGridSide = 1024;

// Cell i starts as i + seed. A step makes each the sum of itself and its four neighbours on a
// torus, so the total grows fivefold, unless a thread has run ahead of the others.
constexpr std::uint64_t stencil_sum(std::uint64_t steps, std::uint64_t seed) {
  constexpr std::uint64_t kCount = kGridSide * kGridSide;
  std::uint64_t sum = kCount * (kCount - 1) / 2 + kCount * seed;
  for (std::uint64_t step = 0; step < steps; ++step) sum *= 5;
  return sum;
}

}  // namespace bobbin::bench
