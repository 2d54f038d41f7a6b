#include "scheduler/policy/hadoop/sizes.h"

#include <fmt/core.h>

#include <algorithm>

#include "scheduler/policy/hadoop/values.h"

namespace bobbin::hadoop {
namespace {

std::string amount_text(const ResourceTypes& types, std::size_t kind, std::int64_t amount) {
  if (kind == Resource::kMemory) return fmt::format("{} MB", amount);
  if (kind == Resource::kCores) {
    return fmt::format("{} vcore{}", static_cast<double>(amount) / kMilli,
                       amount == kMilli ? "" : "s");
  }
  return fmt::format("{}{} {}", amount, types.all[kind].unit, types.all[kind].name);
}

std::string maximum_key(const ResourceTypes& types, std::size_t kind) {
  if (kind == Resource::kMemory) return "yarn.scheduler.maximum-allocation-mb";
  if (kind == Resource::kCores) return "yarn.scheduler.maximum-allocation-vcores";
  return fmt::format("yarn.resource-types.{}.maximum-allocation", types.all[kind].name);
}

}  // namespace

std::optional<std::size_t> ResourceTypes::kind(std::string_view name) const {
  if (name == "memory") return Resource::kMemory;
  const auto found = std::ranges::find(all, name, &ResourceType::name);
  if (found == all.end()) return std::nullopt;
  return static_cast<std::size_t>(found - all.begin());
}

std::optional<std::int64_t> ResourceTypes::amount(std::size_t kind, std::string_view text) const {
  text = trimmed(text);
  const std::size_t digits = std::min(text.find_first_not_of("0123456789"), text.size());
  const std::string_view unit = trimmed(text.substr(digits));
  std::optional<std::int64_t> value = parse_long(text.substr(0, digits));
  if (value && !unit.empty()) value = convert_units(*value, unit, all[kind].unit);
  if (value && kind == Resource::kCores) value = convert_units(*value, "", "m");
  return value;
}

std::string ResourceTypes::describe(const Resource& size) const {
  std::string text = amount_text(*this, Resource::kMemory, size.memory_mb());
  for (std::size_t kind = Resource::kCores; kind < all.size(); ++kind) {
    if (kind == Resource::kCores || size[kind] != 0) {
      text.append(", ").append(amount_text(*this, kind, size[kind]));
    }
  }
  return text;
}

Resource largest_allowed(const Resource& maximum, const Resource& largest_node) {
  return largest_node == Resource{} ? maximum : each_min(maximum, largest_node);
}

Result<Demand> normalize_size(const Resource& size, const SizeRule& rule,
                              const Resource& largest_node, const ResourceTypes& types) {
  const Resource most = largest_allowed(rule.maximum, largest_node);
  Resource rounded;
  for (std::size_t kind = 0; kind < types.size(); ++kind) {
    if (size[kind] < 0 || size[kind] > most[kind]) {
      const std::string asked = "a container of " + amount_text(types, kind, size[kind]);
      if (size[kind] < 0) return Error{asked + " is asked for", "ask for zero or more"};
      const std::string limit = amount_text(types, kind, most[kind]);
      if (most[kind] < rule.maximum[kind]) {
        return Error{fmt::format("{} is asked for, but the largest node has {}", asked, limit),
                     "ask for less"};
      }
      return Error{fmt::format("{} is asked for, but the maximum allocation is {}", asked, limit),
                   fmt::format("ask for less, or raise {} or the queue's own maximum allocation",
                               maximum_key(types, kind))};
    }
    std::int64_t amount = std::max(size[kind], rule.minimum[kind]);
    if (const std::int64_t step = rule.step[kind]; step > 0) {
      amount = (amount + step - 1) / step * step;
    }
    rounded[kind] = std::min(amount, most[kind]);
  }
  const Resource charged = rule.memory_only ? Resource::of(rounded.memory_mb(), kMilli) : rounded;
  return Demand{.charged = charged,
                .reserved = rule.memory_only ? Resource::of(rounded.memory_mb(), 0) : rounded,
                .limit = {charged.memory_mb(), charged.millicores()}};
}

}  // namespace bobbin::hadoop
