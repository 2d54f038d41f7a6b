// The kinds of resource, and the sizes that YARN lets a container have. In every Resource here a
// vcore is 1000 millicores, memory is in MB, and a named kind is in its own unit.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/base/result.h"
#include "core/model/demand.h"

namespace bobbin::hadoop {

struct ResourceType {
  std::string name;
  std::string unit;
};

// By Resource's kind: memory-mb, vcores, then the named ones.
struct ResourceTypes {
  std::vector<ResourceType> all{{"memory-mb", "Mi"}, {"vcores", ""}};

  [[nodiscard]] std::size_t size() const { return all.size(); }
  // "memory" will do for "memory-mb".
  [[nodiscard]] std::optional<std::size_t> kind(std::string_view name) const;
  // "4096", "4Gi" or "4 Gi" as an amount of that kind; without a unit it is in the kind's own.
  [[nodiscard]] std::optional<std::int64_t> amount(std::size_t kind, std::string_view text) const;
  // "2048 MB, 2 vcores, 1 yarn.io/gpu"
  [[nodiscard]] std::string describe(const Resource& size) const;
};

struct SizeRule {
  Resource minimum;
  Resource maximum;
  Resource step;
  bool memory_only = false;  // DefaultResourceCalculator
};

// The configured maximum, lowered to the largest node once there is one.
Resource largest_allowed(const Resource& maximum, const Resource& largest_node);

// Refuses a size that is negative or above the largest allowed. Otherwise raises it to the minimum,
// rounds it up to a step, and caps it. By memory only, it is charged one vcore and reserves none.
Result<Demand> normalize_size(const Resource& size, const SizeRule& rule,
                              const Resource& largest_node, const ResourceTypes& types);

}  // namespace bobbin::hadoop
