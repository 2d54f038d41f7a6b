// Why an ask waits under the Capacity policy, in one sentence for its owner.
#pragma once

#include "scheduler/policy/capacity/activation.h"

namespace bobbin::capacity {

Explanation explain(const Books& books, const Activation& activation, const AskShare& ask);

}  // namespace bobbin::capacity
