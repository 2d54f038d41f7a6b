// Reservations keep small asks from starving a large one. When the first ask in line does not fit
// and a later one does, room is set aside for the first until it is met or no longer wanted.
//
// An ask that may span nodes holds back an amount of the whole machine, and others may have the
// rest. Any other ask blocks one node, as in YARN; a policy that takes offers does that itself.
// Where an amount cannot say what to keep free, or time limits allow backfill, the hold is guarded
// by an outlook (outlook.h). Named resources are gathered apart, in claims.cc.
#include <algorithm>

#include "scheduler/engine/engine.h"

namespace bobbin::engine {
namespace {

// As in YARN's Fair scheduler, one node in twenty may be blocked, and always at least one.
constexpr std::size_t kNodesPerReservation = 20;

}  // namespace

// Returns whether it took the ask out of line, with a reservation or because it can use none.
bool Engine::reserve(Ask& ask) {
  const bool planned = is_planned(ask);
  const bool claims = (planned || ask.demand().may_span) && lacks_named(ask);
  const Blacklist& refused = refused_by(ask, ask.label);
  const std::size_t most = (pool_.nodes().size() + kNodesPerReservation - 1) / kNodesPerReservation;
  // A hold cannot leave others just the nodes that it refuses, so an ask with a blacklist blocks a
  // node if one will do.
  const bool wants_node = !planned && !claims && (!ask.demand().may_span || !refused.empty());
  if (hold_.ask != nullptr && !claims) return false;
  if (wants_node && node_reservations_.size() >= most) return false;
  if (!could_hold(ask, refused)) {
    tree_.park(ask, too_large_);
    return true;
  }
  const auto node =
      wants_node ? pool_.nearest_to_fitting(ask.demand().reserved, refused) : std::nullopt;
  if (!node && !planned && !ask.demand().may_span) return false;
  if (!admit(ask)) return true;

  if (!node) {
    claims ? claim(ask) : hold(ask);
    return true;
  }
  ask.reservation = &add_reservation(ask);
  ask.reservation->node = *node;
  pool_.set_reservation(*node, ask.reservation);
  node_reservations_.push_back(&ask);
  ++version_;
  tree_.refresh(ask);
  return true;
}

Container& Engine::add_reservation(Ask& ask) {
  Container& reservation = add_container(ask);
  kContainerLife.step(reservation.state, ContainerEvent::kReserve);
  reservation.is_reservation = true;
  return reservation;
}

void Engine::hold(Ask& ask) {
  ask.reservation = &add_reservation(ask);
  begin_gathering(hold_, ask, ask.need());
  hold_.amount = {};
  widen_hold();
  tree_.refresh(ask);
}

Container* Engine::meet_reservations() {
  if (hold_.ask != nullptr) {
    if (Container* met = meet(*hold_.ask)) return met;
    if (hold_.ask != nullptr) widen_hold();
  }
  for (std::size_t i = 0; i < node_reservations_.size();) {
    Ask& ask = *node_reservations_[i];
    if (Container* met = meet(ask)) return met;
    if (ask.reservation != nullptr) ++i;
  }
  return claimed_ != 0 ? meet_claims() : nullptr;
}

// Grants the ask if it now fits, where it reserved or anywhere else. Drops a reservation that could
// not be used, so that it blocks nobody.
Container* Engine::meet(Ask& ask) {
  const bool holds = &ask == hold_.ask;
  // Backfill may bring its queue or user to a limit, which need not last until the promised start.
  const bool promised = holds && has_promised();
  if (ask.outstanding() == 0 || ask.app().out_of_line() || ask.gang_passes_own_limit() ||
      (!promised && !admit(ask))) {
    drop_reservation(ask);
    return nullptr;
  }
  Container& reservation = *ask.reservation;
  const bool on_node = !holds && claim_of(ask) == nullptr;
  const Part own{reservation.node, ask.demand().reserved};
  const auto parts = on_node && own.reserved.fits_in(pool_.nodes()[own.node.value].free)
                         ? std::span(&own, 1)
                         : find_room(ask, holds ? nullptr : held(ask.label));
  if (parts.empty()) return nullptr;
  if (promised && !admit(ask)) {
    drop_reservation(ask);
    return nullptr;
  }
  end_reservation(ask);
  return allocate(reservation, parts);
}

// Holds back only the kinds of resource that the ask has been found short of. One that waits for
// memory alone leaves the idle cores to others, since the task that frees the memory frees a core
// too. If cores then turn out short, they are held as well, so the wait still ends.
void Engine::widen_hold() {
  const bool guarded = hold_.ask->member != nullptr || hold_.ask->named != 0 ||
                       (!endings_.empty() && look_ahead(hold_).start() != kNever);
  if (std::exchange(hold_.guarded, guarded) != guarded) room_grew_ = true;
  if (guarded) {
    look_ahead(hold_);
    return;
  }
  const Resource& size = hold_.ask->demand().reserved;
  const Resource room = pool_.free(size.whole_cores(), refused_by(*hold_.ask, hold_.ask->label));
  // Room on the nodes that it refuses is of no use to it, and must not pass for the held amount.
  const Resource useless = pool_.free(size.whole_cores()) - room;
  for (std::size_t kind = 0; kind < Resource::kKinds; ++kind) {
    const bool was_short = room[kind] < size[kind] || hold_.amount[kind] > 0;
    if (was_short) hold_.amount[kind] = size[kind] + useless[kind];
  }
}

Container* Engine::overtake_hold() {
  Ask& head = tree_.first(kAllSizes);
  if (!policy_->may_overtake(head, *hold_.ask)) return nullptr;
  if (policy_->admit(head)) return nullptr;
  const auto parts = find_room(head, nullptr);
  return parts.empty() ? nullptr : allocate(add_container(head), parts);
}

void Engine::end_reservation(Ask& ask) {
  if (&ask == hold_.ask) {
    hold_.ask = nullptr;
    hold_.guarded = false;
  } else if (Gathering* own = claim_of(ask)) {
    end_claim(*own);
  } else {
    pool_.set_reservation(ask.reservation->node, nullptr);
    std::erase(node_reservations_, &ask);
  }
  ask.reservation = nullptr;
  ++version_;
  room_grew_ = true;
  offers_.stir();
}

void Engine::drop_reservation(Ask& ask) {
  if (ask.reservation == nullptr) return;
  Container& reservation = *ask.reservation;
  end_reservation(ask);
  remove_container(reservation);
  tree_.refresh(ask);
}

// The policy's too.
void Engine::drop_reservations(Ask& ask) {
  drop_reservation(ask);
  while (!ask.reservations.empty()) offers_.unreserve(*ask.reservations.back());
}

}  // namespace bobbin::engine
