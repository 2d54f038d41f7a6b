#include "scheduler/engine/outlook.h"

#include <algorithm>

namespace bobbin::engine {

void Outlook::begin(const Need& need, Place place) {
  need_ = need;
  place_ = place;
  start_ = kNever;
  kept_ = kinds_in(need.size) & kNamedKinds;
  scattered_ = false;
}

void Outlook::update(const NodePool& pool, const Blacklist& refused,
                     std::span<const Ending> endings, Instant now) {
  refuses_none_ = refused.empty();
  room_.copy_free(pool, refused);
  if (foresee(endings, now)) {
    spare_ = room_.total() - need_.total();
    return;
  }
  start_ = kNever;
  if (!endings.empty()) room_.copy_free(pool, refused);
  const Kinds lacking = room_.lacking(need_, place_);
  kept_ |= lacking;
  scattered_ = scattered_ || lacking == 0;
}

// Ends containers in turn until it fits. One that is overdue is taken to end at once.
bool Outlook::foresee(std::span<const Ending> endings, Instant now) {
  start_ = now;
  for (auto next = endings.begin();; start_ = next->when) {
    for (; next != endings.end() && next->when <= start_; ++next) {
      next->container->for_each_booked_part([&](const Part& part) { room_.add(part, +1); });
    }
    if (const std::optional<Place> place = room_.find(need_)) {
      place_ = *place;
      return true;
    }
    if (next == endings.end()) return false;
  }
}

bool Outlook::allows(std::span<const Part> parts, Instant ends) {
  const bool foreseen = start_ != kNever;
  if (foreseen && ends <= start_) return true;
  Kinds taken = 0;
  for (const Part& part : parts) {
    if (room_.has(part.node, place_)) taken |= kinds_in(part.reserved);
  }
  if (taken == 0) return true;
  if (!foreseen && scattered_) return (taken & kinds_in(need_.size)) == 0;

  for (const Part& part : parts) room_.add(part, -1);
  const bool harmless = foreseen ? room_.find(need_).has_value()
                                 : (room_.lacking(need_, place_) & taken & kept_) == 0;
  for (const Part& part : parts) room_.add(part, +1);
  return harmless;
}

}  // namespace bobbin::engine
