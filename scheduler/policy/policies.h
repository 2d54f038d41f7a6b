// The built-in policies, by name.
#pragma once

#include <memory>
#include <string_view>

#include "core/base/result.h"
#include "scheduler/policy/policy.h"

namespace bobbin {

Result<std::unique_ptr<Policy>> make_policy(std::string_view name);

}  // namespace bobbin
