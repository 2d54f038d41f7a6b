// What may change while the scheduler runs.
#pragma once

#include "scheduler/policy/capacity/reading.h"

namespace bobbin::capacity {

// Hadoop reads the calculator and the minimum allocation only when it starts.
void keep_fixed_settings(const Reading& reading, Basis& basis, const Basis& old);

// Refuses what Hadoop refuses, and also whatever would leave a job without its queue.
Status check_changes(const Reading& reading, const Model& model, const Model& old,
                     const Census& census);

}  // namespace bobbin::capacity
