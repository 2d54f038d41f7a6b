// What an AM or an administrator can change while jobs run, under the engine's own way of deciding.
#include <gtest/gtest.h>

#include "tests/scheduler/capped_policy.h"
#include "tests/scheduler/cluster.h"

namespace bobbin::testing {
namespace {

const Demand kOneCore = plain(0, kMilli);

using Places = std::vector<std::pair<std::uint32_t, Locality>>;

// Two racks of two nodes, with two cores each.
struct Wishing : ::testing::Test {
  Wishing() {
    cluster.add_nodes(2, 1024, 2, 0);
    cluster.add_nodes(2, 1024, 2, 1);
    app = cluster.submit();
  }

  Places wish(std::uint64_t count, std::vector<event::SetWish> wishes) {
    cluster.tell(event::Pause{});
    cluster.ask(app, kOneCore, count);
    for (event::SetWish& each : wishes) {
      each.app = app;
      cluster.tell(each);
    }
    cluster.tell(event::Pause{false});
    Places places;
    places.reserve(cluster.grants.size());
    for (const auto& grant : cluster.grants) places.emplace_back(grant.node.value, grant.locality);
    return places;
  }

  Cluster cluster;
  AppId app;
};

TEST_F(Wishing, takes_the_node_then_its_rack_then_any) {
  using enum Locality;
  const Places places =
      wish(5, {{.level = kNode, .place = 3, .count = 5}, {.level = kRack, .place = 1, .count = 5}});
  EXPECT_EQ(places, (Places{{3, kNode}, {3, kNode}, {2, kRack}, {2, kRack}, {0, kAnywhere}}));
}

TEST_F(Wishing, a_wish_is_used_up_by_its_grants) {
  using enum Locality;
  const Places places =
      wish(2, {{.level = kNode, .place = 3, .count = 1}, {.level = kRack, .place = 1, .count = 1}});
  EXPECT_EQ(places, (Places{{3, kNode}, {0, kAnywhere}}));
}

TEST_F(Wishing, a_strict_wish_waits_for_its_node) {
  using enum Locality;
  const Places places = wish(3, {{.level = kNode, .place = 3, .count = 3},
                                 {.level = kRack, .place = 1, .count = 3, .relax = false},
                                 {.level = kAnywhere, .relax = false}});
  EXPECT_EQ(places, (Places{{3, kNode}, {3, kNode}}));
  EXPECT_EQ(cluster.why(app), WaitReason::kLocality);
  cluster.finish(cluster.grants[0].container);
  ASSERT_EQ(cluster.grants.size(), 3);
  EXPECT_EQ(cluster.grants[2].node, NodeId{3});
}

// One running container of one core and 256 MB, on a node of four cores.
struct Resizing : ::testing::Test {
  Resizing() {
    cluster.add_nodes(1, 1024, 4);
    app = cluster.submit();
    cluster.ask(app, plain(256, kMilli), 1);
    id = cluster.grants[0].container;
    cluster.start(id);
  }

  void resize(std::int64_t memory_mb, std::int64_t millicores) {
    cluster.tell(event::ResizeContainer{app, id, plain(memory_mb, millicores)});
  }
  Resource size() { return cluster.containers.at(id).demand.reserved; }

