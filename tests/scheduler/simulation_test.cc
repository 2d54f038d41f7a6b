// The real scheduler under seeded random events and faults. Books checks each notice; this file
// checks, after every step, what must hold whenever the scheduler is at rest.
#include <gtest/gtest.h>

#include <cstdlib>
#include <random>

#include "tests/scheduler/capped_policy.h"
#include "tests/scheduler/cluster.h"
#include "tests/scheduler/sample_rules.h"

namespace bobbin::testing {
namespace {

constexpr std::int64_t kQueueCap = 6;

// What a seed plays.
struct Variety {
  explicit Variety(std::uint64_t seed)
      : policy(std::array{"share", "fifo", "capped", "capacity", "fair"}[seed % 5]),
        many_sizes(seed % 4 == 0),
        takes_offers(seed % 5 >= 3),
        native(!takes_offers || seed % 2 == 0),
        unruly(takes_offers || seed % 3 == 0),
        rules(sample_rules(policy == "capped" ? "share" : policy, native)) {}

  std::string_view policy;
  bool many_sizes;
  bool takes_offers;
  bool native;  // sizes are not YARN's round ones, and may span
  bool unruly;  // with wishes, resizing and moves, which the test's own books cannot foretell
  SharedRules rules;
};

class Simulation : Variety, public Cluster {
 public:
  explicit Simulation(std::uint64_t seed)
      : Variety(seed),
        Cluster(
            policy == "capped" ? std::make_unique<CappedPolicy>(kQueueCap) : rules->make_policy(),
            rules->queues()),
        random_(seed) {
    for (std::int64_t n = 1 + below(6); n > 0; --n) {
      add_nodes(1, 1024 * (1 + below(4)), 1 + below(4), static_cast<std::uint32_t>(below(2)));
    }
  }

  void step() {
    const std::int64_t roll = below(100);
    if (unruly && below(8) == 0) {
      if (const auto app = any_app()) rearrange(*app);
    } else if (roll < 6) {
      submit_job();
    } else if (roll < 40) {
      if (const auto app = any_app()) change_ask(*app);
    } else if (roll < 82) {
      if (!containers.empty()) use_container(any_of(containers));
    } else if (roll < 92) {
      if (const auto app = any_app()) disturb(*app);
    } else {
      disturb(any_of(nodes));
    }
    check_at_rest();
  }

  // With every fault mended, whatever the machine can hold is granted in the end.
  void drain() {
    for (const auto& [id, node] : nodes) {
      tell(event::NodeHeartbeat{id});
      tell(event::RegisterNode{id, 0, node.capacity});
    }
    for (const auto& [id, app] : apps) {
      tell(event::SetStalled{id, false});
      for (const NodeId node : std::set(app.blacklist)) tell(event::SetBlacklist{id, node, false});
    }
    while (!containers.empty()) finish(containers.begin()->first);
    check_at_rest();
    for (const auto& [id, app] : apps) {
      for (const auto& [ask_id, ask] : app.asks) {
        const bool admitted = !capped_ || ask.demand.charged.millicores() <= kQueueCap * kMilli;
        EXPECT_FALSE(!unruly && ask.granted < ask.total && admitted && fits(ask.demand, app))
            << "ask " << ask_id.value << " of job " << id.value << " was lost";
      }
      tell(event::KillApp{id});
      // Its AM may have started when an earlier job ended.
      for (const ContainerId container : held_by(id)) finish(container);
      EXPECT_TRUE(kAppLife.is_final(app.state));
    }
  }

 private:
  std::int64_t below(std::int64_t bound) { return static_cast<std::int64_t>(random_() % bound); }

  template <class Map>
  typename Map::key_type any_of(const Map& map) {
    return std::next(map.begin(), below(std::ssize(map)))->first;
  }

  // Mostly a recent one; it may have ended.
  std::optional<AppId> any_app() {
    if (apps.empty()) return std::nullopt;
    return AppId{apps.size() - below(std::min<std::int64_t>(std::ssize(apps), 10))};
  }

  QueueId any_queue() {
    return *rules->queues().find_leaf(std::array{"default", "a", "b"}[below(3)]);
  }

  void submit_job() {
    const QueueId queue = any_queue();
    const auto user = static_cast<std::uint32_t>(below(3));
    const AppId app = submit({.user = {user},
                              .queue = queue,
                              .priority = static_cast<std::int32_t>(below(2)),
                              .max_running = static_cast<std::uint32_t>(below(2) * below(4)),
                              .max_attempts = 2,
                              .keep_containers = below(2) == 0,
                              .managed = below(8) == 0,
                              .master = native ? plain(128, 500) : plain(1024, kMilli),
                              .collects = below(2) == 0,
                              .user_name = std::array{"u0", "u1", "u2"}[user]});
    queue_of_[app] = queue;
  }

