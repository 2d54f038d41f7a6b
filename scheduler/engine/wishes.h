// The counts of an ask's wishes for nodes and racks.
#pragma once

#include "scheduler/policy/offer.h"

namespace bobbin::engine {

// A count of zero forgets the wish.
void set_wish(std::vector<Wish>& wishes, const Wish& wish);

Wishes wishes_of(const AskShare& ask, NodeId node, std::uint32_t rack);

// Counts a container as granted (-1) or as wanted again (+1).
void count_wishes(AskShare& ask, const Holding& container, std::uint32_t rack, int sign);

}  // namespace bobbin::engine
