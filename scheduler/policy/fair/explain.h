// Why an ask waits or a move is refused, with the figures and the setting that decides.
#pragma once

#include "scheduler/policy/fair/preemption.h"

namespace bobbin::fair {

Explanation explain(const AskShare& ask, Books& books, Starvation& starvation,
                    const Preemption& preemption);

Status check_move(const App& app, const Queue& to, const Books& books);

}  // namespace bobbin::fair
