// What one container needs: as its owner asks for it (Request) and as it is booked (Demand).
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>

#include "core/base/result.h"
#include "core/model/resource.h"

namespace bobbin {

struct Request {
  // Whole cores are the container's own; any other amount runs on its node's shared cores.
  // No memory means no limit of its own.
  Resource size = Resource::of(0, kMilli);
  // For shared cores: may use more than its fraction when others leave it, and idle cores too.
  bool elastic = false;

  friend bool operator==(const Request&, const Request&) = default;
};

// What the kernel holds a container to. Zero is no limit.
struct Limit {
  std::int64_t memory_mb = 0;
  std::int64_t millicores = 0;

  friend bool operator==(const Limit&, const Limit&) = default;
};

struct Demand {
  Resource charged;   // counts against its queues, user and application
  Resource reserved;  // is taken from nodes
  Limit limit;
  bool may_span = false;  // may take parts of several nodes when no single one has room

  friend bool operator==(const Demand&, const Demand&) = default;
};

// Books a native request on a machine of size `capacity`. One without memory reserves none, but is
// charged its cores' share of the machine's, so that memory-based policies still see it.
Demand demand_for(const Request& request, const Resource& capacity);

// Refuses what a machine of size `capacity` could never grant. `names` are its named resources.
Status check_request(const Request& request, const Resource& capacity,
                     std::span<const std::string> names);

// For a task that asks for the named resource `name`, of which the machine has none.
Error lacks_resource(std::string_view name, std::span<const std::string> names);

}  // namespace bobbin
