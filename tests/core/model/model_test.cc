#include <gtest/gtest.h>

#include <set>

#include "core/model/demand.h"
#include "core/model/lifecycle.h"
#include "core/model/units.h"

namespace bobbin {
namespace {

using namespace std::chrono_literals;

// Tries every event in every state that can be reached, and returns those states.
template <class State, class Event>
std::set<State> walk(const Lifecycle<State, Event>& life, Event last_event) {
  std::set<State> reached{State::kNew};
  for (std::vector<State> pending{State::kNew}; !pending.empty();) {
    const State from = pending.back();
    pending.pop_back();
    EXPECT_NE(name(from), "unknown");
    for (int event = 0; event <= static_cast<int>(last_event); ++event) {
      State state = from;
      const bool moved = life.step(state, static_cast<Event>(event));
      EXPECT_TRUE(moved ? state != State::kNew : state == from) << name(from) << " on " << event;
      State repeated = state;
      life.step(repeated, static_cast<Event>(event));
      EXPECT_EQ(repeated, state) << "a repeated event moved it on from " << name(state);
      if (reached.insert(state).second) pending.push_back(state);
    }
  }
  return reached;
}

template <class State, class Event>
std::string states(const Lifecycle<State, Event>& life, Event last_event) {
  std::string text;
  for (const State state : walk(life, last_event)) {
    text.append(name(state)).append(life.is_final(state) ? ". " : " ");
  }
  return text;
}

TEST(Lifecycle, every_state_is_reached_and_only_the_ends_ignore_every_event) {
  EXPECT_EQ(states(kAppLife, AppEvent::kDrained),
            "NEW SUBMITTED ACCEPTED RUNNING FINISHING FAILING KILLING FINISHED. FAILED. KILLED. ");
  EXPECT_EQ(states(kAttemptLife, AttemptEvent::kKill),
            "NEW SUBMITTED SCHEDULED ALLOCATED LAUNCHED RUNNING FINISHED. FAILED. KILLED. ");
  EXPECT_EQ(
      states(kContainerLife, ContainerEvent::kKill),
      "NEW RESERVED ALLOCATED ACQUIRED RUNNING KILLING COMPLETED. EXPIRED. RELEASED. KILLED. ");
  EXPECT_EQ(states(kNodeLife, NodeEvent::kExpire),
            "NEW RUNNING UNHEALTHY DECOMMISSIONING DECOMMISSIONED LOST ");
}

TEST(Lifecycle, only_an_exit_ends_a_container_that_has_processes) {
  for (const ContainerState state : {ContainerState::kRunning, ContainerState::kKilling}) {
    for (int number = 0; number <= static_cast<int>(ContainerEvent::kKill); ++number) {
      const auto event = static_cast<ContainerEvent>(number);
      EXPECT_EQ(kContainerLife.is_final(kContainerLife.next(state, event).value_or(state)),
                event == ContainerEvent::kExit);
    }
  }
}

TEST(Units, sizes_are_read_as_people_write_them) {
  for (const char* text : {"1536M", "1.5G", "1.5g", "1.5GB", "1.5 GiB", " 1572864k "}) {
    EXPECT_EQ(*parse_memory_mb(text), 1536) << text;
  }
  EXPECT_EQ(*parse_memory_mb("1K"), 1);
  EXPECT_EQ(parse_memory_mb("4").error().text(), "the size '4' has no unit; write 4M or 4G");
  for (const char* text : {"", "G", "0M", "-1G", "4X", "1,5G", "4G4", "1e3M", "99999999999T"}) {
    EXPECT_FALSE(parse_memory_mb(text)) << text;
  }
}

TEST(Units, times_are_read_as_people_write_them) {
  for (const char* text : {"90m", "1.5h", "1h30m", "1H 30MIN", "5400s", "1:30:00", "0-01:30:00"}) {
    EXPECT_EQ(*parse_duration(text), 90min) << text;
  }
  EXPECT_EQ(*parse_duration("250ms"), 250ms);
  EXPECT_EQ(*parse_duration("2-00:00:00"), 48h);
  EXPECT_EQ(parse_duration("1:30").error().what, "the time '1:30' could mean hours or minutes");
  for (const char* text : {"", "90", "0s", "-1s", "1h30", "1:61:00", "1:2:3:4", "9999999d"}) {
    EXPECT_FALSE(parse_duration(text)) << text;
  }
}

TEST(Units, cores_go_down_to_a_thousandth) {
  EXPECT_EQ(*parse_cores("4"), 4000);
  EXPECT_EQ(*parse_cores(".25"), 250);
  EXPECT_EQ(*parse_cores("0.001"), 1);
  for (const char* text : {"", "0", "0.0001", "-1", "0,5", "two", "nan"}) {
    EXPECT_FALSE(parse_cores(text)) << text;
  }
}

TEST(Units, are_shown_briefly) {
  EXPECT_EQ(format_bytes(0), "0B");
  EXPECT_EQ(format_bytes(50 * kMegabyte), "50M");
  EXPECT_EQ(format_bytes(1536 * kMegabyte), "1.5G");
  EXPECT_EQ(format_duration(3449ms), "3.4s");
  EXPECT_EQ(format_duration(59990ms), "1m00s");
  EXPECT_EQ(format_duration(65min), "1h05m");
  EXPECT_EQ(format_cores(1000), "1 core");
  EXPECT_EQ(format_cores(250), "0.25 cores");
}

TEST(Requests, that_the_machine_can_never_grant_are_refused_with_its_size) {
  Resource machine = Resource::of(1000, 2000);
  machine[Resource::kFirstNamed] = 1;
  const std::vector<std::string> names{"licence"};
  const auto refusal = [&](const Resource& size) {
    const Status checked = check_request({size}, machine, names);
    return checked ? "" : checked.error().text();
  };
  EXPECT_EQ(refusal(machine), "");
  EXPECT_EQ(
      refusal(Resource::of(0, 3000)),
      "a task asks for 3 cores, but this machine can grant only 2 cores; ask for 2 cores or less");
  EXPECT_TRUE(refusal(Resource::of(1001, 1)).ends_with("ask for 1000M or less"));
  EXPECT_TRUE(refusal({{0, 1, 2}}).starts_with("a task asks for 2 of licence"));
  EXPECT_NE(refusal({{0, 1, 0, 1}}), "");
  EXPECT_NE(refusal(Resource::of(-1, 1000)), "");
  EXPECT_NE(refusal(Resource::of(1, 0)), "");
}

}  // namespace
}  // namespace bobbin
