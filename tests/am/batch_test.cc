// The batch AM against a fake server, tick by tick.
#include "am/batch/batch.h"

#include <gtest/gtest.h>

#include <functional>
#include <random>

#include "tests/am/batch_world.h"

namespace bobbin::batch {
namespace {

using namespace toy;

const TaskExit kSuccess{.wall_time = 1min};
const TaskExit kFailure{.exit_code = 1, .wall_time = 1min};
const TaskExit kLoss{.reason = EndReason::kLost, .wall_time = 1min};
const TaskExit kPreemption{.reason = EndReason::kPreempted, .wall_time = 1min};

TEST(Batch, the_first_wave_starts_without_a_round_trip_and_long_tasks_leave_nothing_queued) {
  World world(4);
  world.settle();
  EXPECT_EQ(world.started(), (Keys{1, 2}));
  EXPECT_EQ(world.server.round_trips, 0);
  world.end(2, kSuccess);
  EXPECT_EQ(world.server.round_trips, 1);
  EXPECT_EQ(world.server.queued(), 0);
  EXPECT_EQ(world.server.wanted(), 1);
  EXPECT_EQ(world.batch.first_unended().value, 1);
  for (const std::uint64_t key : {1, 3, 4}) world.end(key, kSuccess);
  EXPECT_TRUE(world.batch.finished());
  EXPECT_EQ(world.server.outcome, am::Outcome::kSucceeded);
  EXPECT_EQ(world.server.progress.back().succeeded, 4);
}

TEST(Batch, short_tasks_start_in_order_with_few_round_trips_and_few_wakes) {
  constexpr std::uint64_t kCount = 20'000;
  World world(kCount);
  world.run_quickly(kCount);
  EXPECT_TRUE(world.batch.finished());
  EXPECT_EQ(world.batch.counts().succeeded, kCount);
  EXPECT_TRUE(std::ranges::is_sorted(world.started()));
  EXPECT_LT(world.server.round_trips, 10);
  EXPECT_LT(world.wakes, kCount / 15);
  EXPECT_LT(world.server.progress.size(), 110);  // five seconds' worth
}

TEST(Batch, a_trillion_tasks_are_made_only_as_they_are_needed) {
  World world(1'000'000'000'000);
  world.run_quickly(5000);
  EXPECT_LT(world.tasks.taken, 5500);
  EXPECT_GT(world.server.wanted(), world.server.queued());
  EXPECT_EQ(world.server.progress.back().total, 1'000'000'000'000);
}

TEST(Batch, huge_commands_shorten_the_look_ahead) {
  World world(1000);
  world.tasks.adjust = [](Task& task, std::uint64_t) { task.arguments.emplace_back(1 << 20, 'x'); };
  world.settle();
  EXPECT_LT(world.tasks.taken, 16);
}

TEST(Batch, the_window_closes_when_tasks_turn_long) {
  World world(10'000);
  world.run_quickly(1000);
  EXPECT_GT(world.server.queued(), 20);
  for (int i = 0; i < 100; ++i) {
    world.time += 1min;
    world.server.end(world.server.containers.begin()->first, kSuccess);
    world.settle();
  }
  EXPECT_EQ(world.server.queued(), 0);
  EXPECT_FALSE(world.wait.doze);
}

TEST(Batch, progress_that_must_wait_sets_a_deadline_and_then_none) {
  World world(3);
  world.settle();
  world.end(1, kFailure);
  ASSERT_LE(world.wait.until, world.time + 100ms);
  world.time = world.wait.until;
  world.settle();
  EXPECT_EQ(world.server.progress.back().failed, 1);
  EXPECT_EQ(world.wait.until, kNever);
}

TEST(Batch, a_retry_goes_first_and_a_task_fails_when_none_is_left) {
  World world(3, {.retries = 1});
  world.settle();
  world.end(1, kFailure);
  world.end(1, kFailure);
  EXPECT_EQ(world.started(), (Keys{1, 2, 1, 3}));
  EXPECT_EQ(world.batch.ended()[0].verdict, Verdict::kRunsAgain);
  EXPECT_EQ(world.batch.ended()[1].verdict, Verdict::kFailed);
  EXPECT_EQ(world.batch.ended()[1].id.number, 2);
  world.end(2, kSuccess);
  world.end(3, kSuccess);
  EXPECT_EQ(world.server.outcome, am::Outcome::kFailed);
}

TEST(Batch, a_lost_task_keeps_its_retries_but_is_not_rerun_for_ever) {
  World world(2, {.retries = 1});
  world.settle();
  for (const auto& exit : {kLoss, kLoss, kFailure, kSuccess}) {
    world.end(1, exit);
  }
  for (std::uint32_t run = 0; run <= kMaxReruns; ++run) world.end(2, kLoss);
  EXPECT_TRUE(world.batch.finished());
  EXPECT_EQ(world.batch.counts().succeeded, 1);
  EXPECT_EQ(world.batch.counts().failed, 1);
}

TEST(Batch, a_preempted_task_runs_again_however_often_and_keeps_its_retries_and_reruns) {
  World world(3, {.retries = 1, .halt = Halt::kNow});
  world.settle();
  for (int i = 0; i < 50; ++i) world.end(1, kPreemption);
  for (const auto& exit : {kLoss, kFailure, kSuccess}) world.end(1, exit);
  EXPECT_EQ(world.batch.counts().succeeded, 1);
  EXPECT_EQ(world.batch.counts().preempted, 50);
  EXPECT_FALSE(world.batch.halted());
  EXPECT_EQ(std::ranges::count(world.started(), 3), 1);
  EXPECT_EQ(world.started().back(), 3) << "a rerun goes before a task that has not started";
}

TEST(Batch, a_preempted_command_runs_again_only_if_that_spoils_nothing) {
  const std::vector<std::pair<Rules, Verdict>> cases{
      {{.interactive = true}, Verdict::kRunsAgain},
      {{.retries = 1, .consumes_input = true}, Verdict::kFailed},
      {{.output_stays = true}, Verdict::kFailed},
      {{.retries = 1, .output_stays = true}, Verdict::kRunsAgain},
  };
  for (const auto& [rules, verdict] : cases) {
    World world(1, rules);
    world.settle();
    world.end(1, kPreemption);
    EXPECT_EQ(world.batch.ended().at(0).verdict, verdict);
  }
}

// Shares and preemption go by what a job holds and wants.
TEST(Batch, wants_the_whole_machine_beyond_what_it_holds_whatever_its_pace) {
  for (const std::int64_t cores : {8, 256}) {
    for (const std::int64_t millicores : {250, 1000, 4000}) {
      World world(1'000'000, {.capacity = Resource::of(1 << 20, cores * kMilli)});
      world.tasks.adjust = [&](Task& task, std::uint64_t) {
        task.request.size = Resource::of(0, millicores);
      };
      world.settle();
      for (int exits = 0; exits < 300; ++exits) {
        ASSERT_GE(world.server.wanted(), cores * kMilli / millicores) << cores << " cores";
        if (!world.server.containers.empty()) world.run_quickly(1);
      }
    }
  }
}

TEST(Batch, a_task_ended_from_the_keyboard_is_not_retried) {
  World world(1, {.retries = 3, .interactive = true});
  world.settle();
  world.end(1, {.reason = EndReason::kSignaled, .exit_code = 130, .signal = SIGINT});
  EXPECT_TRUE(world.batch.finished());
}

TEST(Batch, a_container_that_expires_under_its_start_is_asked_for_again) {
  World world(3);
  world.settle();
  world.server.end(world.server.container_of(1), kSuccess);
  world.server.schedule();
  world.am_turn();
  world.server.end(world.server.containers.rbegin()->first, {.reason = EndReason::kExpired});
  world.settle();
  EXPECT_EQ(world.started(), (Keys{1, 2, 3}));
  EXPECT_EQ(world.server.started.back().launch->task.number, 1);
}

TEST(Batch, halt_starts_nothing_after_a_failure_however_short_the_tasks) {
  World world(1000, {.halt = Halt::kSoon});
  world.run_quickly(100);
  world.end(101, kFailure);
  EXPECT_EQ(world.started().size(), 102);
  EXPECT_EQ(world.server.wanted(), 0);
  EXPECT_FALSE(world.batch.finished());
  world.end(102, kSuccess);
  EXPECT_TRUE(world.batch.finished() && world.batch.halted());
  EXPECT_EQ(world.batch.counts().succeeded, 101);
}

TEST(Batch, halt_now_stops_the_others_once_the_retries_are_spent) {
  World world(5, {.retries = 1, .halt = Halt::kNow});
  world.settle();
  world.end(1, kFailure);
  EXPECT_FALSE(world.batch.halted());
  world.end(1, kFailure);
  EXPECT_TRUE(world.batch.finished());
  EXPECT_EQ(world.started(), (Keys{1, 2, 1}));
  EXPECT_EQ(world.batch.counts().stopped, 1);
}

TEST(Batch, while_held_only_a_task_that_others_wait_for_starts) {
  World world(5, {.retries = 1});
  world.settle();
  world.batch.hold(true);
  world.end(2, kSuccess);
  world.end(1, kFailure);
  world.end(1, kSuccess);
  EXPECT_EQ(world.started(), (Keys{1, 2, 1}));
  world.batch.hold(false);
  world.settle();
  EXPECT_EQ(world.started(), (Keys{1, 2, 1, 3, 4}));
}

TEST(Batch, tasks_start_as_they_arrive_and_the_job_lasts_until_their_source_closes) {
  World world(1);
  world.tasks.closed = false;
  world.settle();
  world.end(1, kSuccess);
  ++world.tasks.count;
  world.settle();
  world.end(2, kSuccess);
  EXPECT_FALSE(world.batch.finished());
  world.tasks.closed = true;
  world.settle();
  EXPECT_TRUE(world.batch.finished());
}

TEST(Batch, thousands_of_sizes_share_a_few_ask_ids_and_keep_their_order) {
  World world(3000);
  world.tasks.adjust = [](Task& task, std::uint64_t key) {
    task.request.size[Resource::kMemory] = static_cast<std::int64_t>(key);
  };
  world.run_quickly(3000);
  EXPECT_TRUE(world.batch.finished());
  EXPECT_LT(world.server.ask_ids(), 500);
  EXPECT_TRUE(std::ranges::is_sorted(world.started()));
}

TEST(Batch, tasks_with_a_fault_fail_alone) {
  World world(10'000);
  world.tasks.adjust = [](Task& task, std::uint64_t key) {
    if (key != 9000) task.fault = Error{"no size"};
  };
  world.settle();
  world.end(9000, kSuccess);
  EXPECT_TRUE(world.batch.finished());
  EXPECT_EQ(world.batch.counts().failed, 9999);
  EXPECT_EQ(world.batch.ended().front().exit.detail, "no size");
}

TEST(Batch, a_signal_is_forwarded_and_the_task_is_not_retried) {
  World world(1, {.retries = 3});
  world.settle();
  world.batch.forward(SIGHUP);
  world.settle();
  ASSERT_EQ(world.server.stops.size(), 1);
  EXPECT_EQ(world.server.stops[0].signal, SIGHUP);
  world.end(1, kFailure);
  EXPECT_EQ(world.server.outcome, am::Outcome::kCancelled);
}

TEST(Batch, the_servers_reasons_for_ending_the_job_are_kept) {
  World cancelled(3);
  cancelled.settle();
  cancelled.server.news.emplace_back(am::Ending{"cancelled"});
  cancelled.server.end_job(am::Outcome::kCancelled);
  cancelled.settle();
  EXPECT_EQ(cancelled.batch.ended_by_server(), "cancelled");
  EXPECT_EQ(cancelled.batch.counts().stopped, 2);

  World refused(3);
  refused.server.news.emplace_back(am::Refused{{}, "too large"});
  refused.settle();
  EXPECT_EQ(refused.batch.refusal(), "too large");
  EXPECT_TRUE(refused.batch.finished());
}

// Messages are delayed at random each way, so that they cross, while containers fail, are lost and
// expire, items trickle in and the printer falls behind.
void stir(World& world, std::mt19937& random, std::uint64_t count) {
  auto& server = world.server;
  std::deque<am::ToServer> in_flight;
  for (int tick = 0; tick < 1'000'000 && !world.batch.finished(); ++tick) {
    world.time += std::chrono::microseconds(random() % 200);
    const auto dice = random() % 100;
    if (dice < 30 && !server.news.empty()) {
      world.batch.hear(server.news.front());
      server.news.pop_front();
    } else if (dice < 45) {
      world.batch.step(world.time);
      for (auto& message : std::exchange(world.batch.outbox(), {})) in_flight.push_back(message);
    } else if (dice < 75 && !in_flight.empty()) {
      server.hear(in_flight.front());
      in_flight.pop_front();
    } else if (dice < 85) {
      server.schedule();
    } else if (dice < 97 && !server.containers.empty()) {
      const auto& [id, container] = *std::next(
          server.containers.begin(), static_cast<int>(random() % server.containers.size()));
      const auto fate = random() % 10;
      if (container.launch) {
        server.end(id, fate == 0   ? kLoss
                       : fate == 1 ? kFailure
                       : fate == 2 ? kPreemption
                                   : kQuickSuccess);
      } else if (fate == 0) {
        server.end(id, {.reason = EndReason::kExpired});
      }
    } else if (dice == 98) {
      world.batch.hold(random() % 4 == 0);
    } else if (dice == 99) {
      world.tasks.count = std::min(count, world.tasks.count + random() % 40);
      world.tasks.closed = world.tasks.count == count;
    }
  }
}

TEST(Batch, every_task_ends_exactly_once_in_a_container_of_its_size) {
  constexpr std::uint64_t kCount = 150;
  for (std::uint32_t seed = 1; seed <= 200; ++seed) {
    SCOPED_TRACE(::testing::Message() << "seed " << seed);
    std::mt19937 random(seed);
    const auto size_of = [sizes = 1 + seed % 4 * (seed % 7)](std::uint64_t key) {
      const auto kind = static_cast<std::int64_t>(key / 3 % sizes);
      return Resource::of(kind, 500 + kind % 4 * 500);
    };
    World world(0, {.retries = seed % 3});
    world.tasks.closed = false;
    world.tasks.adjust = [&](Task& task, std::uint64_t key) { task.request.size = size_of(key); };
    stir(world, random, kCount);
    ASSERT_TRUE(world.batch.finished());

    std::map<std::uint64_t, std::uint64_t> tries;
    std::set<std::uint64_t> ended;
    for (const EndedTry& each : world.batch.ended()) {
      EXPECT_EQ(each.id.number, ++tries[each.id.key.value]);
      EXPECT_FALSE(ended.contains(each.id.key.value));
      if (each.verdict != Verdict::kRunsAgain) ended.insert(each.id.key.value);
    }
    EXPECT_EQ(ended.size(), kCount);
    EXPECT_EQ(world.server.started.size(), world.batch.ended().size());
    for (const auto& container : world.server.started) {
      EXPECT_EQ(container.size, size_of(container.launch->task.key.value));
    }
    const am::Progress& last = world.server.progress.back();
    ASSERT_EQ(last.succeeded + last.failed, kCount);
  }
}

}  // namespace
}  // namespace bobbin::batch
