// What may start while room is set aside for another, and when that one is promised to start.
#include <gmock/gmock.h>

#include <random>

#include "tests/scheduler/workstation.h"

namespace bobbin::testing {
namespace {

using namespace std::chrono_literals;
using ::testing::HasSubstr;
using ::testing::Not;

// No container is started until it ends, so that no node owes a report meanwhile.
class Backfilling : public ::testing::TestWithParam<const char*> {
 protected:
  Workstation machine{GetParam()};
};

TEST_P(Backfilling, a_task_starts_if_it_ends_by_the_promised_time) {
  machine.add_node(4);
  const AppId first = machine.run({.cores = 2, .limit = 60s});
  const AppId wide = machine.run({.cores = 4});
  machine.run({.cores = 3});
  const AppId endless = machine.run({});
  machine.advance(20s);
  const AppId late = machine.run({.limit = 41s});
  const AppId brief = machine.run({.limit = 40s});
  EXPECT_EQ(machine.running(endless) + machine.running(late), 0);
  EXPECT_EQ(machine.running(brief), 1);
  EXPECT_THAT(machine.explain(wide), HasSubstr("it is promised to start within 40"));
  EXPECT_EQ(machine.why(late), WaitReason::kReservedAway);
  machine.finish_one(brief);
  machine.finish_one(first);
  EXPECT_EQ(machine.running(wide), 1);
}

TEST_P(Backfilling, any_task_may_have_what_the_reservation_will_not_need) {
  machine.add_node(3);
  machine.add_node(3);
  const AppId first = machine.run({.cores = 3, .limit = 60s});
  const AppId gang = machine.run({.gang = 4});
  const AppId endless = machine.run({}, 10);
  EXPECT_EQ(machine.running(endless), 2);
  machine.finish_one(first);
  EXPECT_EQ(machine.running(gang), 4);
}

TEST_P(Backfilling, a_container_without_a_limit_promises_nothing) {
  machine.add_node(4);
  machine.run({.limit = 60s});
  const AppId endless = machine.run({});
  const AppId wide = machine.run({.cores = 4});
  const AppId brief = machine.run({.limit = 1s});
  EXPECT_EQ(machine.running(brief), 0);
  EXPECT_THAT(machine.explain(wide), Not(HasSubstr("promised")));
  machine.finish_one(endless);
  EXPECT_EQ(machine.running(brief), 1);
}

TEST_P(Backfilling, an_early_exit_brings_the_promise_forward) {
  machine.add_node(4);
  const AppId slow = machine.run({.limit = 50s});
  machine.run({.limit = 10s});
  const AppId wide = machine.run({.cores = 4});
  machine.run({});
  machine.finish_one(slow);
  EXPECT_EQ(machine.running(machine.run({.limit = 30s})), 0);
  EXPECT_THAT(machine.explain(wide), HasSubstr("within 10"));
}

TEST_P(Backfilling, nothing_is_slipped_in_behind_an_overdue_container) {
  machine.add_node(2);
  const AppId overdue = machine.run({.limit = 10s});
  machine.run({.cores = 2});
  machine.run({});
  machine.advance(11s);
  EXPECT_EQ(machine.running(machine.run({.limit = 1ms})), 0);
  machine.finish_one(overdue);
  machine.on_writer([](ResourceManager& manager) { EXPECT_EQ(manager.promises().broken, 1); });
}

TEST_P(Backfilling, a_shorter_limit_lets_a_waiting_ask_in) {
  machine.add_node(2);
  machine.run({.limit = 10s});
  machine.run({.cores = 2});
  const AppId app = machine.run({.limit = 1h});
  machine.want(app, {.limit = 5s}, 1);
  EXPECT_EQ(machine.running(app), 1);
}

TEST_P(Backfilling, idle_gpus_are_filled_too) {
  machine.add_node(8, 2);
  machine.run({.gpus = 1, .limit = 30s});
  const AppId wide = machine.run({.gpus = 2});
  EXPECT_EQ(machine.running(machine.run({.gpus = 0.5})), 0);
  EXPECT_EQ(machine.running(machine.run({.gpus = 1, .limit = 30s})), 1);
  EXPECT_THAT(machine.explain(wide), HasSubstr("time limits will free those within 30"));
}

TEST_P(Backfilling, a_recovered_container_counts_with_the_time_that_it_has_left) {
  machine.add_node(2);
  const AppId old = machine.submit({.user_name = "u"});
  const Demand demand = machine.demand_of({});
  const engine::Part part{{0}, demand.reserved};
  machine.on_writer([&](ResourceManager& manager) {
    EXPECT_TRUE(manager.recover(old, {}, demand, {}, {&part, 1}, true, 20s));
  });
  machine.run({.cores = 2});
  EXPECT_EQ(machine.running(machine.run({.limit = 21s})), 0);
  EXPECT_EQ(machine.running(machine.run({.limit = 20s})), 1);
}

// The test works out each start for itself, from the limits of the tasks that it has seen granted.
TEST_P(Backfilling, no_reservation_starts_later_than_the_limits_allowed) {
  constexpr std::int64_t kCores = 12;
  const SharedRules rules = workstation_rules(GetParam());
  int checked = 0;
  int backfilled = 0;
  for (std::uint64_t seed = 1; seed <= 20 && !HasFailure(); ++seed) {
    SCOPED_TRACE("seed " + std::to_string(seed));
    std::mt19937_64 random(seed);
    Workstation cluster(rules);
    for (std::int64_t cores = 0; cores < kCores; cores += 4) cluster.add_node(4);
    std::map<AppId, Task> tasks;
    std::map<AppId, Instant> due;
    std::multimap<Instant, ContainerId> limits;
    std::multimap<Instant, ContainerId> exits;
    std::size_t seen = 0;
    const auto look = [&] {
      for (; seen < cluster.grants.size(); ++seen) {
        const notice::ContainerGranted& grant = cluster.grants[seen];
        if (const auto promise = due.extract(grant.app)) {
          EXPECT_LE(cluster.now(), promise.mapped());
          ++checked;
        }
        backfilled += due.empty() ? 0 : 1;
        const Duration limit = tasks[grant.app].limit;
        limits.emplace(cluster.now() + limit, grant.container);
        exits.emplace(cluster.now() + limit / static_cast<int>(1 + random() % 2), grant.container);
      }
      std::erase_if(limits, [&](auto& each) { return cluster.ended.contains(each.second); });
      cluster.tell(event::Survey{});
      for (const auto& [id, app] : cluster.apps) {
        if (app.waiting != WaitReason::kReserving) continue;
        double busy = 0;
        auto last = limits.rbegin();
        for (;; ++last) {
          busy += tasks[cluster.containers.at(last->second).app].cores;
          if (busy + tasks[id].cores * tasks[id].gang > kCores) break;
        }
        Instant& start = due.try_emplace(id, kNever).first->second;
        start = std::min(start, last->first);
      }
    };
    for (int jobs = 0; jobs < 60 || !exits.empty(); look()) {
      const Duration gap = jobs < 60 ? std::chrono::seconds(random() % 8) : Duration(1000h);
      if (!exits.empty() && exits.begin()->first <= cluster.now() + gap) {
        cluster.advance(exits.begin()->first - cluster.now());
        cluster.finish(exits.extract(exits.begin()).mapped());
        continue;
      }
      cluster.advance(gap);
      const Task task{.cores = static_cast<double>(1 << random() % 3),
                      .gang = static_cast<std::uint32_t>(1 + random() % 3),
                      .limit = std::chrono::seconds(1 << random() % 6)};
      tasks[cluster.run(task)] = task;
      ++jobs;
    }
    EXPECT_TRUE(due.empty());
  }
  EXPECT_GT(checked, 100);
  EXPECT_GT(backfilled, 100);
}

INSTANTIATE_TEST_SUITE_P(Policies, Backfilling,
                         ::testing::Values("share", "capacity", "dominant", "fair", "sjf"),
                         policy_of_test);

}  // namespace
}  // namespace bobbin::testing
