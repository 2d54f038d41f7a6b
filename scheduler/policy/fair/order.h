// The three orders among sibling queues or applications, as sort keys, and what "below its share"
// means under each. Keys make every order total, which Hadoop's comparators are not.
#pragma once

#include "scheduler/policy/fair/allocations.h"

namespace bobbin::fair {

struct Contender {
  const Resource& used;
  const Resource& minimum;
  std::int64_t demand_mb;  // held and wanted
  float weight;
  double seniority;  // breaks ties: an application's start, or the rank of a queue's name
};

// Hadoop has two drf orders: one in doubles for memory and vcores, and one in floats for more.
SortKey key_for(Order order, const Contender& contender, const Resource& cluster,
                std::size_t kinds);

// By memory, or under drf by the dominant resource of each.
bool is_below(Order order, const Resource& amount, const Resource& share, const Resource& cluster);
// The same, but under drf the next resource breaks a tie.
bool is_smaller(Order order, const Resource& a, const Resource& b, const Resource& cluster);

}  // namespace bobbin::fair
