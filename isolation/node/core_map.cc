#include "isolation/node/core_map.h"

#include <algorithm>
#include <array>
#include <set>

#include "core/model/resource.h"

namespace bobbin {
namespace {

constexpr std::array kLevels{&Core::package, &Core::numa, &Core::l3, &Core::l2};

}  // namespace

CoreMap::CoreMap(std::vector<Core> cores)
    : cores_(std::move(cores)), uses_(cores_.size(), Use::kIdle), idle_(cores_.size()) {
  std::set<std::uint32_t> kinds;
  for (const Core& core : cores_) kinds.insert(core.kind);
  kinds_.assign(kinds.begin(), kinds.end());
}

std::size_t CoreMap::idle_in(Range range) const {
  return std::count(uses_.begin() + range.begin, uses_.begin() + range.end, Use::kIdle);
}

// The tightest that has room, which keeps larger gaps for larger containers; else the roomiest.
CoreMap::Range CoreMap::best_group(Range range, std::size_t level, std::size_t count) const {
  Range best;
  std::size_t best_room = 0;
  for (Range group{range.begin, range.begin}; group.begin < range.end; group.begin = group.end) {
    const std::uint32_t id = cores_[group.begin].*kLevels[level];
    while (group.end < range.end && cores_[group.end].*kLevels[level] == id) ++group.end;
    const std::size_t room = idle_in(group);
    if (best_room < count ? room > best_room : room >= count && room < best_room) {
      best = group;
      best_room = room;
    }
    if (best_room == count) break;
  }
  return best;
}

void CoreMap::pack(Range range, std::size_t level, std::size_t count, Cores& taken) {
  if (level == kLevels.size()) {
    for (std::uint32_t core = range.begin; count > 0; ++core) {
      if (uses_[core] != Use::kIdle) continue;
      uses_[core] = Use::kOwned;
      taken.push_back(core);
      --count;
    }
    return;
  }
  while (count > 0) {
    const Range group = best_group(range, level, count);
    const std::size_t here = std::min(count, idle_in(group));
    pack(group, level + 1, here, taken);
    count -= here;
  }
}

std::size_t CoreMap::idle_of_kind(std::uint32_t kind) const {
  std::size_t count = 0;
  for (std::size_t core = 0; core < cores_.size(); ++core) {
    if (uses_[core] == Use::kIdle && cores_[core].kind == kind) ++count;
  }
  return count;
}

template <class Choose>
void CoreMap::among_kind(std::uint32_t kind, Choose choose) {
  for (std::size_t core = 0; core < cores_.size(); ++core) {
    if (uses_[core] == Use::kIdle && cores_[core].kind != kind) uses_[core] = Use::kPassedOver;
  }
  choose();
  std::ranges::replace(uses_, Use::kPassedOver, Use::kIdle);
}

void CoreMap::take(std::size_t count, Cores& taken) {
  pack({0, static_cast<std::uint32_t>(cores_.size())}, 0, count, taken);
  idle_ -= count;
}

CoreMap::Cores CoreMap::own(std::size_t count) {
  BOBBIN_CHECK(count <= idle_);
  Cores taken;
  if (kinds_.size() == 1) {
    take(count, taken);
    return taken;
  }
  // Threads that wait for each other all run at the pace of the slowest.
  auto kind = std::ranges::find_if(kinds_, [&](auto each) { return idle_of_kind(each) >= count; });
  if (kind == kinds_.end()) kind = kinds_.begin();
  for (; taken.size() < count; ++kind) {
    const std::size_t here = std::min(count - taken.size(), idle_of_kind(*kind));
    among_kind(*kind, [&] { take(here, taken); });
  }
  return taken;
}

void CoreMap::grow(Cores& owned, std::size_t count) {
  if (!owned.empty() && idle_of_kind(cores_[owned.front()].kind) >= count) {
    return among_kind(cores_[owned.front()].kind, [&] { take_near(count, owned); });
  }
  take_near(count, owned);
}

void CoreMap::take_near(std::size_t count, Cores& owned) {
  // Level by level, from the caches that it already has outwards.
  for (std::size_t shared = kLevels.size(); shared > 0; --shared) {
    const auto near = [&](std::uint32_t core) {
      return std::ranges::any_of(owned, [&](std::uint32_t other) {
        return std::all_of(kLevels.begin(), kLevels.begin() + shared,
                           [&](auto level) { return cores_[core].*level == cores_[other].*level; });
      });
    };
    for (std::uint32_t core = 0; core < uses_.size() && count > 0; ++core) {
      if (uses_[core] != Use::kIdle || !near(core)) continue;
      uses_[core] = Use::kOwned;
      owned.push_back(core);
      --idle_;
      --count;
    }
  }
  const Cores far = own(count);
  owned.insert(owned.end(), far.begin(), far.end());
}

void CoreMap::reclaim(const Cores& cores) {
  for (const std::uint32_t core : cores) uses_[core] = Use::kOwned;
  idle_ -= cores.size();
}

void CoreMap::disown(const Cores& cores) {
  for (const std::uint32_t core : cores) uses_[core] = Use::kIdle;
  idle_ += cores.size();
}

void CoreMap::share(std::int64_t millicores) {
  shared_millicores_ += millicores;
  const std::size_t wanted = (shared_millicores_ + kMilli - 1) / kMilli;
  for (; pool_.size() > wanted; pool_.pop_back(), ++idle_) uses_[pool_.back()] = Use::kIdle;
  // From the far end, away from owned cores. An exit and a start then leave the pool as it was.
  for (std::size_t core = cores_.size(); pool_.size() < wanted; --core) {
    BOBBIN_CHECK(core > 0);
    if (uses_[core - 1] != Use::kIdle) continue;
    uses_[core - 1] = Use::kPool;
    pool_.push_back(core - 1);
    --idle_;
  }
}

CoreMap::Cores CoreMap::shared(bool elastic) const {
  // A container that was granted no CPU at all has no pool, and must still run somewhere.
  const bool with_idle = elastic || pool_.empty();
  const bool with_owned = pool_.empty() && idle_ == 0;
  Cores cores;
  for (std::uint32_t core = 0; core < uses_.size(); ++core) {
    const Use use = uses_[core];
    if (use == Use::kPool || (use == Use::kIdle ? with_idle : with_owned)) cores.push_back(core);
  }
  return cores;
}

}  // namespace bobbin
