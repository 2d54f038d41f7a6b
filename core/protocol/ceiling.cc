#include "core/protocol/ceiling.h"

#include <fmt/core.h>

#include <algorithm>
#include <optional>

#include "core/model/units.h"

namespace bobbin {
namespace {

// The first kind of which `size` has too much.
std::optional<std::size_t> excess(const Resource& size, const Resource& most) {
  for (std::size_t kind = 0; kind < Resource::kKinds; ++kind) {
    if (size[kind] > most[kind]) return kind;
  }
  return std::nullopt;
}

std::string amount(const Resource& resource, std::size_t kind, std::span<const std::string> names) {
  if (kind == Resource::kMemory) return fmt::format("{}M of memory", resource[kind]);
  if (kind == Resource::kCores) return format_cores(resource[kind]);
  return format_amount(resource[kind], names[kind - Resource::kFirstNamed]);
}

const Resource& most_cores(const std::vector<Resource>& resources) {
  return *std::ranges::max_element(resources, {}, &Resource::millicores);
}

}  // namespace

const Resource& Ceiling::basis() const {
  return nodes.millicores() > 0 || borrowed.empty() ? nodes : most_cores(borrowed);
}

Status Ceiling::check(const Request& request, std::span<const std::string> names) const {
  const Resource& size = request.size;
  if (std::ranges::any_of(borrowed, [&](const Resource& some) { return size.fits_in(some); })) {
    return {};
  }
  if (const auto kind = excess(size, nodes)) {
    return Error{
        fmt::format("a task asks for {}, but the nodes {} have only {}", amount(size, *kind, names),
                    label.empty() ? "without a label" : "labelled '" + label + "'",
                    amount(nodes, *kind, names)),
        "ask for less or for another label, or change [labels] in bobbin.toml"};
  }
  const Resource charged = demand_for(request, basis()).charged;
  // From the queue upwards, so that one change of the ask is enough.
  for (auto maximum = maximums.rbegin(); maximum != maximums.rend(); ++maximum) {
    auto kind = excess(size, maximum->charged);
    const bool implied = !kind;
    if (implied) kind = excess(charged, maximum->charged);
    if (!kind) continue;
    const std::string asked =
        implied ? fmt::format("a task of {} with no memory limit counts as {}",
                              format_cores(size.millicores()), amount(charged, *kind, names))
                : "a task asks for " + amount(size, *kind, names);
    return Error{fmt::format("{}, but the queue {} may hold only {}", asked, maximum->queue,
                             amount(maximum->charged, *kind, names)),
                 fmt::format("{}, use another queue, or raise {}",
                             implied ? "give it fewer cores or a limit (-m)" : "ask for less",
                             maximum->setting.empty() ? "its maximum" : maximum->setting)};
  }
  return {};
}

Resource Ceiling::room(bool with_memory) const {
  Resource room = nodes;
  for (const QueueMaximum& maximum : maximums) room = each_min(room, maximum.charged);
  if (!with_memory && room.memory_mb() < nodes.memory_mb()) {
    // The most cores whose share of the memory, rounded down, is within the maximum.
    const std::int64_t paid_for =
        ((room.memory_mb() + 1) * nodes.millicores() - 1) / nodes.memory_mb();
    room[Resource::kCores] = std::min(room.millicores(), paid_for);
  }
  const bool none = room.millicores() == 0 || room.memory_mb() == 0;
  return none && !borrowed.empty() ? most_cores(borrowed) : room;
}

}  // namespace bobbin
