// The most that one container could ever be granted in a queue and under a label. The server
// refuses an ask above it, which would wait for ever, and an AM can size its tasks by it.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "core/channel/wire.h"
#include "core/model/demand.h"

namespace bobbin {

struct QueueMaximum {
  std::string queue;
  std::string setting;  // that makes it, if the policy names one
  Resource charged;
  BOBBIN_FIELDS(queue, setting, charged)
};

struct Ceiling {
  std::string label;  // may be empty
  Resource nodes;     // all with that label, in service or not
  // Of the queue and those above it, from the root down, where they are tighter than all before.
  std::vector<QueueMaximum> maximums;
  // The nodes of each shared label. An ask without a label may borrow them, whatever its maximums.
  std::vector<Resource> borrowed;
  BOBBIN_FIELDS(label, nodes, maximums, borrowed)

  // The capacity to give demand_for(): a task without memory is charged its cores' share of this.
  [[nodiscard]] const Resource& basis() const;
  // For a request that check_request() has passed. `names` are those of the named resources.
  [[nodiscard]] Status check(const Request& request, std::span<const std::string> names) const;
  // What tasks with, or without, a memory limit could hold between them. It counts borrowed nodes
  // only if there is nothing else.
  [[nodiscard]] Resource room(bool with_memory) const;
};

}  // namespace bobbin
