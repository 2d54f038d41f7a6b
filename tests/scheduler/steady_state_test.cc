// From ask to grant to release, the steady state takes no mutex and allocates no memory. This file
// counts both for the whole test program, by standing in front of the C library's functions.
#include <dlfcn.h>
#include <gtest/gtest.h>
#include <pthread.h>

#include <mutex>

#include "tests/scheduler/cluster.h"
#include "tests/scheduler/sample_rules.h"

namespace {

thread_local std::uint64_t allocations = 0;
thread_local std::uint64_t locks = 0;

}  // namespace

#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
constexpr bool kCounting = false;
#else
constexpr bool kCounting = true;

extern "C" {

void* __libc_malloc(std::size_t size);
void* __libc_memalign(std::size_t alignment, std::size_t size);

void* malloc(std::size_t size) {
  ++allocations;
  return __libc_malloc(size);
}

void* aligned_alloc(std::size_t alignment, std::size_t size) {
  ++allocations;
  return __libc_memalign(alignment, size);
}

int pthread_mutex_lock(pthread_mutex_t* mutex) {
  static const auto real =
      reinterpret_cast<int (*)(pthread_mutex_t*)>(::dlsym(RTLD_NEXT, "pthread_mutex_lock"));
  ++locks;
  return real(mutex);
}
}
#endif

namespace bobbin::testing {
namespace {

class SteadyState : public ::testing::TestWithParam<const char*> {
  void SetUp() override {
    if (!kCounting) GTEST_SKIP() << "the sanitizer has replaced the functions that this counts";
  }
};

// Has a job for each of `asks`, which wants one more container whenever one of its own ends.
void expect_no_mutex_and_no_allocation(const char* policy, std::array<event::SetAsk, 4> asks) {
  const std::uint64_t allocations_at_start = allocations;
  const SharedRules rules = sample_rules(policy, /*native=*/true);
  const SteadyClock clock;
  ResourceManager manager(rules->queues(), rules->make_policy(), clock, {});
  Partition partition(manager, make_arena_executor());
  Port& port = partition.add_port();
  for (std::uint32_t i = 0; i < 4; ++i) {
    port.post(event::RegisterNode{{i}, i / 2, {{4096, 4000, kMilli}}, {}, Resource::kFirstNamed});
  }
  const auto ask_for_one = [&](std::size_t i) {
    asks[i].app = {i + 1};
    ++asks[i].total;
    port.post(asks[i]);
  };
  for (std::size_t i = 0; i < asks.size(); ++i) {
    port.post(event::SubmitApp{.app = {i + 1},
                               .user = {static_cast<std::uint32_t>(i % 2)},
                               .queue = *rules->queues().find_leaf(i < 2 ? "a" : "b"),
                               .user_name = i % 2 == 0 ? "u0" : "u1"});
    port.post(event::RegisterMaster{{i + 1}});
    for (int n = 0; n < 6; ++n) ask_for_one(i);
  }

  Ring<ContainerId> running(64);
  const auto cycle = [&](int times) {
    int ended = 0;
    for (int i = 0; i < times; ++i) {
      running.consume(1, [&](ContainerId id) { port.post(event::ContainerExited{id}); });
      port.exchange([&](const Notice& notice) {
        if (const auto* grant = std::get_if<notice::ContainerGranted>(&notice.what)) {
          port.post(event::StartContainer{grant->app, grant->container});
          running.push_with([&](ContainerId& slot) { slot = grant->container; });
        } else if (const auto* end = std::get_if<notice::ContainerEnded>(&notice.what)) {
          ask_for_one(end->app.value - 1);
          ++ended;
        }
      });
    }
    return ended;
  };
  cycle(1000);

  const std::uint64_t allocations_before = allocations;
  const std::uint64_t locks_before = locks;
  const int ended = cycle(20'000);
  const std::uint64_t allocated = allocations - allocations_before;
  std::mutex proof;
  proof.lock();
  proof.unlock();
  EXPECT_EQ(locks - locks_before, 1)
      << "only the one just above, which shows that they are counted";
  EXPECT_EQ(allocated, 0);
  EXPECT_GT(allocations_before, allocations_at_start) << "setting up does, and is counted";
  EXPECT_EQ(ended, 20'000);
}

// Fractions, spans, and both kinds of reservation.
TEST_P(SteadyState, takes_no_mutex_and_allocates_nothing) {
  expect_no_mutex_and_no_allocation(GetParam(), {{{.demand = spanning(64, 1000)},
                                                  {.demand = spanning(64, 250)},
                                                  {.demand = spanning(5000, 6000)},
                                                  {.demand = plain(64, 3000)}}});
}

TEST_P(SteadyState, nor_with_gpus_gangs_and_backfill) {
  using namespace std::chrono_literals;
  const auto with_gpus = [](std::int64_t amount) {
    Demand demand = spanning(64, 1000);
    demand.reserved[Resource::kFirstNamed] = amount;
    return demand;
  };
  expect_no_mutex_and_no_allocation(
      GetParam(),
      {{{.demand = with_gpus(500), .time_limit = 1h},
        {.demand = with_gpus(2000), .time_limit = 2h},
        {.demand = spanning(64, 2000), .gang = 3, .together = Locality::kRack, .time_limit = 3h},
        {.demand = spanning(64, 3000), .time_limit = 4h}}});
}

INSTANTIATE_TEST_SUITE_P(Policies, SteadyState,
                         ::testing::Values("share", "fifo", "capacity", "fair"),
                         [](const auto& info) { return std::string(info.param); });

}  // namespace
}  // namespace bobbin::testing
