#include "tools/yarn/rm/kinds.h"

#include <algorithm>

#include "core/model/gpus.h"
#include "scheduler/policy/hadoop/values.h"

namespace bobbin::yarn {
namespace {

constexpr std::string_view kYarnGpuName = "yarn.io/gpu";

}  // namespace

std::optional<std::int64_t> Kind::take(std::int64_t amount, std::string_view given) const {
  const std::optional<std::int64_t> own = hadoop::convert_units(amount, given, unit);
  std::int64_t scaled = 0;
  if (!own || __builtin_mul_overflow(*own, scale, &scaled)) return std::nullopt;
  return scaled;
}

Kinds::Kinds(const hadoop::ResourceTypes& types, const Resource& capacity) {
  const auto gpus = types.kind(kGpuName);
  const auto plain = types.kind(kYarnGpuName);
  const auto hidden = gpus && plain && capacity[*plain] == 0 ? plain : plain ? gpus : std::nullopt;
  for (std::size_t index = 0; index < types.size(); ++index) {
    if (index == hidden) continue;
    const hadoop::ResourceType& type = types.all[index];
    all_.push_back(index == gpus
                       ? Kind{std::string(kYarnGpuName), "", index, kMilli}
                       : Kind{type.name, type.unit, index, index == Resource::kCores ? kMilli : 1});
  }
}

const Kind* Kinds::find(std::string_view name) const {
  if (name == "memory") return &all_[Resource::kMemory];
  const auto found = std::ranges::find_if(all_, [&](const Kind& kind) {
    return kind.name == name || (name == kGpuName && kind.name == kYarnGpuName && kind.scale > 1);
  });
  return found == all_.end() ? nullptr : &*found;
}

}  // namespace bobbin::yarn
