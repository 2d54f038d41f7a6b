// Queues that are created for jobs, from their parents' templates.
#pragma once

#include "scheduler/policy/capacity/reading.h"

namespace bobbin::capacity {

// Adds the leaf with this whole path and any parents that it lacks, or says why it may not.
Result<QueueId> create_leaf(Model& model, const std::string& path, const Census& census);

// The created queues without jobs that a monitor would have taken their shares from by now.
std::set<QueueId> reclaimable(const Model& model, const Census& census);

// Tries each template on an imagined child, so that its faults show when the file is loaded.
Status check_templates(const Reading& reading, const Model& model);

// Adds the created queues of `old` that have jobs, by the new templates.
Status carry_over(const Reading& reading, Model& model, const Model& old, const Census& census);

}  // namespace bobbin::capacity