  void change_ask(AppId app) {
    tell(event::RegisterMaster{app});
    const std::int64_t memory = many_sizes ? below(3000) : 512 * below(5);
    const std::int64_t cores = below(4) == 0 ? 250 * (1 + below(6)) : kMilli * (1 + below(3));
    Demand demand = plain(memory, below(12) == 0 ? 7 * kMilli : cores);
    demand.may_span = below(3) != 0;
    demand.charged[Resource::kMemory] += 100 * below(2);
    if (takes_offers && memory == 0) demand.charged[Resource::kMemory] = 512;
    if (!native) demand = plain(1024 * (1 + below(3)), kMilli * (1 + below(2)));
    const AskId id{static_cast<std::uint32_t>(below(many_sizes ? 40 : 3))};
    ask(app, demand, below(6), id, static_cast<std::int32_t>(below(2)));
  }

  void rearrange(AppId app) {
    const AskId ask{static_cast<std::uint32_t>(below(3))};
    const NodeId node = any_of(nodes);
    const auto count = static_cast<std::uint32_t>(below(4));
    switch (below(5)) {
      case 0:
        return move(app, any_queue(), static_cast<std::int32_t>(below(3)));
      case 1:
        return tell(event::SetWish{app, ask, Locality::kNode, node.value, count});
      case 2:
        return tell(
            event::SetWish{app, ask, Locality::kRack, node.value % 2, count, below(3) != 0});
      case 3:
        return tell(event::SetWish{.app = app, .ask = ask, .relax = below(3) != 0});
      default:
        if (containers.empty()) return;
        const ContainerId id = any_of(containers);
        tell(event::ResizeContainer{containers[id].app, id,
                                    plain(1024 * (1 + below(3)), kMilli * (1 + below(3)))});
    }
  }

  void use_container(ContainerId id) {
    const AppId app = containers[id].app;
    switch (below(8)) {
      case 0:
        return tell(event::AcquireContainer{app, id});
      case 1:
        return tell(event::ReleaseContainer{app, id});
      case 2:
        return tell(event::ContainerExited{id});  // perhaps before it has started
      case 3:
      case 4:
        return start(id);
      default:
        return finish(id);
    }
  }

  void disturb(AppId app) {
    switch (below(10)) {
      case 0:
        return tell(event::KillApp{app});
      case 1:
        return tell(event::FinishApp{app});
      case 2:
        return tell(event::MasterLost{app});
      case 3:
        return tell(event::Tick{});
      case 4:
      case 5:
      case 6:
        return tell(event::SetStalled{app, below(3) == 0});
      default:
        // As in Hadoop, Fair meets a YARN ask's reservation on a node that was blacklisted since.
        if (policy == "fair" && !native) return;
        return tell(event::SetBlacklist{app, any_of(nodes), below(2) == 0});
    }
  }

  void disturb(NodeId node) {
    switch (below(8)) {
      case 0:
        return tell(event::DecommissionNode{node});
      case 1:
        return tell(event::NodeHeartbeat{node, below(2) == 0});
      case 2:
      case 3:
        return advance(std::chrono::seconds(below(45)));
      default:
        return tell(event::RegisterNode{node, 0, nodes[node].capacity});
    }
  }

  // By the last survey.
  bool fits(const Demand& demand, const App& app) {
    Resource sum;
    for (const auto& [id, node] : nodes) {
      if (node.state != NodeState::kRunning || app.blacklist.contains(id)) continue;
      Resource room = node.capacity - node.reserved;
      if (demand.reserved.whole_cores()) room[Resource::kCores] -= room.millicores() % kMilli;
      sum = demand.may_span ? sum + room : room;
      if (demand.reserved.fits_in(sum)) return true;
    }
    return false;
  }

  std::uint32_t reservations() {
    tell(event::Survey{});
    std::uint32_t sum = 0;
    for (const auto& [id, app] : apps) sum += kAppLife.is_final(app.state) ? 0 : app.reservations;
    return sum;
  }

