#include "scheduler/policy/fair/starvation.h"

#include "scheduler/policy/fair/order.h"

namespace bobbin::fair {
namespace {

constexpr Resource kNothing;

float fraction(std::int64_t part, std::int64_t whole) {
  return whole > 0 ? static_cast<float>(part) / static_cast<float>(whole) : 0;
}

}  // namespace

std::vector<App*> Starvation::review(Instant now) {
  now_ = now;
  assessed_epoch_ = 0;
  std::vector<App*> starved;
  const bool busy = cluster_is_busy();
  if (!busy && !books_.options().native) return starved;
  for (Queue& leaf : books_.queues()) {
    if (!leaf.leaf) continue;
    assess(leaf);
    for (const auto& [key, app] : line_) {
      if (busy && app->listed && now_ >= app->paused_until) starved.push_back(app);
    }
  }
  std::ranges::sort(starved, {}, [](const App* app) {
    return std::pair((app->short_of_share + app->short_of_minimum).amounts, app->share->id);
  });
  return starved;
}

void Starvation::catch_up() {
  if (books_.options().native || !books_.options().preempts || !cluster_is_busy()) return;
  if (std::exchange(assessed_epoch_, books_.epoch()) != books_.epoch()) {
    for (Queue& queue : books_.queues()) books_.note_change(queue);
  }
  while (Queue* queue = books_.take_changed()) {
    if (queue->leaf) assess(*queue);
  }
}

void Starvation::resume(Instant now) {
  now_ = now;
  if (!books_.options().native) return;
  for (Queue& queue : books_.queues()) queue.last_at_minimum = now;
}

bool Starvation::cluster_is_busy() const {
  const Resource& used = books_.root().used();
  const Resource& cluster = books_.cluster();
  return std::max(fraction(used.memory_mb(), cluster.memory_mb()),
                  fraction(used.millicores(), cluster.millicores())) >
         books_.options().busy_threshold;
}

bool Starvation::is_starved(App& app) {
  return app.short_of_minimum != kNothing ||
         is_below(app.order(), app.used(), sure_share(app), books_.cluster());
}

Resource Starvation::sure_share(App& app) {
  // Each level of the tree may round a share up by one, and each task's charge is rounded down.
  constexpr std::int64_t kLevels = 8;
  const Resource& share = books_.fair_share(app);
  if (!books_.options().native) return share;
  return less(share, Resource::of(kLevels + app.share->containers, kLevels));
}

Resource Starvation::due(App& app) {
  return each_min(scaled(sure_share(app), app.queue->settings->fair_threshold, Round::kDown,
                         books_.options().native),
                  app.used() + app.wanted());
}

Resource Starvation::below_minimum(const Queue& leaf) const {
  Resource demand = leaf.used() + leaf.wanted;
  for (const App* app : leaf.apps) demand -= app->share->wanted - app->wanted();
  return minus(each_min(leaf.settings->minimum, demand), leaf.used());
}

void Starvation::assess(Queue& leaf) {
  line_up(leaf);
  Resource for_shares;
  for (const auto& [key, app] : line_) {
    assess_share(*app);
    app->listed = app->short_of_share != kNothing;
    if (!app->listed && !books_.options().native) break;
    for_shares += app->short_of_share;
  }
  const Resource lack = below_minimum(leaf);
  if (lack == kNothing) leaf.last_at_minimum = now_;
  const bool overdue = expired(leaf.last_at_minimum, leaf.settings->minimum_timeout);
  hand_out(minus(overdue ? lack : kNothing, for_shares));
}

// Hadoop leaves the records of those that are not in line as they were.
void Starvation::line_up(Queue& leaf) {
  const bool native = books_.options().native;
  line_.clear();
  for (App* app : leaf.apps) {
    app->listed = false;
    if (app->takes() > 0 && (native || now_ >= app->paused_until)) {
      line_.emplace_back(books_.key(*app), app);
    } else if (native) {
      app->short_of_share = app->short_of_minimum = {};
      app->last_at_share = now_;
    }
  }
  std::ranges::sort(line_, [](const auto& a, const auto& b) {
    return std::tie(a.first, a.second->share->id) < std::tie(b.first, b.second->share->id);
  });
}

void Starvation::assess_share(App& app) {
  const Resource owed = due(app);
  const bool below = is_below(app.order(), app.used(), owed, books_.cluster());
  if (!below) app.last_at_share = now_;
  const bool overdue = below && expired(app.last_at_share, app.queue->settings->fair_timeout);
  app.short_of_share = overdue ? minus(owed, app.used()) : kNothing;
}

// Gives what a leaf lacks of its minimum to its applications, in their order.
void Starvation::hand_out(Resource lack) {
  for (const auto& [key, app] : line_) {
    app->short_of_minimum = {};
    if (lack == kNothing) continue;
    app->listed = true;
    const Resource wants = minus(app->wanted(), app->short_of_share);
    if (books_.options().native) {
      app->short_of_minimum = each_min(wants, lack);
    } else if (is_smaller(app->order(), lack, wants, books_.cluster())) {
      // Hadoop gives it what it wants beyond the lack, and not the lack.
      app->short_of_minimum = minus(wants, std::exchange(lack, kNothing));
      continue;
    } else {
      app->short_of_minimum = wants;
    }
    lack = minus(lack, app->short_of_minimum);
  }
}

}  // namespace bobbin::fair
