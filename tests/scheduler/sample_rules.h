// One small Capacity and one small Fair configuration, for tests of the engine under any policy.
// Both have the leaves default, lab.a and lab.b, with limits, delays and preemption.
#pragma once

#include <string_view>

#include "scheduler/policy/rules.h"

namespace bobbin::testing {

// `policy` may also be one of bobbin.toml's. See RuleSource for `native`.
SharedRules sample_rules(std::string_view policy, bool native);

}  // namespace bobbin::testing
