#include "am/batch/pace.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "core/protocol/am.h"

namespace bobbin::batch {
namespace {

using namespace std::chrono_literals;
using Seconds = std::chrono::duration<double>;

// A round trip costs a longer task under a thousandth of its time.
constexpr Duration kShortTask = 100ms;
// Outlasts the few time slices that a waking AM may wait for on a machine with every core busy.
constexpr Seconds kWindow = 20ms;
// Exits fade by e in this time, so the window follows a change of pace within a tenth of a second.
constexpr Seconds kMemory = 40ms;
// The server should still hold two thirds of the launches when a doze ends.
constexpr double kDozeShare = 1.0 / 3;
// A shorter doze saves few wake-ups, and a longer one would delay output and retries.
constexpr Seconds kShortestDoze = 1ms;
constexpr Seconds kLongestDoze = 8ms;

}  // namespace

void Pace::note_exit(Duration wall_time) {
  if (wall_time < kShortTask) ++new_exits_;
}

void Pace::advance(Instant now) {
  const Duration passed = now - std::exchange(last_, now);
  if (new_exits_ > 0) latest_gap_ = passed / new_exits_;
  recent_exits_ *= std::exp(-Seconds(passed) / kMemory);
  recent_exits_ += static_cast<double>(std::exchange(new_exits_, 0));
}

std::size_t Pace::window() const {
  return std::min(static_cast<std::size_t>(recent_exits_ * (kWindow / kMemory)),
                  am::kMaxQueuedLaunches);
}

Duration Pace::doze(std::size_t queued) const {
  // With fewer, chance alone could empty the queue during a doze.
  constexpr std::size_t kDeepWindow = 8;
  if (std::min(window(), queued) < kDeepWindow) return {};
  const Seconds gap = std::min<Seconds>(kMemory / recent_exits_, latest_gap_);
  const Seconds spare = gap * static_cast<double>(queued) * kDozeShare;
  if (spare < kShortestDoze) return {};
  return std::chrono::round<Duration>(std::min(spare, kLongestDoze));
}

}  // namespace bobbin::batch
