#include "am/batch/plan.h"

#include <fmt/core.h>

#include <algorithm>

namespace bobbin::batch {
namespace {

Status claim_files(const Task& task, std::uint64_t number, PathClaims& claims) {
  if (task.fault) return {};
  BOBBIN_TRY(claims.claim(task.out_path, number));
  return claims.claim(task.err_path, number);
}

}  // namespace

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

Status Plan::check_files() const {
  if (!recipe_.claims_files()) return {};
  PathClaims claims;
  const std::uint64_t count = std::min(items_.available(), kMaxCheckedTasks);
  for (std::uint64_t index = 0; index < count; ++index) {
    BOBBIN_TRY(claim_files(peek(index), index + 1, claims));
  }
  // An item that is yet to arrive cannot change this one.
  return items_.closed() ? Status() : claims.claim(recipe_.fixed_file(), count + 1);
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
  if (!recipe_.claims_files()) return task;
  if (const Status claimed = claim_files(task, next_, claims_); !claimed) {
    task.fault = claimed.error();
    task.skip = Skip::kNo;
  }
  return task;
}

bool Plan::exhausted() const { return items_.closed() && next_ >= items_.available(); }

std::uint64_t Plan::known() const { return items_.total().value_or(items_.available()); }

}  // namespace bobbin::batch
