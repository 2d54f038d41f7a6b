#include "core/model/demand.h"

#include <fmt/core.h>

#include "core/model/units.h"

namespace bobbin {

Demand demand_for(const Request& request, const Resource& capacity) {
  const Resource& size = request.size;
  Demand demand{.charged = size, .reserved = size, .may_span = true};
  demand.limit.memory_mb = size.memory_mb();
  if (!request.elastic) demand.limit.millicores = size.millicores();
  if (size.memory_mb() == 0 && capacity.millicores() > 0) {
    demand.charged[Resource::kMemory] =
        capacity.memory_mb() * size.millicores() / capacity.millicores();
  }
  return demand;
}

Status check_request(const Request& request, const Resource& capacity,
                     std::span<const std::string> names) {
  const Resource& size = request.size;
  if (size.millicores() <= 0 || each_min(size, {}) != Resource{}) {
    return Error{"a task asks for no core or for a negative amount",
                 "ask for at least 0.001 cores"};
  }
  const auto too_much = [](const std::string& asked, const std::string& most) {
    return Error{fmt::format("a task asks for {}, but this machine can grant only {}", asked, most),
                 fmt::format("ask for {} or less", most)};
  };
  if (size.millicores() > capacity.millicores()) {
    return too_much(format_cores(size.millicores()), format_cores(capacity.millicores()));
  }
  if (size.memory_mb() > capacity.memory_mb()) {
    return too_much(fmt::format("{}M of memory", size.memory_mb()),
                    fmt::format("{}M", capacity.memory_mb()));
  }
  for (std::size_t kind = Resource::kFirstNamed; kind < Resource::kKinds; ++kind) {
    if (size[kind] <= capacity[kind]) continue;
    const std::size_t index = kind - Resource::kFirstNamed;
    if (index >= names.size()) {
      return Error{"a task asks for a named resource that this machine lacks",
                   "declare it under [resources] in bobbin.toml"};
    }
    return too_much(fmt::format("{} of {}", size[kind], names[index]),
                    std::to_string(capacity[kind]));
  }
  return {};
}

}  // namespace bobbin
