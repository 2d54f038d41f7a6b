// The allocation file (fair-scheduler.xml), checked but not yet resolved: what it says, and where.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "scheduler/policy/fair/amounts.h"
#include "scheduler/policy/fair/placement.h"

namespace bobbin::fair {

enum class Order : std::uint8_t { kFair, kFifo, kDrf };

constexpr std::string_view name_of(Order order) {
  return order == Order::kFair ? "fair" : order == Order::kFifo ? "fifo" : "drf";
}

// What is written for one queue, or as the default for all.
struct Written {
  std::optional<Order> order;
  std::optional<float> weight;
  std::optional<Amounts> minimum;
  std::optional<Amounts> maximum;
  std::optional<Amounts> child_maximum;
  std::optional<Amounts> largest_container;
  std::optional<std::int32_t> max_apps;
  std::optional<float> master_share;
  std::optional<Duration> minimum_timeout;
  std::optional<Duration> fair_timeout;
  std::optional<float> fair_threshold;
  std::optional<hadoop::Acl> submitters;
  std::optional<hadoop::Acl> administrators;
  bool shielded = false;  // allowPreemptionFrom is false
};

struct Declared : Written {
  hadoop::Origin origin;
  bool parent = false;
  bool reservable = false;
};

struct Allocations {
  std::map<std::string, Declared, std::less<>> queues;  // by path
  std::vector<std::string> paths;                       // in the file's order, parents first
  Written defaults;
  std::map<std::string, std::int32_t, std::less<>> user_max_apps;
  std::optional<std::int32_t> user_max_apps_default;
  PlacementRules placement;                    // empty if it has none
  std::optional<hadoop::Origin> some_timeout;  // the first of its preemption timeouts
};

Result<Allocations> read_allocations(const std::string& path, const hadoop::ResourceTypes& types,
                                     hadoop::Warnings& warnings);

}  // namespace bobbin::fair
