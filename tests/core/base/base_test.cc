#include <gtest/gtest.h>
#include <sys/eventfd.h>

#include <optional>

#include "core/base/event_loop.h"
#include "core/base/slab.h"

namespace bobbin {
namespace {

TEST(Errors, name_the_action_the_object_and_the_cause) {
  const auto read = []() -> Result<std::size_t> {
    return BOBBIN_TRY(read_file("/no/such/file")).size();
  };
  EXPECT_EQ(read().error().text(), "open /no/such/file: no such file or directory");
  EXPECT_EQ(read().error().code, ENOENT);
}

TEST(Slab, reuses_a_slot_under_a_new_name) {
  Slab<int> slab;
  const auto [old_handle, old_record] = slab.add();
  *old_record = 7;
  slab.remove(old_handle);
  EXPECT_EQ(slab.find(old_handle + (1ULL << 32)), nullptr) << "a free slot has no name";
  const auto [handle, record] = slab.add();
  EXPECT_EQ(record, old_record);
  EXPECT_EQ(*record, 0);
  EXPECT_EQ(slab.find(old_handle), nullptr);
  EXPECT_EQ(slab.find(0), nullptr);
  for (int i = 0; i < 1000; ++i) slab.add();
  EXPECT_EQ(slab.find(handle), record) << "growing moves nothing";
  EXPECT_EQ(slab.size(), 1001);
}

TEST(EventLoop, a_handler_may_remove_itself_and_others_that_are_ready) {
  EventLoop loop;
  const std::array fds{Fd(::eventfd(1, EFD_CLOEXEC)), Fd(::eventfd(1, EFD_CLOEXEC))};
  std::array<Watch, 2> watches;
  int calls = 0;
  for (std::size_t i = 0; i < fds.size(); ++i) {
    watches[i] = *Watch::create(loop, fds[i].get(), EPOLLIN, [&](std::uint32_t) {
      watches = {};
      ++calls;
    });
  }
  EXPECT_TRUE(loop.poll());
  EXPECT_FALSE(loop.poll());
  EXPECT_EQ(calls, 1);
}

TEST(EventLoop, timers_ring_once_in_order_and_never_early) {
  EventLoop loop;
  std::string rung;
  std::optional<Timer> first;
  first.emplace(loop, [&] {
    first.reset();
    rung += "first ";
  });
  Timer second(loop, [&] { rung += "second"; });
  Timer never(loop, [&] { rung += "never"; });
  const Instant due = now() + std::chrono::milliseconds(3);
  second.arm(due);
  first->arm(now());
  never.arm(now());
  never.disarm();
  while (second.armed()) loop.run_once();
  EXPECT_GE(now(), due);
  EXPECT_EQ(rung, "first second");
}

}  // namespace
}  // namespace bobbin
