#include "core/model/lifecycle.h"

#include "core/base/enum_name.h"

namespace bobbin {

std::string_view name(AppState state) {
  return enum_name(state, {"NEW", "SUBMITTED", "ACCEPTED", "RUNNING", "FINISHING", "FAILING",
                           "KILLING", "FINISHED", "FAILED", "KILLED"});
}

std::string_view name(AttemptState state) {
  return enum_name(state, {"NEW", "SUBMITTED", "SCHEDULED", "ALLOCATED", "LAUNCHED", "RUNNING",
                           "FINISHED", "FAILED", "KILLED"});
}

std::string_view name(ContainerState state) {
  return enum_name(state, {"NEW", "RESERVED", "ALLOCATED", "ACQUIRED", "RUNNING", "KILLING",
                           "COMPLETED", "EXPIRED", "RELEASED", "KILLED"});
}

std::string_view name(NodeState state) {
  return enum_name(state,
                   {"NEW", "RUNNING", "UNHEALTHY", "DECOMMISSIONING", "DECOMMISSIONED", "LOST"});
}

}  // namespace bobbin
