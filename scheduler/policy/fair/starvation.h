// Who has gone without its minimum or its fair share for long enough to preempt, and how much it
// lacks (App::short_of_share and short_of_minimum).
//
// For YARN's asks this is Hadoop's bookkeeping with all its accidents, since they decide who is
// killed. Native tasks get what that bookkeeping is meant to do: on a machine of a few cores, the
// accidents would leave them waiting for ever.
#pragma once

#include "scheduler/policy/fair/books.h"

namespace bobbin::fair {

class Starvation {
 public:
  explicit Starvation(Books& books) : books_(books) {}

  // Assesses everybody at this time, and returns the starved, least starved first.
  std::vector<App*> review(Instant now);
  // Assesses what has changed, as of the last review. That stands for an update of Hadoop's between
  // any two heartbeats. Native tasks wait for the next review instead.
  void catch_up();
  // Reviews stop while there is no application.
  void resume(Instant now);

  // Whether enough of the cluster is in use for preemption.
  [[nodiscard]] bool cluster_is_busy() const;
  // Below its share, or owed some of its queue's minimum: what entitles it to reserve a node.
  [[nodiscard]] bool is_starved(App& app);
  // Its fair share, less what rounding may have added to that or taken from its tasks' charges.
  [[nodiscard]] Resource sure_share(App& app);
  // The part of that for which it may preempt.
  [[nodiscard]] Resource due(App& app);
  // What the leaf lacks of its minimum, as far as it has use for that.
  [[nodiscard]] Resource below_minimum(const Queue& leaf) const;

 private:
  void assess(Queue& leaf);
  void line_up(Queue& leaf);
  void assess_share(App& app);
  void hand_out(Resource lack);
  [[nodiscard]] Resource minus(const Resource& amount, const Resource& held) const {
    return lacking(amount, held, books_.options().native);
  }
  [[nodiscard]] bool expired(Instant since, const std::optional<Duration>& timeout) const {
    return timeout && now_ - since >= *timeout;
  }

  Books& books_;
  Instant now_;
  std::uint64_t assessed_epoch_ = 0;
  std::vector<std::pair<SortKey, App*>> line_;  // of the leaf in hand
};

}  // namespace bobbin::fair
