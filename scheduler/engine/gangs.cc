// Containers that are granted all at once or not at all. In line, and to the policy, a gang is one
// container of its whole size, so every order, limit and reservation applies to it as it stands.
// Only when it is granted does it become its members. It never holds a part, so two gangs cannot
// wait for each other.
#include <algorithm>

#include "scheduler/engine/engine.h"

namespace bobbin::engine {
namespace {

Demand demand_of_gang(const Demand& member, std::uint32_t gang) {
  return {.charged = Need{member.charged, gang}.total(),
          .reserved = Need{member.reserved, gang}.total(),
          .limit = member.limit,
          .may_span = true};
}

}  // namespace

// `total` counts containers, and the ask's own counts are of gangs.
void Engine::change_gang(Ask& ask, const Demand& demand, std::uint64_t total, LabelId label,
                         const Manner& manner) {
  const std::uint32_t gang = std::max<std::uint32_t>(manner.gang, 1);
  const bool ganged = gang > 1 || manner.together != Locality::kAnywhere;
  const bool regrouped = gang != ask.gang || manner.together != ask.together ||
                         (ask.member != nullptr && ask.member->demand != demand);
  if (regrouped) {
    if (ask.shape != nullptr) {
      drop_reservations(ask);
      recount(ask, 0, ask.granted);
    }
    if (ask.member != nullptr) drop_reference(*ask.member);
    ask.member = ganged ? &add_shape(demand) : nullptr;
    ask.gang = gang;
    ask.together = manner.together;
  }
  if (gang > 1) any_gang_ = ask.app().has_gang = true;
  const std::uint64_t given = ask.granted + ask.followers;
  const std::uint64_t wanted = total > given ? total - given : 0;
  ask.incomplete = wanted % gang != 0;
  change_ask(ask, ganged ? demand_of_gang(demand, gang) : demand, ask.granted + wanted / gang,
             label, regrouped);
}

// As plan_ has it. The others follow from next_granted().
Container* Engine::allocate_gang(Container& first) {
  Ask& ask = first.asker();
  const std::span<const Part> parts = plan_.parts;
  std::size_t from = 0;
  for (const std::size_t end : plan_.ends) {
    const bool follows = from > 0;
    Container& member = follows ? add_container(ask) : first;
    allocate(member, parts.subspan(from, end - from), locality_of(ask, parts[from].node), follows);
    if (follows) offers_.hand_over(member);
    from = end;
  }
  ask.followers += ask.gang - 1;
  return &first;
}

}  // namespace bobbin::engine
