#include "am/batch/attempt.h"

#include <algorithm>

namespace bobbin::batch {

Attempt::Attempt(Plan plan, Terms terms)
    : plan_(std::move(plan)),
      terms_(std::move(terms)),
      batch_(*this, {.capacity = plan_.machine().capacity,
                     .max_running = terms_.max_running,
                     .retries = terms_.order.retries,
                     .halt = terms_.order.halt,
                     .restart = terms_.order.restart,
                     .follows = terms_.follows,
                     .stores_skips = true,
                     .learns_memory = plan_.recipe().learns_memory(),
                     .room = plan_.machine().ceiling.room(true),
                     .gang = terms_.order.gang}) {
  if (known() > 0) unheard_[1] = known();
  if (terms_.follows == AppId{}) let_through({1, known()});
  batch_.lose_server();
}

void Attempt::hear(const am::FromServer& message) {
  if (const auto* past = std::get_if<am::Recalled>(&message)) past_.push_back(*past);
  if (const auto* parent = std::get_if<am::ParentSucceeded>(&message)) {
    let_through({parent->first.value, parent->last.value});
  }
  if (std::holds_alternative<am::ParentEnded>(message)) parent_ended_ = true;
  if (std::holds_alternative<am::Resynced>(message)) credit();
  batch_.hear(message);
}

// The parent may tell of a task twice.
void Attempt::let_through(Range range) {
  auto at = unheard_.upper_bound(range.first);
  if (at != unheard_.begin() && std::prev(at)->second >= range.first) --at;
  while (at != unheard_.end() && at->first <= range.last) {
    const auto [first, last] = *at;
    at = unheard_.erase(at);
    open_.push_back({std::max(first, range.first), std::min(last, range.last)});
    if (first < range.first) unheard_[first] = range.first - 1;
    if (last > range.last) at = unheard_.emplace(range.last + 1, last).first;
  }
}

const am::Recalled* Attempt::past_of(std::uint64_t key) const {
  const auto found = std::ranges::lower_bound(past_, TaskKey{key}, {}, &am::Recalled::last);
  return found != past_.end() && found->first.value <= key ? &*found : nullptr;
}

// These three are as Batch::judge would have found.
std::uint32_t Attempt::failures_of(const am::Recalled& past) const {
  const Rules& rules = batch_.rules();
  if (!rules.learns_memory || past.shortages == 0) return past.failures;
  return past.failures - past.shortages + (past.short_mb >= rules.room.memory_mb() ? 1 : 0);
}

bool Attempt::has_failed(const am::Recalled& past) const {
  return !past.succeeded && terms_.order.restart == Restart::kNever &&
         (failures_of(past) > terms_.order.retries || past.losses > kMaxReruns);
}

bool Attempt::is_settled(const am::Recalled& past) const {
  return past.dropped || has_failed(past) ||
         (past.succeeded && !anew_ && terms_.order.restart != Restart::kAlways);
}

void Attempt::credit() {
  if (terms_.order.gang && adopted_.empty()) {
    std::uint64_t done = 0;
    for (const am::Recalled& past : past_) {
      if (past.succeeded) done += past.last.value - past.first.value + 1;
    }
    anew_ =
        done < known() &&
        std::ranges::none_of(
            past_, [this](const am::Recalled& past) { return past.dropped || has_failed(past); });
  }
  std::uint64_t succeeded = 0;
  std::uint64_t failed = 0;
  std::uint64_t dropped = 0;
  for (const am::Recalled& past : past_) {
    if (!is_settled(past)) continue;
    const auto running = std::distance(adopted_.lower_bound(past.first.value),
                                       adopted_.upper_bound(past.last.value));
    std::uint64_t& count = past.succeeded ? succeeded : has_failed(past) ? failed : dropped;
    count += past.last.value - past.first.value + 1 - running;
  }
  batch_.credit(succeeded, failed, dropped);
}

std::optional<Task> Attempt::next() {
  while (!open_.empty() || (parent_ended_ && !unheard_.empty())) {
    const bool failed_before = open_.empty();
    Range range =
        failed_before ? Range{unheard_.begin()->first, unheard_.begin()->second} : open_.front();
    const std::uint64_t key = range.first;
    const am::Recalled* past = past_of(key);
    const bool settled = past != nullptr && is_settled(*past);
    range.first = (settled ? past->last.value : key) + 1;
    if (failed_before) {
      unheard_.erase(unheard_.begin());
      if (range.first <= range.last) unheard_[range.first] = range.last;
    } else {
      open_.pop_front();
      if (range.first <= range.last) open_.push_front(range);
    }
    if (settled || adopted_.contains(key)) continue;
    Task task = take({key});
    adopted_.erase(key);
    if (failed_before) task.skip = Skip::kParentFailed;
    return task;
  }
  return std::nullopt;
}

Task Attempt::take(TaskKey key) {
  adopted_.insert(key.value);
  Task task = plan_.peek(key.value - 1);
  task.key = key;
  if (const am::Recalled* past = past_of(key.value)) {
    task.past = {past->tries, failures_of(*past), past->losses, past->short_mb};
    task.skip = Skip::kNo;  // its own record counts, not an earlier job's
  }
  if (const auto word = terms_.order.script_word; word && *word < task.arguments.size()) {
    task.arguments[*word] = terms_.script;
  }
  return task;
}

bool Attempt::exhausted() const { return open_.empty() && unheard_.empty(); }

}  // namespace bobbin::batch
