// GPUs are the named resource "gpu", counted in thousandths of a device. A container has either
// whole devices to itself or a fraction of one device.
#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "core/model/resource.h"

namespace bobbin {

inline constexpr std::string_view kGpuName = "gpu";

// Bit n is a node's nth GPU.
using GpuSet = std::uint32_t;
inline constexpr std::size_t kMaxGpusOfNode = 32;

// The kind that `name` has in a Resource, on a machine whose named resources are `names`.
inline std::optional<std::size_t> kind_named(std::string_view name,
                                             std::span<const std::string> names) {
  const auto found = std::ranges::find(names, name);
  if (found == names.end()) return std::nullopt;
  return Resource::kFirstNamed + static_cast<std::size_t>(found - names.begin());
}

}  // namespace bobbin
