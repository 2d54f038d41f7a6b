// A submitted job's attempt, given what a store would recall.
#include "am/batch/attempt.h"

#include <gtest/gtest.h>

#include <random>

#include "tests/am/fake_server.h"

namespace bobbin::batch {
namespace {

using namespace std::chrono_literals;
using Tries = std::vector<std::pair<std::uint64_t, std::uint64_t>>;

constexpr Resource kTwoCores = Resource::of(1 << 20, 2 * kMilli);
const TaskExit kSuccess{.wall_time = 1s};
const TaskExit kFailure{.exit_code = 1, .wall_time = 1s};

Plan plan_of(std::uint64_t tasks) {
  std::vector<Source> sources(1);
  sources[0].items = *ItemList::of_array("1-" + std::to_string(tasks));
  Recipe recipe = *Recipe::parse({.command = {"./step", "{}"}});
  EXPECT_TRUE(recipe.bind(sources));
  Plan plan(std::move(recipe), *Items::combine(std::move(sources)));
  plan.set_machine({kTwoCores});
  return plan;
}

struct Rig {
  Rig(std::uint64_t tasks, Attempt::Terms terms, const std::vector<am::FromServer>& past = {})
      : attempt(plan_of(tasks), std::move(terms)) {
    for (const am::FromServer& message : past) attempt.hear(message);
    tell(am::Resynced{});
  }

  void settle() {
    do {
      for (; !server.news.empty(); server.news.pop_front()) attempt.hear(server.news.front());
      wait = attempt.batch().step(time);
      for (const am::ToServer& message : std::exchange(attempt.batch().outbox(), {}))
        server.hear(message);
      server.schedule();
    } while (!server.news.empty());
  }
  void tell(const am::FromServer& message) {
    attempt.hear(message);
    settle();
  }
  void end_first(const TaskExit& exit) {
    server.end(server.containers.begin()->first, exit);
    settle();
  }
  void end_all(const TaskExit& exit) {
    while (!server.containers.empty()) end_first(exit);
  }
  [[nodiscard]] Tries started() const {
    Tries tries;
    for (const auto& container : server.started) {
      tries.emplace_back(container.launch->task.key.value, container.launch->task.number);
    }
    return tries;
  }

  Attempt attempt;
  testing::FakeServer server{kTwoCores};
  Instant time = Instant{} + 1h;
  Wait wait;
};

TEST(Attempt, runs_only_what_is_neither_finished_nor_running_and_keeps_count_of_retries) {
  Rig world(6, {{.retries = 1}},
            {am::Recalled{{1}, {2}, 1, true}, am::Recalled{{3}, {3}, 2, false, 2},
             am::Recalled{{4}, {4}, 1, false, 1}, am::Adopted{{99}, {{5}, 1}}});
  world.end_first(kFailure);
  world.end_all(kSuccess);
  EXPECT_EQ(world.started(), (Tries{{4, 2}, {6, 1}}));
  EXPECT_FALSE(world.server.outcome);
  world.tell(am::Completed{{99}, {}, {{5}, 1}, kSuccess});
  EXPECT_EQ(world.server.outcome, am::Outcome::kFailed);
  EXPECT_EQ(world.server.progress.back().succeeded, 4);
  EXPECT_EQ(world.server.progress.back().failed, 2);
}

TEST(Attempt, a_follower_runs_just_what_succeeded_in_its_parent_however_that_is_told) {
  constexpr std::uint64_t kTasks = 40;
  for (unsigned seed = 0; seed < 50; ++seed) {
    std::mt19937 random(seed);
    Rig world(kTasks, {.follows = {7}});
    std::set<std::pair<std::uint64_t, std::uint64_t>> passed;
    for (int i = 0; i < 8; ++i) {
      const std::uint64_t first = 1 + random() % kTasks;
      const std::uint64_t last = std::min(first + random() % 4, kTasks);
      for (std::uint64_t key = first; key <= last; ++key) passed.emplace(key, 1);
      world.tell(am::ParentSucceeded{{first}, {last}});
      if (random() % 2 == 0) world.end_all(kSuccess);
    }
    world.tell(am::ParentEnded{});
    world.end_all(kSuccess);
    Tries started = world.started();
    std::ranges::sort(started);
    EXPECT_EQ(started, Tries(passed.begin(), passed.end())) << "seed " << seed;
    EXPECT_EQ(world.server.checkpoints.size(), kTasks - passed.size()) << "seed " << seed;
    EXPECT_EQ(world.server.outcome, am::Outcome::kCancelled) << "seed " << seed;
  }
}

TEST(Attempt, a_services_pause_doubles_and_is_short_again_after_a_long_run) {
  Rig world(1, {{.restart = Restart::kAlways, .script_word = 0}, "/copy"});
  for (const auto& [ran, pause] :
       {std::pair<Duration, Duration>(1s, kFirstPause), {1s, 2 * kFirstPause}, {1h, kFirstPause}}) {
    world.end_first({.wall_time = ran});
    world.time += pause - 1ms;
    world.settle();
    ASSERT_TRUE(world.server.containers.empty());
    world.time += 1ms;
    world.settle();
    ASSERT_EQ(world.server.containers.size(), 1);
  }
  EXPECT_EQ(world.server.started.back().launch->arguments.front(), "/copy");
}

}  // namespace
}  // namespace bobbin::batch
