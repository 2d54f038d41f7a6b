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

  static constexpr std::chrono::seconds kReview{1};
  static constexpr std::chrono::seconds kWarning{3};

  explicit CappedPolicy(std::int64_t cores, Calls* calls = nullptr)
      : cap_(cores * kMilli), calls_(calls) {}

  [[nodiscard]] Traits traits() const override { return {}; }

  [[nodiscard]] SortKey key(const Share& share, const Resource& cluster) const override {
    if (calls_ != nullptr) ++calls_->keys;
    return SharePolicy().key(share, cluster);
  }

  [[nodiscard]] Refusal admit(const AskShare& ask) const override {
    if (calls_ != nullptr) ++calls_->admissions;
    const Share* queue = ask.parent->parent;
    const std::int64_t held = queue->charged.millicores();
    if (held >= cap_) return {.who = queue, .until = queue};
    if (held + ask.demand().charged.millicores() > cap_) return {.who = &ask, .until = queue};
    return {};
  }

  [[nodiscard]] Instant next_review() const override { return reviewed_ + kReview; }

  // The newest container of all, for as long as a queue that holds nothing wants something.
  [[nodiscard]] std::vector<Victim> victims() override {
    reviewed_ = ledger().now();
    bool starved = false;
    const Holding* newest = nullptr;
    for (const AppShare* app : ledger().apps()) {
      starved = starved || (app->parent->containers == 0 && app->wanted != Resource{});
      for (const Holding* held : ledger().holdings(*app)) {
        if (newest == nullptr || held->granted > newest->granted) newest = held;
      }
    }
    if (!starved || newest == nullptr) return {};
    if (victim_.container != newest->id) victim_ = {newest->id, reviewed_ + kWarning};
    return {victim_};
  }

 private:
  Instant reviewed_;
  Victim victim_;
  std::int64_t cap_;
  Calls* calls_;
};

}  // namespace bobbin::testing
