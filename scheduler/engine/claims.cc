// An ask that is short of GPUs or another named resource may wait for hours, so it must keep
// neither cores nor the one hold from others. It claims only its named resources, and takes the
// hold once it has those. A kind has one claim at a time, and those who wait behind it are parked.
//
// Nobody waits in a circle: the holder heeds no claim, and no two claims share a kind.
#include <algorithm>

#include "scheduler/engine/engine.h"

namespace bobbin::engine {

// Whether it would go without its named resources now, for as long as it liked.
bool Engine::lacks_named(const Ask& ask) {
  if (ask.named == 0) return false;
  const Need need = ask.need().named_part();
  if (!is_free(need, refused_by(ask, ask.label))) return true;
  if ((ask.named & claimed_) == 0 || claim_of(ask) != nullptr) return false;
  room_.take(need, plan_);
  return std::ranges::any_of(claims_, [&](Gathering& other) {
    return other.ask != nullptr && (other.ask->named & ask.named) != 0 &&
           !look_ahead(other).allows(plan_.parts, kNever);
  });
}

Engine::Gathering* Engine::claim_of(const Ask& ask) {
  const auto found = std::ranges::find(claims_, &ask, &Gathering::ask);
  return found != claims_.end() ? &*found : nullptr;
}

// Takes it out of line.
void Engine::claim(Ask& ask) {
  // Later asks wait behind it for all its kinds, or those would never be unclaimed together.
  if ((ask.named & (claimed_ | awaited_)) != 0) {
    awaited_ |= ask.named;
    return tree_.park(ask, behind_claims_);
  }
  ask.reservation = &add_reservation(ask);
  const auto unused =
      std::ranges::find_if(claims_, [](const Gathering& each) { return each.ask == nullptr; });
  begin_gathering(*unused, ask, ask.need().named_part());
  claimed_ |= ask.named;
  tree_.refresh(ask);
}

Container* Engine::meet_claims() {
  for (Gathering& each : claims_) {
    if (each.ask == nullptr) continue;
    Ask& ask = *each.ask;
    if (Container* met = meet(ask)) return met;
    if (each.ask == nullptr || hold_.ask != nullptr || lacks_named(ask)) continue;
    drop_reservation(ask);
    hold(ask);
  }
  return nullptr;
}

void Engine::end_claim(Gathering& claim) {
  claimed_ &= static_cast<Kinds>(~claim.ask->named);
  claim.ask = nullptr;
  awaited_ = 0;
  tree_.unpark_all(behind_claims_);
}

void Engine::drop_claims() {
  for (const Gathering& each : claims_) {
    if (each.ask != nullptr) drop_reservation(*each.ask);
  }
}

}  // namespace bobbin::engine
