// How the batch AM finds its feet with a new server, or as a new attempt.
#include <algorithm>

#include "am/batch/batch.h"

namespace bobbin::batch {

std::vector<TaskTry> Batch::lose_server() {
  resyncing_ = true;
  outbox_.clear();
  for (const auto& [container, key] : std::exchange(starting_, {})) make_ready(key, live_.at(key));
  for (Lane& lane : lanes_) {
    for (const TaskKey key : std::exchange(lane.queued, {})) make_ready(key, live_.at(key));
    lane.grants = 0;
    lane.ask = {.id = lane.ask.id};
  }
  reported_ = {};
  if (history_ == History::kAsked) history_ = History::kUnasked;
  std::vector<TaskTry> doubts;
  for (auto& [key, live] : live_) {
    live.doubted = live.running;
    doubts.push_back({key, live.try_number});
  }
  return doubts;
}

void Batch::credit(std::uint64_t succeeded, std::uint64_t failed, std::uint64_t dropped) {
  counts_.stopped += dropped;
  counts_.dropped += dropped;
  counts_.succeeded += succeeded;
  counts_.failed += failed;
  if (failed > 0) halt_if_asked();
}

void Batch::on(const am::Adopted& adopted) {
  const TaskKey key = adopted.task.key;
  if (!live_.contains(key)) add_live(key, source_.take(key));
  Live& live = live_.at(key);
  live.try_number = adopted.task.number;
  live.doubted = false;
  if (std::exchange(live.running, true)) return;
  std::erase(lanes_[live.lane.value].ready, key);
  if (live.task.auto_memory && adopted.size.memory_mb() > 0) {
    set_memory(live, adopted.size.memory_mb());
  }
  waiting_bytes_ -= live.bytes;
  ++counts_.running;
}

void Batch::on(const am::Resynced& /*resynced*/) {
  resyncing_ = false;
  std::vector<TaskTry> lost;
  for (auto& [key, live] : live_) {
    if (std::exchange(live.doubted, false)) lost.push_back({key, live.try_number});
  }
  for (const TaskTry task : lost) {
    on(am::Completed{
        .task = task,
        .exit = {.reason = EndReason::kLost, .detail = "it did not outlive its server"}});
  }
  // The last server may have died before it acted on these.
  if (forwarded_ != 0 && counts_.running > 0) forward(forwarded_);
  if (phase_ == Phase::kFinishing) send_finish();
}

}  // namespace bobbin::batch
