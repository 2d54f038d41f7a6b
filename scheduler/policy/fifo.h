// YARN's FifoScheduler: applications in order of arrival, each taking all that fits. One that does
// not fit is passed over. There are no queues, priorities, limits or reservations.
#pragma once

#include "scheduler/policy/policy.h"

namespace bobbin {

class FifoPolicy final : public Policy {
 public:
  [[nodiscard]] Traits traits() const override { return {.queues = false, .reserves = false}; }

  // Application ids grow with arrival, and ties go to the smaller id.
  [[nodiscard]] SortKey key(const Share& share, const Resource& /*cluster*/) const override {
    return {share.level == Level::kAsk ? static_cast<double>(share.priority) : 0};
  }
};

}  // namespace bobbin
