// A policy with an admission test and victims, as Capacity or a plug-in would have: the default
// order, but no queue may hold more than a number of cores.
#pragma once

#include <algorithm>

#include "scheduler/policy/share.h"

namespace bobbin::testing {

class CappedPolicy final : public Policy {
 public:
  struct Calls {
    std::uint64_t keys = 0;
    std::uint64_t admissions = 0;
  };

  explicit CappedPolicy(std::int64_t cores, Calls* calls = nullptr)
      : cap_(cores * kMilli), calls_(calls) {}

  [[nodiscard]] Traits traits() const override { return {}; }

  [[nodiscard]] SortKey key(const Share& share, const Resource& cluster) const override {
    if (calls_ != nullptr) ++calls_->keys;
    return SharePolicy().key(share, cluster);
  }

  [[nodiscard]] Refusal admit(const Share& ask, const Demand& demand,
                              const Resource& /*cluster*/) const override {
    if (calls_ != nullptr) ++calls_->admissions;
    const Share* queue = ask.parent->parent;
    const std::int64_t held = queue->charged.millicores();
    if (held >= cap_) return {.who = queue, .until = queue};
    if (held + demand.charged.millicores() > cap_) return {.who = &ask, .until = queue};
    return {};
  }

  // The newest container of another queue, for the first ask whose queue holds nothing.
  [[nodiscard]] std::vector<ContainerId> victims(std::span<const Holding> held,
                                                 std::span<const Want> wanted,
                                                 const Resource& /*cluster*/) const override {
    const bool starved = std::ranges::any_of(
        wanted, [](const Want& want) { return want.ask->parent->parent->containers == 0; });
    if (!starved || held.empty()) return {};
    return {std::ranges::max(held, {}, &Holding::granted).container};
  }

 private:
  std::int64_t cap_;
  Calls* calls_;
};

}  // namespace bobbin::testing
