#include "am/batch/plan.h"

#include <fmt/core.h>

#include <algorithm>

namespace bobbin::batch {
namespace {

// Checking this many delays the start by under a tenth of a second. A later task with a fault fails
// alone, when its turn comes.
constexpr std::uint64_t kMaxCheckedTasks = 100'000;

}  // namespace

Result<Plan> Plan::make(Recipe recipe, Items items) {
  BOBBIN_TRY(recipe.bind(items.sources()));
  return Plan(std::move(recipe), std::move(items));
}

Status Plan::check() const {
  const bool each = recipe_.faults_vary();
  const std::uint64_t count = std::min(items_.available(), each ? kMaxCheckedTasks : 1);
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

Task Plan::peek(std::uint64_t index) const {
  return recipe_.make(items_.row(index), index + 1, machine_);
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