  // The engine leaves out the offers that it thinks fruitless. Made all the same, they must be.
  void check_offers() {
    for (std::uint64_t before = UINT64_MAX; std::exchange(before, offers) != offers;) {
      tell(event::Pulse{});
    }
    const std::size_t grants_before = grants.size();
    const std::uint32_t reservations_before = reservations();
    tell(event::Pause{});
    for (const auto& [id, node] : nodes) tell(event::OfferNode{id});
    EXPECT_EQ(grants.size(), grants_before) << "a node that would grant was not offered";
    // A spanning ask has room set aside only when another could take it.
    EXPECT_TRUE(native || reservations() == reservations_before) << "a node was not offered";
    tell(event::Pause{false});
  }

  void check_at_rest() {
    if (takes_offers) check_offers();
    const std::size_t grants_before = grants.size();
    tell(event::Survey{});
    ASSERT_EQ(grants.size(), grants_before) << "it had stopped with a grant still to make";
    Resource reserved;
    std::map<AppId, Resource> charged;
    std::map<QueueId, std::int64_t> queue_millicores;
    for (const auto& [id, container] : containers) {
      reserved += container.demand.reserved;
      charged[container.app] += container.demand.charged;
      queue_millicores[queue_of_[container.app]] += container.demand.charged.millicores();
    }
    for (const auto& [id, node] : nodes) {
      EXPECT_TRUE(node.running.fits_in(node.reserved) && node.reserved.fits_in(node.capacity));
      reserved -= node.reserved;
    }
    EXPECT_TRUE(reserved == Resource{}) << "free plus held is not the capacity";

    for (const auto& [id, app] : apps) {
      if (kAppLife.is_final(app.state)) continue;
      EXPECT_TRUE(app.charged == charged[id]);
      if (unruly) continue;
      const std::int64_t headroom = kQueueCap * kMilli - queue_millicores[queue_of_[id]];
      EXPECT_TRUE(!capped_ || headroom >= 0) << "a grant broke the admission rule";
      check_waiting(app, capped_ ? headroom : INT64_MAX);
    }
  }

  void check_waiting(const App& app, std::int64_t headroom) {
    bool waits = false;
    for (const auto& [id, ask] : app.asks) {
      if (ask.granted >= ask.total) continue;
      waits = true;
      const bool may_have = !app.stalled && ask.demand.charged.millicores() <= headroom &&
                            (app.max_running == 0 || app.containers < app.max_running);
      // Only a reservation keeps room from an ask, and none lasts on an empty machine.
      const bool may_be_reserved = policy != "fifo" && !containers.empty();
      EXPECT_FALSE(may_have && !may_be_reserved && fits(ask.demand, app)) << "room was left unused";
    }
    EXPECT_NE(app.waiting, WaitReason::kInLine) << "at rest, nobody is next";
    EXPECT_TRUE(app.stalled || waits == (app.waiting != WaitReason::kNone));
  }

  std::mt19937_64 random_;
  bool capped_ = policy == "capped";
  std::map<AppId, QueueId> queue_of_;
};

std::vector<std::tuple<AppId, ContainerId, NodeId>> simulate(std::uint64_t seed) {
  SCOPED_TRACE("replay with BOBBIN_SEED=" + std::to_string(seed) +
               " scheduler_test --gtest_filter='Simulated.*'");
  Simulation simulation(seed);
  for (int i = 0; i < 800 && !::testing::Test::HasFailure(); ++i) simulation.step();
  if (!::testing::Test::HasFailure()) simulation.drain();
  std::vector<std::tuple<AppId, ContainerId, NodeId>> decisions;
  decisions.reserve(simulation.grants.size());
  for (const auto& grant : simulation.grants) {
    decisions.emplace_back(grant.app, grant.container, grant.node);
  }
  return decisions;
}

std::uint64_t from_environment(const char* name, std::uint64_t otherwise) {
  const char* text = std::getenv(name);
  return text == nullptr ? otherwise : std::strtoull(text, nullptr, 10);
}

TEST(Simulated, holds_the_invariants) {
  const std::uint64_t first = from_environment("BOBBIN_SEED", 1);
  const std::uint64_t seeds = from_environment("BOBBIN_SEEDS", 150);
  std::size_t decisions = 0;
  for (std::uint64_t seed = first; seed < first + seeds && !HasFailure(); ++seed) {
    decisions += simulate(seed).size();
  }
  EXPECT_TRUE(HasFailure() || decisions > seeds * 80)
      << "the scenarios have become too tame to show anything";
}

TEST(Simulated, the_same_input_gives_the_same_decisions) {
  for (const std::uint64_t seed : {3, 4, 5, 6, 7}) EXPECT_TRUE(simulate(seed) == simulate(seed));
  EXPECT_FALSE(simulate(3) == simulate(8));
}

}  // namespace
}  // namespace bobbin::testing
