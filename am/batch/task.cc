#include "am/batch/task.h"

#include <algorithm>
#include <limits>

namespace bobbin::batch {

std::uint64_t tasks_at_once(const Request& request, const Resource& capacity,
                            std::uint32_t max_running) {
  std::int64_t count = max_running > 0 ? max_running : std::numeric_limits<std::uint32_t>::max();
  for (std::size_t kind = 0; kind < Resource::kKinds; ++kind) {
    if (request.size[kind] > 0) count = std::min(count, capacity[kind] / request.size[kind]);
  }
  return count;
}

}  // namespace bobbin::batch
