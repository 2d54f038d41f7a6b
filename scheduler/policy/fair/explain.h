// Why an ask waits under the Fair scheduler, with the figures and the setting that decides.
#pragma once

#include "scheduler/policy/fair/preemption.h"

namespace bobbin::fair {

Explanation explain(const AskShare& ask, Books& books, Starvation& starvation,
                    const Preemption& preemption);

}  // namespace bobbin::fair
