#include "core/base/enum_name.h"
#include "core/protocol/control.h"

namespace bobbin {

std::string_view name(IsolationLevel level) {
  return enum_name(level, {"cgroup", "tracked", "process"});
}

std::string_view control::name(JobState state) {
  return enum_name(state, {"waiting", "running", "succeeded", "failed", "cancelled", "held"});
}

}  // namespace bobbin
