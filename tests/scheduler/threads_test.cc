// The partition with real threads. ThreadSanitizer cannot follow oneTBB's own synchronisation, so
// only the tests named Tbb use its arena; the rest put plain threads in its place.
#include <gtest/gtest.h>

#include <latch>
#include <mutex>
#include <random>
#include <semaphore>
#include <thread>

#include "scheduler/apps/scheduler.h"
#include "tests/scheduler/cluster.h"
#include "tests/scheduler/sample_rules.h"

namespace bobbin::testing {
namespace {

class ThreadExecutor final : public Executor {
 public:
  ~ThreadExecutor() override {
    for (std::thread& thread : threads_) thread.join();
  }

  void run(std::function<void()> work) override {
    const std::scoped_lock lock(mutex_);
    constexpr std::size_t kMostUnjoined = 16;
    if (threads_.size() == kMostUnjoined) {  // each but the last has freed the token, and is done
      threads_.front().join();
      threads_.pop_front();
    }
    threads_.emplace_back(std::move(work));
  }

 private:
  std::mutex mutex_;
  std::deque<std::thread> threads_;
};

// A producer that sleeps until the scheduler wakes it, so that a lost wake-up fails the test.
struct Door {
  explicit Door(Partition& partition) : port(partition.add_port([this] { bell.release(); })) {}

  template <class Hear, class Done>
  bool exchange_until(Hear hear, Done done) {
    while (true) {
      port.exchange(hear);
      if (done()) return true;
      if (!bell.try_acquire_for(std::chrono::seconds(60))) return false;
    }
  }

  void submit(AppId app, const Demand& demand, std::uint64_t count) {
    port.post(event::SubmitApp{app, {static_cast<std::uint32_t>(app.value % 3)}, {1}});
    port.post(event::RegisterMaster{app});
    port.post(event::SetAsk{app, {}, 0, count, demand});
  }

  bool await_grants(std::size_t count) {
    std::size_t grants = 0;
    return exchange_until(
        [&](const Notice& notice) {
          grants += std::holds_alternative<notice::ContainerGranted>(notice.what) ? 1 : 0;
        },
        [&] { return grants >= count; });
  }

  std::counting_semaphore<> bell{0};
  Port& port;
};

// Notes which threads have been the writer.
class Watched final : public Decider {
 public:
  void begin_pass() override {
    writers.insert(std::this_thread::get_id());
    manager_.begin_pass();
  }
  void handle(Port& from, const Event& event) override { manager_.handle(from, event); }
  bool decide(std::size_t most) override { return manager_.decide(most); }

  std::set<std::thread::id> writers;