  Cluster cluster;
  AppId app;
  ContainerId id;
};

TEST_F(Resizing, growth_waits_for_room_and_stays_one_container) {
  const AppId other = cluster.submit();
  cluster.ask(other, kOneCore, 2);
  resize(512, 3 * kMilli);
  EXPECT_EQ(size(), Resource::of(256, kMilli));
  EXPECT_EQ(cluster.why(app), WaitReason::kNoRoom);
  cluster.finish(cluster.held_by(other)[0]);
  EXPECT_EQ(size(), Resource::of(512, 3 * kMilli));
  EXPECT_EQ(cluster.why(app), WaitReason::kNone);
  EXPECT_EQ(cluster.apps[app].charged, size());
  EXPECT_EQ(cluster.grants.size(), 3);
}

TEST_F(Resizing, shrinking_frees_room_at_once) {
  resize(1024, 4 * kMilli);
  const AppId other = cluster.submit();
  cluster.ask(other, kOneCore, 4);
  EXPECT_EQ(cluster.apps[other].containers, 0);
  resize(1024, 2 * kMilli);
  EXPECT_EQ(cluster.apps[other].containers, 2);
}

TEST_F(Resizing, growth_ends_with_its_container) {
  const AppId other = cluster.submit();
  cluster.ask(other, kOneCore, 1);
  resize(256, 4 * kMilli);
  cluster.finish(id);
  cluster.finish(cluster.held_by(other)[0]);
  EXPECT_EQ(cluster.why(app), WaitReason::kNone);
  EXPECT_EQ(cluster.nodes[{}].reserved, Resource{});
}

TEST_F(Resizing, what_cannot_be_done_is_refused_and_changes_nothing) {
  for (const auto& [memory_mb, millicores] : {std::pair{128, 2000}, {256, 500}, {2048, 1000}}) {
    cluster.containers.at(id).resize_refused = false;
    resize(memory_mb, millicores);
    EXPECT_TRUE(cluster.containers.at(id).resize_refused) << memory_mb << ' ' << millicores;
    EXPECT_EQ(cluster.why(app), WaitReason::kNone);
    EXPECT_EQ(cluster.apps[app].charged, Resource::of(256, kMilli));
  }
}

TEST(Growth, is_refused_while_the_job_is_at_its_own_limit) {
  Cluster cluster;
  cluster.add_nodes(1, 1024, 4);
  const AppId app = cluster.submit({.max_running = 1});
  cluster.ask(app, kOneCore, 1);
  const ContainerId id = cluster.grants[0].container;
  cluster.tell(event::ResizeContainer{app, id, plain(0, 2 * kMilli)});
  EXPECT_TRUE(cluster.containers.at(id).resize_refused);
}

TEST(Growth, of_the_charge_alone_waits_for_admission) {
  Cluster cluster(std::make_unique<CappedPolicy>(2));
  cluster.add_nodes(1, 1024, 4);
  const AppId app = cluster.submit();
  cluster.ask(app, plain(100, kMilli), 1);
  Demand dearer = kOneCore;
  dearer.charged[Resource::kCores] = 3 * kMilli;
  cluster.tell(event::ResizeContainer{app, cluster.grants[0].container, dearer});
  EXPECT_EQ(cluster.why(app), WaitReason::kPolicyLimit);
  EXPECT_EQ(cluster.apps[app].charged, Resource::of(100, kMilli));
}

struct Administered : ::testing::Test {
  QueueTree tree;
  QueueId a = *tree.add("a");
  QueueId b = *tree.add("b");
  Cluster cluster{std::make_unique<CappedPolicy>(2), tree};
};

TEST_F(Administered, a_moved_job_takes_its_containers_and_asks_along) {
  cluster.add_nodes(1, 1024, 8);
  const AppId moved = cluster.submit({.queue = a});
  const AppId stays = cluster.submit({.queue = a});
  cluster.ask(moved, kOneCore, 5);
  cluster.ask(stays, kOneCore, 5);
  EXPECT_EQ(cluster.apps[stays].containers, 0);
  cluster.move(moved, b, 0);
  EXPECT_EQ(cluster.apps[stays].containers, 2);
  EXPECT_EQ(cluster.apps[moved].containers, 2) << "they count against its new queue";
  cluster.finish(cluster.held_by(moved)[0]);
  EXPECT_EQ(cluster.apps[moved].containers, 2);
}

TEST_F(Administered, a_raised_priority_decides_the_next_grant) {
  cluster.add_nodes(1, 1024, 2);
  const AppId first = cluster.submit({.queue = a});
  const AppId second = cluster.submit({.queue = a});
  cluster.ask(first, kOneCore, 5);
  cluster.ask(second, kOneCore, 5);
  cluster.move(first, a, 1);
  cluster.finish(cluster.held_by(first)[0]);
  EXPECT_EQ(cluster.apps[second].containers, 0);
}

TEST_F(Administered, a_drained_node_can_be_restored) {
  cluster.add_nodes(1, 1024, 2);
  cluster.tell(event::DecommissionNode{});
  const AppId app = cluster.submit({.queue = a});
  cluster.ask(app, kOneCore, 1);
  EXPECT_EQ(cluster.why(app), WaitReason::kTooLarge);
  cluster.tell(event::RecommissionNode{});
  EXPECT_EQ(cluster.apps[app].containers, 1);
}

// YARN-3535.
TEST_F(Administered, a_grant_that_is_killed_before_it_is_collected_is_wanted_again) {
  cluster.add_nodes(1, 1024, 2);
  const AppId slow = cluster.submit({.queue = a, .collects = true});
  cluster.ask(slow, kOneCore, 2);
  const AppId starved = cluster.submit({.queue = b});
  cluster.ask(starved, kOneCore, 1);
  cluster.advance(CappedPolicy::kReview + CappedPolicy::kWarning);
  ASSERT_EQ(cluster.apps[slow].containers, 1);
  cluster.finish(cluster.held_by(starved)[0]);
  EXPECT_EQ(cluster.apps[slow].containers, 2) << "though its AM has said nothing since";
}

}  // namespace
}  // namespace bobbin::testing
