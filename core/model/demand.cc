#include "core/model/demand.h"

#include <fmt/core.h>

#include <vector>

#include "core/base/text.h"
#include "core/model/gpus.h"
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
    if (size[kind] == 0) continue;
    const std::size_t index = kind - Resource::kFirstNamed;
    if (index >= names.size()) {
      return Error{"a task asks for a named resource that this machine lacks",
                   "declare it under [resources] in bobbin.toml"};
    }
    const bool gpus = names[index] == kGpuName;
    if (gpus && capacity[kind] == 0) return lacks_resource(kGpuName, names);
    if (gpus && size[kind] > kMilli && size[kind] % kMilli != 0) {
      return Error{fmt::format("a task asks for {}", format_gpus(size[kind])),
                   "ask for whole devices, or for a fraction of one"};
    }
    if (size[kind] <= capacity[kind]) continue;
    return too_much(format_amount(size[kind], names[index]),
                    gpus ? format_gpus(capacity[kind]) : std::to_string(capacity[kind]));
  }
  return {};
}

Error lacks_resource(std::string_view name, std::span<const std::string> names) {
  if (name == kGpuName) {
    return {"a task asks for a GPU, and bobbin has found none on this machine",
            "if it has some, declare how many in bobbin.toml, as in 'count = 2' under [gpus]"};
  }
  const std::vector<std::string_view> known(names.begin(), names.end());
  const std::string_view nearest = nearest_word(name, known);
  return {fmt::format("a task asks for the resource '{}', which this machine lacks", name),
          nearest.empty() ? "declare it under [resources] in bobbin.toml"
                          : fmt::format("did you mean {}?", nearest)};
}

}  // namespace bobbin
