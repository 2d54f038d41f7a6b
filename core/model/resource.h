// The resource vector: memory, thousandths of a core, and named resources.
#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>

namespace bobbin {

inline constexpr std::int64_t kMilli = 1000;        // millicores in a core
inline constexpr std::int64_t kMegabyte = 1 << 20;  // as in YARN, a MB is 2^20 bytes

// With memory and cores, six make the vector one cache line. A configuration that names more is
// refused.
inline constexpr std::size_t kMaxNamedResources = 6;

struct Resource {
  static constexpr std::size_t kMemory = 0;
  static constexpr std::size_t kCores = 1;
  static constexpr std::size_t kFirstNamed = 2;
  static constexpr std::size_t kKinds = kFirstNamed + kMaxNamedResources;

  std::array<std::int64_t, kKinds> amounts{};

  static constexpr Resource of(std::int64_t memory_mb, std::int64_t millicores) {
    return {{memory_mb, millicores}};
  }

  constexpr std::int64_t& operator[](std::size_t kind) { return amounts[kind]; }
  constexpr std::int64_t operator[](std::size_t kind) const { return amounts[kind]; }
  [[nodiscard]] constexpr std::int64_t memory_mb() const { return amounts[kMemory]; }
  [[nodiscard]] constexpr std::int64_t millicores() const { return amounts[kCores]; }
  [[nodiscard]] constexpr bool whole_cores() const { return millicores() % kMilli == 0; }

  [[nodiscard]] constexpr bool fits_in(const Resource& room) const {
    std::int64_t signs = 0;  // no branch, so that it vectorises
    for (std::size_t i = 0; i < kKinds; ++i) signs |= room[i] - amounts[i];
    return signs >= 0;
  }

  constexpr Resource& operator+=(const Resource& other) {
    for (std::size_t i = 0; i < kKinds; ++i) amounts[i] += other[i];
    return *this;
  }
  constexpr Resource& operator-=(const Resource& other) {
    for (std::size_t i = 0; i < kKinds; ++i) amounts[i] -= other[i];
    return *this;
  }
  friend constexpr Resource operator+(Resource a, const Resource& b) { return a += b; }
  friend constexpr Resource operator-(Resource a, const Resource& b) { return a -= b; }
  friend constexpr bool operator==(const Resource&, const Resource&) = default;
};

// The smaller and the larger amount of each kind.
constexpr Resource each_min(Resource a, const Resource& b) {
  for (std::size_t i = 0; i < Resource::kKinds; ++i) a[i] = std::min(a[i], b[i]);
  return a;
}
constexpr Resource each_max(Resource a, const Resource& b) {
  for (std::size_t i = 0; i < Resource::kKinds; ++i) a[i] = std::max(a[i], b[i]);
  return a;
}

// The largest fraction of `whole` that `part` takes in any kind that `whole` has.
constexpr double dominant_share(const Resource& part, const Resource& whole) {
  double share = 0;
  for (std::size_t i = 0; i < Resource::kKinds; ++i) {
    if (whole[i] <= 0) continue;
    share = std::max(share, static_cast<double>(part[i]) / static_cast<double>(whole[i]));
  }
  return share;
}

}  // namespace bobbin