 private:
  QueueTree queues_;
  VirtualClock clock_;  // never moved
  ResourceManager manager_{queues_, *make_policy("share"), clock_, {}};
};

// Runs `tasks` containers through their whole life, asking in uneven steps.
void run_master(Door& door, AppId app, std::uint64_t tasks) {
  std::mt19937_64 random(app.value);
  const auto kind = static_cast<std::int64_t>(app.value % 4);
  const Demand demand = spanning(256 * kind, kind == 0 ? 250 : kind * kMilli);
  std::set<ContainerId> live;
  std::uint64_t total = 1;
  std::uint64_t granted = 0;
  bool finished = false;
  door.submit(app, demand, total);
  const auto hear = [&](const Notice& notice) {
    if (const auto* grant = std::get_if<notice::ContainerGranted>(&notice.what)) {
      EXPECT_TRUE(grant->app == app && live.insert(grant->container).second);
      EXPECT_LE(++granted, total);
      if (random() % 4 == 0) {
        door.port.post(event::ReleaseContainer{app, grant->container});
      } else {
        door.port.post(event::StartContainer{app, grant->container});
      }
      total = std::min(tasks, std::max(total, granted + 1 + random() % 5));
      door.port.post(event::SetAsk{app, {}, 0, total, demand});
    } else if (const auto* end = std::get_if<notice::ContainerEnded>(&notice.what)) {
      EXPECT_EQ(live.erase(end->container), 1);
      if (granted == tasks && live.empty()) door.port.post(event::FinishApp{app});
    } else if (const auto* changed = std::get_if<notice::AppChanged>(&notice.what)) {
      finished = changed->state == AppState::kFinished;
    }
  };
  EXPECT_TRUE(door.exchange_until(hear, [&] { return finished; })) << "an ask was lost";
  EXPECT_EQ(granted, tasks);
}

// Plays all nodes: checks that none is overfilled, and ends tasks whenever it runs out of news.
void run_nodes(Door& door, const std::atomic<bool>& stop) {
  constexpr std::uint32_t kNodes = 4;
  const Resource capacity = Resource::of(2048, 4000);
  for (std::uint32_t i = 0; i < kNodes; ++i) door.port.post(event::RegisterNode{{i}, 0, capacity});
  std::array<Resource, kNodes> used{};
  std::vector<ContainerId> running;
  std::uint64_t last_number = 0;
  const auto hear = [&](const Notice& notice) {
    EXPECT_GT(notice.number, std::exchange(last_number, notice.number));
    if (const auto* part = std::get_if<notice::LaunchPart>(&notice.what)) {
      EXPECT_TRUE((used.at(part->node.value) += part->reserved).fits_in(capacity));
    } else if (const auto* launch = std::get_if<notice::LaunchContainer>(&notice.what)) {
      running.push_back(launch->container);
    }
  };
  while (door.exchange_until(hear, [&] { return stop || !running.empty(); }) && !stop) {
    for (const ContainerId id : std::exchange(running, {}))
      door.port.post(event::ContainerExited{id});
    used = {};
  }
  ASSERT_TRUE(stop) << "the nodes were never woken";

  door.port.post(event::Survey{});
  std::uint32_t empty_nodes = 0;
  EXPECT_TRUE(door.exchange_until(
      [&](const Notice& notice) {
        const auto* node = std::get_if<notice::NodeSurveyed>(&notice.what);
        if (node != nullptr && node->reserved == Resource{}) ++empty_nodes;
      },
      [&] { return empty_nodes == kNodes; }));
}

void stress(std::unique_ptr<Executor> executor) {
  constexpr std::uint64_t kMasters = 12;
  Watched decider;
  std::deque<Door> doors;  // outlives the partition, whose last pass may still ring them
  Partition partition(decider, std::move(executor));
  for (std::uint64_t i = 0; i <= kMasters; ++i) doors.emplace_back(partition);
  std::atomic<bool> stop = false;
  std::thread nodes(run_nodes, std::ref(doors[0]), std::cref(stop));
  {
    std::vector<std::jthread> masters;
    for (std::uint64_t i = 1; i <= kMasters; ++i) {
      masters.emplace_back(run_master, std::ref(doors[i]), AppId{i}, 2000);
    }
  }
  stop = true;
  doors[0].bell.release();
  nodes.join();
}

TEST(Threads, many_producers_hold_the_invariants) { stress(std::make_unique<ThreadExecutor>()); }

TEST(Tbb, many_producers_hold_the_invariants) { stress(make_arena_executor()); }

TEST(Threads, a_producer_suspended_in_mid_post_delays_nobody_else) {
  Watched decider;
  std::deque<Door> doors;
  Partition partition(decider, std::make_unique<ThreadExecutor>());
  Door& suspended = doors.emplace_back(partition);
  Door& other = doors.emplace_back(partition);
  std::latch in_mid_post(1);
  std::latch resume(1);
  const std::jthread producer([&] {
    suspended.submit({1}, plain(0, 1), 0);
    suspended.port.post_with([&](Event& slot) {
      auto& ask = slot.emplace<event::SetAsk>();  // half written, for as long as the test likes
      ask.app = {1};
      in_mid_post.count_down();
      resume.wait();
      ask.total = 1;
      ask.demand = plain(0, 1);
    });
    EXPECT_TRUE(suspended.await_grants(1));
  });
  in_mid_post.wait();
  other.port.post(event::RegisterNode{{0}, 0, Resource::of(0, 8000)});
  other.submit({2}, plain(0, 1), 5000);
  EXPECT_TRUE(other.await_grants(5000));
  resume.count_down();
}

TEST(Threads, a_port_that_takes_no_notices_delays_nobody_else) {
  Watched decider;
  std::deque<Door> doors;
  Partition partition(decider, std::make_unique<ThreadExecutor>());
  Door& deaf = doors.emplace_back(partition);
  Door& other = doors.emplace_back(partition);
  constexpr std::size_t kMany = 4 * Port::kSlots;
  deaf.submit({1}, plain(0, 1), kMany);
  other.port.post(event::RegisterNode{{0}, 0, Resource::of(0, 2 * kMany)});
  other.submit({2}, plain(0, 1), kMany);
  EXPECT_TRUE(other.await_grants(kMany));
  EXPECT_TRUE(deaf.await_grants(kMany)) << "and loses none of them";
}

std::set<std::thread::id> writers_of(std::size_t grants) {
  Watched decider;
  {
    std::deque<Door> doors;
    Partition partition(decider, make_arena_executor());
    Door& door = doors.emplace_back(partition);
    door.port.post(event::RegisterNode{{0}, 0, Resource::of(0, 1'000'000)});
    door.submit({1}, plain(0, 1), grants);
    // One exchange makes one short pass and takes its notices. Nobody drives after that until the
    // bell rings, so what follows is the arena's work.
    std::size_t heard = 0;
    const auto hear = [&](const Notice& notice) {
      heard += std::holds_alternative<notice::ContainerGranted>(notice.what) ? 1 : 0;
    };
    EXPECT_TRUE(door.exchange_until(hear, [&] { return heard == grants; }));
  }
  return decider.writers;
}

// Each round creates a queue, so the rules are replaced while another thread is granting.
TEST(Threads, jobs_are_moved_and_explained_while_a_backlog_drains) {
  constexpr std::uint64_t kRounds = 20;
  constexpr std::uint64_t kGrants = 3 * Partition::kPassGrants;
  std::counting_semaphore<> bell{0};
  const SteadyClock clock;
  Scheduler scheduler(sample_rules("fair", /*native=*/true), clock,
                      {.make_executor = [] { return std::make_unique<ThreadExecutor>(); },
                       .wake = [&] { bell.release(); }});
  scheduler.post(event::RegisterNode{.capacity = Resource::of(1'000'000, 1'000'000)});
  const AppId app{1};
  const Applicant applicant{.user = {.name = "u1"}, .queue = "root.default"};
  scheduler.submit(applicant, *scheduler.place(applicant), {.app = app});
  scheduler.post(event::RegisterMaster{app});

  std::uint64_t granted = 0;
  std::uint64_t explained = 0;
  const auto hear = [&](const Notice& notice) {
    granted += std::holds_alternative<notice::ContainerGranted>(notice.what) ? 1 : 0;
  };
  for (std::uint64_t round = 1; round <= kRounds; ++round) {
    scheduler.post(event::SetAsk{.app = app, .total = round * kGrants, .demand = spanning(1, 1)});
    scheduler.exchange(hear);
    const Applicant other{.user = {.name = "u2"}, .queue = "root.q" + std::to_string(round)};
    scheduler.submit(other, *scheduler.place(other), {.app = {round + 1}});
    ASSERT_TRUE(scheduler.move(app, other.queue));
    scheduler.explain(app, [&](const std::string&) { ++explained; });
  }
  for (scheduler.exchange(hear); granted < kRounds * kGrants || explained < kRounds;
       scheduler.exchange(hear)) {
    ASSERT_TRUE(bell.try_acquire_for(std::chrono::seconds(60)));
  }
  EXPECT_EQ(granted, kRounds * kGrants);
  EXPECT_EQ(scheduler.rules().queues()[scheduler.queue_of(app)].path, "root.q20");
}

TEST(Tbb, a_little_work_is_done_by_the_producer_itself) {
  EXPECT_EQ(writers_of(10), std::set{std::this_thread::get_id()});
}

TEST(Tbb, a_backlog_drains_on_the_arenas_workers) {
  auto writers = writers_of(100 * Partition::kPassGrants);
  writers.erase(std::this_thread::get_id());
  EXPECT_FALSE(writers.empty());
}

}  // namespace
}  // namespace bobbin::testing
