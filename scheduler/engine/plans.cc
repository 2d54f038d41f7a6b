// The slower way to find room, on a copy of the nodes (room.h): for gangs and GPUs, and for any ask
// while it could delay one whose room is guarded by an outlook (outlook.h).
#include <algorithm>
#include <array>

#include "scheduler/engine/engine.h"

namespace bobbin::engine {

Instant Engine::end_of(const Ask& ask) const {
  const bool limited = ask.time_limit > Duration::zero() && ask.time_limit < kNever - now_;
  return limited ? now_ + ask.time_limit : kNever;
}

// The parts of all its gang, which plan_ then divides. Valid until the next call.
std::span<const Part> Engine::plan(const Ask& ask, const Search& search) {
  const Need need = ask.need();
  const Resource total = ask.demand().reserved;
  if (ask.gang_passes_own_limit() || !total.fits_in(pool_.free(false)) ||
      !pool_.fits_beside(total, search.held)) {
    return {};
  }

  const Instant ends = end_of(ask);
  std::array<Outlook*, 1 + kMaxNamedResources> guards{};
  std::size_t count = 0;
  const auto heed = [&](Gathering& other) {
    if (other.ask == &ask || policy_->may_overtake(ask, *other.ask)) return;
    guards[count++] = &look_ahead(other);
  };
  // Claims give way to the hold, or the two could wait for each other.
  if (!search.forced && &ask != hold_.ask) {
    if (hold_.guarded) heed(hold_);
    for (Gathering& other : claims_) {
      if (other.ask != nullptr && (other.ask->named & ask.named) != 0) heed(other);
    }
  }
  const std::span all(guards.data(), count);
  if (std::ranges::any_of(all, [&](Outlook* guard) { return guard->rules_out(total, ends); })) {
    return {};
  }

  // Whoever objects to one try has its nodes left out of the next.
  for (std::size_t avoided = 0;; ++avoided) {
    room_.copy_free(pool_, refused_by(ask, search.label, search.within));
    if (search.node) room_.keep_only(*search.node);
    for (const Outlook* guard : all.first(avoided)) guard->keep_from(room_);
    if (!room_.take(need, plan_)) return {};
    const auto rest = all.subspan(avoided);
    const auto objector = std::ranges::find_if(
        rest, [&](Outlook* guard) { return !guard->allows(plan_.parts, ends); });
    if (objector == rest.end()) return plan_.parts;
    std::iter_swap(objector, rest.begin());
  }
}

Outlook& Engine::look_ahead(Gathering& gathering) {
  if (std::exchange(gathering.version, version_) == version_) return gathering.outlook;
  Ask& ask = *gathering.ask;
  gathering.outlook.update(pool_, refused_by(ask, ask.label), endings_, now_);
  if (&gathering == &hold_) ask.promised = std::min(ask.promised, gathering.outlook.start());
  return gathering.outlook;
}

void Engine::begin_gathering(Gathering& gathering, Ask& ask, const Need& need) {
  Place place;
  if (need.together != Locality::kAnywhere) {
    const Blacklist& refused = refused_by(ask, ask.label);
    room_.copy_free(pool_, refused);
    empty_room_.copy_capacity(pool_, refused);
    place = room_.nearest_to_fitting(need, empty_room_);
  }
  gathering.ask = &ask;
  gathering.version = 0;
  gathering.outlook.begin(need, place);
}

bool Engine::could_hold(const Ask& ask, const Blacklist& refused) {
  if (!is_planned(ask)) return pool_.could_hold(ask.demand(), refused);
  empty_room_.copy_capacity(pool_, refused);
  return empty_room_.find(ask.need()).has_value();
}

// Whatever is set aside.
bool Engine::is_free(const Need& need, const Blacklist& refused) {
  if (!need.total().fits_in(pool_.free(false))) return false;
  room_.copy_free(pool_, refused);
  return room_.find(need).has_value();
}

// For a container with GPUs or a time limit, as it comes (+1) or goes (-1).
void Engine::book_extras(const Container& container, int sign) {
  if (container.gpus != 0) {
    container.for_each_booked_part([&](const Part& part) { pool_.book_gpus(part, sign); });
  }
  if (container.ends == kNever) return;
  const Ending ending{container.ends, container.id.value, &container};
  const auto at = std::ranges::lower_bound(endings_, ending);
  if (sign > 0) {
    endings_.insert(at, ending);
  } else {
    endings_.erase(at);
  }
}

}  // namespace bobbin::engine
