#include "am/batch/plan.h"

#include <fmt/core.h>

#include <algorithm>

namespace bobbin::batch {

Status Plan::check(std::uint64_t most) const {
  const bool each = recipe_.faults_vary();
  const std::uint64_t count = std::min(items_.available(), each ? most : 1);
  for (std::uint64_t index = 0; index < count; ++index) {
    Task task = peek(index);
    if (!task.fault) continue;
    if (each) {
      task.fault->what = fmt::format("task {} ({}): {}", index + 1, task.item, task.fault->what);
    }
    return *task.fault;
  }
  return {};
}

Duration Plan::longest_time_limit() const {
  const std::uint64_t count =
      std::min(items_.available(), recipe_.time_varies() ? kMaxCheckedTasks : 1);
  Duration longest{};
  for (std::uint64_t index = 0; index < count; ++index) {
    longest = std::max(longest, peek(index).time_limit);
  }
  return longest;
}

Task Plan::peek(std::uint64_t index) const {
  Task task = recipe_.make(items_.row(index), index + 1, machine_);
  if (!task.fault && std::ranges::binary_search(done_, task.identity))
    task.skip = Skip::kDoneBefore;
  return task;
}

std::optional<Task> Plan::next() {
  if (next_ >= items_.available()) return std::nullopt;
  Task task = peek(next_++);
  items_.forget_before(next_);
  return task;
}

bool Plan::exhausted() const { return items_.closed() && next_ >= items_.available(); }

std::uint64_t Plan::known() const { return items_.total().value_or(items_.available()); }

}  // namespace bobbin::batch
