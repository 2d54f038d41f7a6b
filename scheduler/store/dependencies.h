// How jobs end and begin again, and what that means for those that depend on them. It is all
// decided here, in the transaction that records the cause, so that no crash can part the two.
#pragma once

#include <span>

#include "scheduler/store/jobs.h"

namespace bobbin::store {

// The jobs whose state a call has changed, as they are now.
using Changed = std::vector<control::JobInfo>;

// For a job that was added as blocked. Refuses a parent that is unknown or cannot be followed.
Result<Changed> add_parents(Database& database, AppId id, std::span<const control::Parent> parents);

// Takes its state, tasks and diagnostic from `job`, and sums up its tries. With `revivable`, it
// begins again when a parent that failed it is rerun, or at once if that has happened meanwhile.
Result<Changed> end_job(Database& database, const control::JobInfo& job, bool revivable);

// For a job that has had its first success, on which those that follow it task by task can start.
Status wake_followers(Database& database, AppId id);

// Gives its tasks that have not succeeded their retries anew, and revives what its failure ended.
Result<Changed> rerun_job(Database& database, AppId id);

}  // namespace bobbin::store
