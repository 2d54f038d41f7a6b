#include "scheduler/policy/policy.h"

namespace bobbin {
namespace {

bool grant_below(const Policy& policy, Offer& offer, const Share& share) {
  if (share.level == Level::kAsk) {
    const auto& ask = static_cast<const AskShare&>(share);
    const auto locality = offer.wishes(ask).met();
    if (!locality || offer.blacklisted(ask.app()) || policy.admit(ask) || !offer.fits(ask)) {
      return false;
    }
    offer.grant(ask, *locality);
    return true;
  }
  for (const Share* child = offer.first(share, Offer::Among::kFitting); child != nullptr;
       child = offer.next(*child, Offer::Among::kFitting)) {
    if (grant_below(policy, offer, *child)) return true;
  }
  return false;
}

}  // namespace

void Policy::offer(Offer& offer) {
  while (offer.node().open() && grant_below(*this, offer, ledger().queue({}))) {
  }
}

Resource Policy::headroom(const AppShare& /*app*/) {
  Resource free;
  for (const NodeBooks& node : ledger().nodes()) {
    if (node.in_service) free += node.free;
  }
  return free;
}

Explanation Policy::explain(const AskShare& ask) {
  return {.refused = static_cast<bool>(admit(ask))};
}

}  // namespace bobbin
