#include "core/model/reasons.h"

#include "core/base/enum_name.h"

namespace bobbin {

std::string_view name(EndReason reason) {
  return enum_name(
      reason, {"exited", "signal", "out of memory", "time limit", "launch failed", "log failed",
               "stopped", "lost", "preempted", "released", "expired", "parent failed"});
}

std::string_view explain(WaitReason reason) {
  return enum_name(reason, {"", "running tasks hold the cores or memory that it needs",
                            "cores and memory are being set aside for it as tasks end",
                            "what is free is set aside for a larger task", "it is next in line",
                            "it runs as many tasks at once as it allows itself (-j)",
                            "its queue or user is at a limit of the scheduling policy",
                            "the only room is on nodes that it has blacklisted",
                            "the nodes now in service are too small for it",
                            "its command or AM is suspended or not reading its channel",
                            "the only room is on other nodes than it asks for",
                            "running tasks hold the GPUs or other named resources that it needs",
                            "there is not yet room for all its tasks to start together",
                            "there is room for all its tasks, but not on one node or in one rack",
                            "its tasks start together, and some are not yet asked for"});
}

}  // namespace bobbin
