// What each queue would hold if containers could be moved freely, and so how much each leaf should
// give up in this round: the arithmetic of YARN's proportional preemption.
#pragma once

#include "scheduler/policy/capacity/survey.h"

namespace bobbin::capacity {

struct Sharing {
  // Demand counts even where a node is reserved for it, and no leaf is left to shrink by itself.
  bool for_reservations = false;
  // A leaf may be due more than both its guarantee and its use.
  bool beyond_guarantees = false;
  Resource allowed;  // to be taken from all queues together
};

// Sets every Claim::ideal and Claim::to_take.
void share_ideally(Survey& survey, const Sharing& sharing);

}  // namespace bobbin::capacity
