// GPU devices and gangs under every policy. Books fails a test that overfills a device.
#include <gmock/gmock.h>

#include <cstdlib>
#include <random>

#include "tests/scheduler/workstation.h"

namespace bobbin::testing {
namespace {

using ::testing::HasSubstr;

class AnyPolicy : public ::testing::TestWithParam<const char*> {
 protected:
  // Ends `small`'s oldest container until `large` runs. Returns how many that took.
  int ends_until_started(AppId small, AppId large) {
    int ends = 0;
    for (; ends < 100 && machine.running(large) == 0; ++ends) machine.finish_one(small);
    return ends;
  }
  // A job that goes after all others, and wants tasks for ever.
  AppId keep_busy(const Task& task) { return machine.run(task, 10'000); }

  Workstation machine{GetParam()};
};
using Gpus = AnyPolicy;
using Gangs = AnyPolicy;

TEST_P(Gpus, whole_devices_are_exclusive_and_fractions_fill_the_fullest) {
  machine.add_node(8, 3);
  const AppId half = machine.run({.gpus = 0.5});
  const AppId most = machine.run({.gpus = 0.75});
  const AppId quarter = machine.run({.gpus = 0.25});
  const AppId whole = machine.run({.gpus = 1}, 2);
  EXPECT_EQ(machine.parts_of(half)[0].gpus, 0b001);
  EXPECT_EQ(machine.parts_of(most)[0].gpus, 0b010);
  EXPECT_EQ(machine.parts_of(quarter)[0].gpus, 0b010);
  EXPECT_EQ(machine.parts_of(whole)[0].gpus, 0b100);
  EXPECT_EQ(machine.running(whole), 1);
  EXPECT_EQ(machine.parts_of(machine.run({}))[0].gpus, 0);
}

TEST_P(Gpus, what_is_left_of_two_devices_makes_no_third) {
  machine.add_node(4, 1);
  machine.add_node(4, 1);
  const AppId first = machine.run({.gpus = 0.625}, 3);
  EXPECT_EQ(machine.running(first), 2) << "though 0.75 is free";
  EXPECT_EQ(machine.why(first), WaitReason::kNamedInUse);
  machine.finish_one(first);
  EXPECT_EQ(machine.running(first), 2);
}

TEST_P(Gpus, cores_come_from_the_devices_node_and_else_from_the_nearest) {
  machine.add_node(2);
  machine.add_node(2);
  machine.add_node(2, 2);
  const AppId near = machine.run({.cores = 1, .gpus = 1, .memory_mb = 100});
  ASSERT_EQ(machine.parts_of(near).size(), 1);
  EXPECT_EQ(machine.parts_of(near)[0].node.value, 2);
  const auto parts = machine.parts_of(machine.run({.cores = 3, .gpus = 0.5}));
  ASSERT_EQ(parts.size(), 2);
  EXPECT_EQ(std::tuple(parts[0].node.value, parts[0].reserved.millicores(), parts[0].gpus),
            std::tuple(2, 1000, 0b10));
  EXPECT_EQ(std::tuple(parts[1].node.value, parts[1].gpus), std::tuple(1, 0));
}

TEST_P(Gpus, whole_devices_may_come_from_several_nodes) {
  machine.add_node(2, 1);
  machine.add_node(2, 2);
  EXPECT_EQ(machine.why(machine.run({.gpus = 1.5})), WaitReason::kTooLarge);
  EXPECT_EQ(machine.parts_of(machine.run({.gpus = 3})).size(), 2);
}

TEST_P(Gpus, a_cpu_task_starts_while_gpu_tasks_wait) {
  machine.add_node(2, 1);
  machine.run({.gpus = 1});
  const AppId second = machine.run({.gpus = 1});
  machine.run({.cores = 2, .gpus = 1});
  const AppId cpu = machine.run({}, 5);
  EXPECT_EQ(machine.running(cpu), 1);
  EXPECT_EQ(machine.running(second), 0);
  machine.finish_one(cpu);
  EXPECT_EQ(machine.running(cpu), 1) << "nor are cores kept for one that lacks both";
}

TEST_P(Gpus, and_while_others_wait_for_a_licence) {
  machine.add_node(3, 1, 1);
  machine.run({.licences = 1}, 2);
  machine.run({.cores = 3, .licences = 1});
  EXPECT_EQ(machine.running(machine.run({})), 1);
  EXPECT_EQ(machine.running(machine.run({.gpus = 1})), 1);
}

TEST_P(Gpus, a_resize_may_not_change_them) {
  machine.add_node(4, 2);
  const AppId app = machine.run({.gpus = 1});
  const ContainerId id = machine.held_by(app).at(0);
  machine.start(id);
  for (const double gpus : {0.0, 0.5, 2.0}) {
    machine.tell(event::ResizeContainer{app, id, machine.demand_of({.gpus = gpus})});
    EXPECT_TRUE(machine.containers[id].resize_refused) << gpus;
  }
  machine.tell(event::ResizeContainer{app, id, machine.demand_of({.cores = 2, .gpus = 1})});
  EXPECT_EQ(machine.containers[id].demand.reserved.millicores(), 2000);
  EXPECT_EQ(machine.parts_of(machine.run({.gpus = 1}))[0].gpus, 0b10);
}

TEST_P(Gpus, a_recovered_container_is_back_on_its_devices) {
  machine.add_node(4, 2);
  const AppId old = machine.submit({.user_name = "u"});
  const auto recover = [&](double gpus, GpuSet devices) {
    const Demand demand = machine.demand_of({.gpus = gpus});
    const engine::Part part{{0}, demand.reserved, devices};
    bool booked = false;
    machine.on_writer([&](ResourceManager& manager) {
      booked = manager.recover(old, {}, demand, {}, {&part, 1}, true).has_value();
    });
    return booked;
  };
  EXPECT_TRUE(recover(0.75, 0b10));
  EXPECT_FALSE(recover(0.5, 0b10)) << "it is too full";
  EXPECT_FALSE(recover(0.5, 0b11));
  EXPECT_FALSE(recover(1, 0b100));
  EXPECT_EQ(machine.parts_of(machine.run({.gpus = 1}))[0].gpus, 0b01);
}

TEST_P(Gangs, start_whole_or_not_at_all_and_never_wait_for_each_other) {
  machine.add_node(2);
  machine.add_node(2);
  const AppId small = machine.run({}, 2);
  const AppId first = machine.run({.gang = 3});
  const AppId second = machine.run({.gang = 3});
  EXPECT_EQ(machine.containers.size(), 2);
  machine.finish_one(small);
  EXPECT_EQ(machine.running(first), 3);
  machine.finish_one(small);
  machine.finish_one(first);
  EXPECT_EQ(machine.running(second), 0);
  machine.finish_one(first);
  EXPECT_EQ(machine.running(second), 3);
}

TEST_P(Gangs, are_not_starved_by_small_tasks) {
  for (const Locality together : {Locality::kAnywhere, Locality::kRack, Locality::kNode}) {
    Workstation busy(GetParam());
    for (std::uint32_t i = 0; i < 4; ++i) busy.add_node(3, 0, 0, i / 2);
    const AppId gang = busy.run({}, 0);  // the older job, so that it is first in any order
    const AppId small = busy.run({}, 10'000);
    busy.want(gang, {.gang = 3, .together = together}, 3);
    for (int ends = 0; ends < 12 && busy.running(gang) == 0; ++ends) busy.finish_one(small);
    EXPECT_EQ(busy.running(gang), 3);
    EXPECT_EQ(busy.running(small), 9) << "the other nodes were left to them";
  }
}

TEST_P(Gangs, keep_to_one_node_or_one_rack) {
  machine.add_node(2, 0, 0, /*rack=*/0);
  machine.add_node(2, 0, 0, /*rack=*/1);
  machine.add_node(3, 0, 0, /*rack=*/1);
  EXPECT_EQ(machine.why(machine.run({.gang = 4, .together = Locality::kNode})),
            WaitReason::kTooLarge);
  const AppId on_node = machine.run({.gang = 3, .together = Locality::kNode});
  const AppId in_rack = machine.run({.gang = 4, .together = Locality::kRack});
  for (const ContainerId id : machine.held_by(on_node)) {
    EXPECT_EQ(machine.containers[id].node.value, 2);
  }
  EXPECT_EQ(machine.running(on_node), 3);
  EXPECT_EQ(machine.running(in_rack), 0);
  machine.finish_one(on_node);
  machine.finish_one(on_node);
  EXPECT_EQ(machine.running(in_rack), 4);
  for (const ContainerId id : machine.held_by(in_rack)) {
    EXPECT_NE(machine.containers[id].node.value, 0);
  }
}

TEST_P(Gangs, of_fractions_need_no_whole_core) {
  machine.add_node(1);
  machine.add_node(1);
  machine.run({.cores = 0.5, .memory_mb = 1000, .may_span = false}, 2);
  EXPECT_EQ(machine.running(machine.run({.cores = 0.5, .memory_mb = 1, .gang = 2})), 2);
}

TEST_P(Gangs, wait_for_their_last_member_and_heed_their_jobs_own_limit) {
  machine.add_node(8);
  const AppId app = machine.submit({.max_running = 4, .user_name = "u"});
  machine.want(app, {.gang = 3}, 2);
  EXPECT_EQ(machine.why(app), WaitReason::kGangIncomplete);
  machine.want(app, {.gang = 3}, 7);
  EXPECT_EQ(machine.running(app), 3);
  machine.finish_one(app);
  EXPECT_EQ(machine.why(app), WaitReason::kOwnLimit);
  machine.finish_one(app);
  EXPECT_EQ(machine.running(app), 4);
  while (machine.running(app) > 0) machine.finish_one(app);
  machine.want(app, {}, 7);
  EXPECT_EQ(machine.running(app), 1) << "six were granted";
}

TEST(GangReasons, say_what_is_missing) {
  Workstation machine("share");
  machine.add_node(2);
  machine.add_node(2);
  machine.run({}, 2);
  EXPECT_EQ(machine.why(machine.run({.gang = 3})), WaitReason::kGangNoRoom);
  Workstation other("fifo");
  other.add_node(2);
  other.add_node(2);
  other.run({}, 2);
  EXPECT_EQ(other.why(other.run({.gang = 2, .together = Locality::kNode})),
            WaitReason::kGangScattered);
}

TEST(GangLimits, count_the_whole_gang) {
  const std::string two = "root.queues=default,b root.default.capacity=50 root.b.capacity=50 ";
  for (const auto& [policy, settings, setting] :
       {std::tuple<std::string, std::string, std::string>{
            "capacity", two + "root.default.maximum-capacity=50", "maximum-capacity"},
        {"dominant", two + "root.default.user-limit-factor=0.75", "user-limit-factor"},
        {"fair", "<maxResources>4096 mb, 4 vcores</maxResources>", "maxResources"}}) {
    Workstation machine(policy, settings);
    machine.add_node(8);
    const AppId first = machine.run({}, 2);
    const AppId gang = machine.run({.gang = 3});
    EXPECT_EQ(machine.running(gang), 0) << setting;
    EXPECT_EQ(machine.why(gang), WaitReason::kPolicyLimit) << setting;
    EXPECT_THAT(machine.explain(gang), HasSubstr(setting));
    machine.finish_one(first);
    EXPECT_EQ(machine.running(gang), 3) << setting;
  }
}

TEST(GangLimits, are_not_kept_full_by_its_users_later_jobs) {
  Workstation machine("capacity",
                      "root.queues=default,b root.default.capacity=50 root.b.capacity=50");
  machine.add_node(8);
  const AppId gang = machine.run({}, 0);
  const AppId small = machine.run({}, 1000);
  machine.want(gang, {.gang = 3}, 3);
  for (int ends = 0; ends < 3; ++ends) machine.finish_one(small);
  EXPECT_EQ(machine.running(gang), 3);
}

TEST(GangLimits, the_largest_container_is_a_members) {
  Workstation machine("fair", "<maxContainerAllocation>1024 mb, 1 vcores</maxContainerAllocation>");
  machine.add_node(8);
  EXPECT_EQ(machine.running(machine.run({.gang = 4})), 4);
}

// All but FIFO, which reserves only for gangs.
using Claims = AnyPolicy;

TEST_P(Claims, fractions_do_not_starve_whole_devices) {
  machine.add_node(16, 2);
  const AppId wide = machine.run({}, 0);
  const AppId small = keep_busy({.gpus = 0.25});
  machine.want(wide, {.gpus = 2}, 1);
  EXPECT_EQ(ends_until_started(small, wide), 8);
}

TEST_P(Claims, a_task_that_needs_two_kinds_is_not_passed_for_each_in_turn) {
  machine.add_node(16, 1, 1);
  const AppId both = machine.run({}, 0);
  std::vector<AppId> rivals;
  for (const Task& task : {Task{.gpus = 1}, {.gpus = 1}, {.licences = 1}, {.licences = 1}, {}}) {
    rivals.push_back(keep_busy(task));
  }
  for (int round = 0; round < 10 && machine.running(both) == 0; ++round) {
    if (round == 1) machine.want(both, {.gpus = 1, .licences = 1}, 1);
    for (const AppId rival : rivals) {
      if (machine.running(rival) > 0) machine.finish_one(rival);
    }
  }
  EXPECT_EQ(machine.running(both), 1);
}

TEST_P(Claims, a_gpu_task_gathers_cores_once_its_device_is_free) {
  machine.add_node(4, 1);
  const AppId first = machine.run({.gpus = 1});
  const AppId wide = machine.run({.cores = 4, .gpus = 1});
  const AppId small = keep_busy({});
  EXPECT_EQ(machine.running(small), 3);
  machine.finish_one(first);
  EXPECT_EQ(ends_until_started(small, wide), 3);
}

TEST_P(Claims, a_wide_cpu_task_gathers_cores_while_gpu_tasks_wait) {
  machine.add_node(4, 1);
  machine.run({.gpus = 1}, 2);
  machine.run({.gpus = 1});
  const AppId wide = machine.run({}, 0);
  const AppId small = keep_busy({});
  machine.want(wide, {.cores = 3}, 1);
  EXPECT_EQ(ends_until_started(small, wide), 3);
}

// Random jobs on a random machine. Their tasks end in any order, but within their limits.
class Churn {
 public:
  Churn(const SharedRules& rules, std::uint64_t seed, bool unruly)
      : machine_(rules), random_(seed), unruly_(unruly) {
    for (int n = 1 + below(4); n > 0; --n) {
      racks_.push_back(below(2));
      machine_.add_node(2 + below(3), below(3), below(2), racks_.back());
    }
    limits_ = below(3);
    queue_ = *rules->queues().find_leaf("");
  }

  void play() {
    for (int step = 0; step < 150 && !::testing::Test::HasFailure(); ++step) {
      const int roll = below(20);
      if (unruly_ && !tasks_.empty() && below(5) == 0) {
        disturb(any_of(tasks_), any_of(machine_.nodes));
      } else if (roll < 5) {
        submit();
      } else if (roll < 6 && !tasks_.empty()) {
        machine_.want(any_of(tasks_), {}, 0);
      } else if (roll < 12) {
        pass_time();
      } else if (!ends_.empty()) {
        end(any_of(ends_));
      }
      look_at_grants();
    }
    if (unruly_) mend();
    while (!ends_.empty()) end(any_of(ends_));
    machine_.tell(event::Survey{});
    for (const auto& [id, app] : machine_.apps) {
      EXPECT_THAT(app.waiting, ::testing::AnyOf(WaitReason::kNone, WaitReason::kTooLarge))
          << "job " << id.value << " waits on an idle machine";
    }
    machine_.on_writer([&](ResourceManager& manager) { promises = manager.promises(); });
  }

  engine::Promises promises;

 private:
  int below(std::size_t bound) { return static_cast<int>(random_() % bound); }
  template <class Map>
  typename Map::key_type any_of(const Map& map) {
    return std::next(map.begin(), below(map.size()))->first;
  }

  void submit() {
    Task task{.cores = std::array{0.25, 0.5, 1.0, 1.0, 2.0, 5.0}[below(6)],
              .gpus = std::array{0.0, 0.0, 0.0, 0.0, 0.25, 0.625, 1.0, 2.0}[below(8)],
              .licences = below(6) == 0 ? 1 : 0,
              .memory_mb = std::array{1, 300, 2500}[below(3)]};
    if (below(3) == 0) {
      task.gang = 2 + below(3);
      task.together = static_cast<Locality>(below(3));
      task.may_span = below(4) != 0;
    }
    if (unruly_ && below(4) == 0) task.may_span = false;
    if (below(2) < limits_) task.limit = std::chrono::milliseconds(1 + below(100));
    const auto count = 1 + static_cast<std::uint64_t>(below(3));
    tasks_[machine_.run(task, count)] = task;
  }

  void disturb(AppId app, NodeId node) {
    const int roll = below(9);
    if (roll < 2) return machine_.tell(event::NodeHeartbeat{node, below(3) != 0});
    if (roll < 4) return machine_.tell(event::SetBlacklist{app, node, below(2) == 0});
    if (roll < 6) return machine_.tell(event::SetStalled{app, below(2) == 0});
    if (roll < 7) return machine_.tell(event::KillApp{app});
    machine_.move(app, queue_, below(3));
  }

  void mend() {
    const auto tell = [&](const Event& event) {
      machine_.tell(event);
      look_at_grants();
    };
    for (const auto& [node, books] : machine_.nodes) {
      tell(event::NodeHeartbeat{node});
      for (const auto& [app, task] : tasks_) tell(event::SetBlacklist{app, node, false});
    }
    for (const auto& [app, task] : tasks_) tell(event::SetStalled{app, false});
  }

  void end(ContainerId id) {
    ends_.erase(id);
    machine_.finish(id);
    look_at_grants();
  }

  void pass_time() {
    const auto first = std::ranges::min_element(ends_, {}, [](auto& each) { return each.second; });
    const Instant due = first != ends_.end() ? first->second : kNever;
    machine_.advance(
        std::min<Duration>(due - machine_.now(), std::chrono::milliseconds(below(30))));
    if (due == machine_.now()) end(first->first);
  }

  void look_at_grants() {
    while (seen_ < machine_.grants.size()) {
      const AppId app = machine_.grants[seen_].app;
      const Task& task = tasks_.at(app);
      std::set<std::uint32_t> places;
      for (std::uint32_t i = 0; i < task.gang; ++i) {
        const notice::ContainerGranted grant = machine_.grants.at(seen_++);
        ASSERT_EQ(grant.app, app) << "part of a gang";
        ends_[grant.container] = task.limit == Duration() ? kNever : machine_.now() + task.limit;
        for (const notice::LaunchPart& part : machine_.parts_of(grant.container)) {
          const std::uint32_t node = part.node.value;
          places.insert(task.together == Locality::kNode ? node : racks_[node]);
        }
      }
      EXPECT_TRUE(task.together == Locality::kAnywhere || places.size() == 1);
    }
  }

  Workstation machine_;
  std::mt19937_64 random_;
  bool unruly_;  // with faults, priorities and reserved nodes, any of which may break a promise
  QueueId queue_;
  int limits_ = 0;  // none of the tasks has one, half, or all
  std::vector<std::uint32_t> racks_;
  std::map<AppId, Task> tasks_;
  std::map<ContainerId, Instant> ends_;
  std::size_t seen_ = 0;
};

TEST_P(Gangs, and_gpus_hold_their_invariants_under_random_jobs) {
  const SharedRules rules = workstation_rules(GetParam());
  std::uint64_t kept = 0;
  const char* asked = std::getenv("BOBBIN_SEEDS");
  const std::uint64_t seeds = asked != nullptr ? std::stoull(asked) : 40;
  for (std::uint64_t seed = 1; seed <= seeds && !HasFailure(); ++seed) {
    SCOPED_TRACE("seed " + std::to_string(seed));
    const bool unruly = seed % 2 == 0;
    Churn churn(rules, seed, unruly);
    churn.play();
    kept += churn.promises.kept;
    EXPECT_TRUE(unruly || churn.promises.broken == 0);
  }
  EXPECT_GT(kept, 0);
}

constexpr std::array kAll{"share", "fifo", "capacity", "dominant", "fair", "sjf"};
INSTANTIATE_TEST_SUITE_P(Policies, Gpus, ::testing::ValuesIn(kAll), policy_of_test);
INSTANTIATE_TEST_SUITE_P(Policies, Gangs, ::testing::ValuesIn(kAll), policy_of_test);
INSTANTIATE_TEST_SUITE_P(Policies, Claims,
                         ::testing::Values("share", "capacity", "dominant", "fair", "sjf"),
                         policy_of_test);

}  // namespace
}  // namespace bobbin::testing
