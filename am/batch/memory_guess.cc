#include "am/batch/memory_guess.h"

#include <algorithm>
#include <bit>
#include <tuple>

namespace bobbin::batch {
namespace {

// Less would save nothing, and a shell or an interpreter may need it.
constexpr std::int64_t kLeastGuessMb = 64;
// So many tries tell what is usual, and a job's own then tell it better than other jobs' do.
constexpr std::uint64_t kEnoughTries = 8;

// Up to the next of 4, 5, 6 or 7 times a power of two, so that a sweep has few distinct sizes.
std::int64_t next_rung(std::int64_t mb) {
  const auto step = static_cast<std::int64_t>(std::bit_floor(static_cast<std::uint64_t>(mb)) / 4);
  return step == 0 ? mb : (mb + step - 1) / step * step;
}

}  // namespace

// A peak counts the page cache, which fills any limit, so what sufficed is never exceeded.
std::int64_t MemoryGuess::need_of(const am::Peak& peak) const {
  if (peak.short_of_memory) return std::min(most_, 2 * std::max(peak.limit_mb, kLeastGuessMb));
  const std::int64_t with_margin = std::max(kLeastGuessMb, peak.used_mb + peak.used_mb / 5);
  return std::min({most_, with_margin, peak.limit_mb > 0 ? peak.limit_mb : most_});
}

void MemoryGuess::add(Needs& needs, const am::Peak& peak) const {
  constexpr double kShortestTry = 1e-3;
  // What sufficed is not rounded up, or a share that is no rung would never seem enough.
  const bool sufficed = peak.limit_mb > 0 && !peak.short_of_memory;
  needs[std::min({most_, next_rung(need_of(peak)), sufficed ? peak.limit_mb : most_})] +=
      std::max(kShortestTry, std::chrono::duration<double>(peak.wall_time).count());
}

void MemoryGuess::recall(std::span<const am::Peak> history) {
  for (const am::Peak& peak : history) {
    if (by_item_.try_emplace(peak.item, peak).second) add(earlier_, peak);
  }
}

void MemoryGuess::note(const am::Peak& peak) {
  add(own_, peak);
  if (++own_tries_ < kEnoughTries) add(earlier_, peak);
}

std::int64_t MemoryGuess::ample(std::int64_t need, std::int64_t share) const {
  if (need <= share) return std::min(share, next_rung(need + need / 2));
  return std::min(most_, next_rung(need));
}

std::int64_t MemoryGuess::usual(std::int64_t share) const {
  const Needs& needs = own_tries_ < kEnoughTries ? earlier_ : own_;
  const std::int64_t largest = needs.empty() ? 0 : needs.rbegin()->first;
  // Staying at the share costs this job nothing, so a few small tasks do not bring it down.
  if (largest <= share)
    return own_tries_ + by_item_.size() < kEnoughTries ? share : ample(largest, share);

  // In MB-seconds, taking it that a try runs out of memory only as it is about to end.
  const auto cost = [&](std::int64_t first) {
    double sum = 0;
    for (const auto& [need, seconds] : needs) {
      for (std::int64_t size = first;; size = after_shortage(size, share)) {
        sum += static_cast<double>(size) * seconds;
        if (size >= need) break;
      }
    }
    return sum;
  };
  std::int64_t best = share;
  double least = cost(share);
  for (auto at = needs.upper_bound(share); at != needs.end(); ++at) {
    const std::int64_t size = ample(at->first, share);
    if (const double sum = cost(size); sum < least) std::tie(best, least) = std::pair(size, sum);
  }
  return best;
}

std::optional<std::int64_t> MemoryGuess::for_item(std::string_view item, std::int64_t share) const {
  const auto found = by_item_.find(digest_of(item).low);
  if (found == by_item_.end()) return std::nullopt;
  const am::Peak& peak = found->second;
  return peak.short_of_memory ? after_shortage(peak.limit_mb, share) : ample(need_of(peak), share);
}

std::int64_t MemoryGuess::after_shortage(std::int64_t limit, std::int64_t share) const {
  if (2 * limit <= share) return share;
  return std::min(most_, next_rung(2 * limit));
}

}  // namespace bobbin::batch
