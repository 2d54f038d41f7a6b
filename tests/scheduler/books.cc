#include "tests/scheduler/books.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <bit>

#include "core/base/overloaded.h"

namespace bobbin::testing {

void Books::record(const Event& event) {
  const auto registered = [&](AppId id) {
    return apps.contains(id) && apps[id].attempt_state == AttemptState::kRunning;
  };
  std::visit(Overloaded{
                 [&](const event::RegisterNode& node) {
                   nodes[node.node].capacity = node.capacity;
                   gpu_kind_ = node.gpu_kind;
                 },
                 [&](const event::SubmitApp& submit) {
                   submissions_.emplace(submit.app, submit);
                   apps[submit.app].max_running = submit.max_running;
                 },
                 [&](const event::SetAsk& set) {
                   if (!registered(set.app)) return;
                   Ask& ask = apps[set.app].asks[set.ask];
                   ask.demand = set.demand;
                   ask.total = set.total;
                 },
                 [&](const event::SetBlacklist& set) {
                   if (!registered(set.app)) return;
                   apps[set.app].blacklist.erase(set.node);
                   if (set.refuse) apps[set.app].blacklist.insert(set.node);
                 },
                 [&](const event::SetStalled& set) {
                   if (registered(set.app)) apps[set.app].stalled = set.stalled;
                 },
                 [&](const event::Tick&) { wake_at = kNever; },
                 [](const auto&) {},
             },
             event);
}

void Books::record(const Notice& notice) {
  EXPECT_EQ(notice.number, ++last_number_);
  std::visit(
      Overloaded{
          [&](const notice::WakeAt& wake) { wake_at = wake.when; },
          [&](const notice::AppChanged& changed) {
            App& app = apps[changed.app];
            app.state = changed.state;
            EXPECT_TRUE(!kAppLife.is_final(app.state) || app.containers == 0);
          },
          [&](const notice::NodeChanged& node) { nodes[node.node].state = node.state; },
          [&](const notice::LaunchPart& part) { parts_.push_back(part); },
          [&](const notice::StopContainer& stop) {
            Container& container = containers.at(stop.container);
            EXPECT_TRUE(container.launched() && !container.stopping);
            container.stopping = true;
          },
          [&](const notice::AppSurveyed& surveyed) {
            App& app = apps[surveyed.app];
            EXPECT_EQ(surveyed.containers, app.containers);
            app.waiting = surveyed.waiting;
            app.charged = surveyed.charged;
            app.reservations = surveyed.reservations;
          },
          [&](const notice::NodeSurveyed& node) { nodes[node.node].reserved = node.reserved; },
          [&](const notice::ContainerDoomed& doomed) {
            containers.at(doomed.container).doomed = true;
          },
          [](const notice::Headroom&) {},
          [](const notice::SurveyDone&) {},
          [](const notice::ErrandDone&) {},
          [&](const notice::NodeOffered&) { ++offers; },
          [&](const auto& other) { on(other); },
      },
      notice.what);
}

void Books::on(const notice::AttemptChanged& changed) {
  App& app = apps[changed.app];
  app.attempt = changed.attempt;
  app.attempt_state = changed.state;
  if (kAttemptLife.is_final(changed.state)) {
    app.asks.clear();
    app.blacklist.clear();
    app.stalled = false;
  } else if (changed.state == AttemptState::kScheduled) {
    app.asks[kMasterAsk] = {submissions_[changed.app].master, 1};
  }
}

void Books::on(const notice::ContainerGranted& granted) {
  App& app = apps.at(granted.app);
  Ask& ask = app.asks[granted.ask];
  EXPECT_LT(ask.granted++, ask.total) << "granted more than was asked for";
  EXPECT_FALSE(app.stalled);
  EXPECT_FALSE(app.blacklist.contains(granted.node));
  EXPECT_EQ(nodes[granted.node].state, NodeState::kRunning);
  ++app.containers;
  EXPECT_TRUE(app.max_running == 0 || app.containers <= app.max_running);
  EXPECT_FALSE(ended.contains(granted.container)) << "an id came back";
  const Container container{granted.app, granted.ask, granted.node, ask.demand, app.blacklist};
  EXPECT_TRUE(containers.emplace(granted.container, container).second) << "granted twice";
  grants.push_back(granted);
}

void Books::on(const notice::LaunchContainer& launch) {
  Container& container = containers.at(launch.container);
  EXPECT_FALSE(container.launched());
  container.parts = std::exchange(parts_, {});
  container.limit = launch.limit;
  const Resource& size = container.demand.reserved;
  Resource sum;
  for (const notice::LaunchPart& part : container.parts) {
    Node& node = nodes[part.node];
    node.running += part.reserved;
    sum += part.reserved;
    book_gpus(part, +1);
    EXPECT_TRUE(part.gpus == 0 || size[gpu_kind_] >= kMilli ||
                part.reserved[gpu_kind_] == size[gpu_kind_])
        << "a fraction of a GPU is split";
    EXPECT_TRUE(node.running.fits_in(node.capacity)) << "node " << part.node.value << " overfilled";
    EXPECT_TRUE(part.reserved.whole_cores() || !size.whole_cores());
    EXPECT_FALSE(container.blacklist.contains(part.node));
  }
  EXPECT_TRUE(sum == size);
  EXPECT_TRUE(container.parts.size() == 1 || container.demand.may_span);
}

void Books::book_gpus(const notice::LaunchPart& part, int sign) {
  const std::int64_t amount = gpu_kind_ != 0 ? part.reserved[gpu_kind_] : 0;
  const std::int64_t each = std::min(amount, kMilli);
  EXPECT_EQ(std::popcount(part.gpus), (amount + kMilli - 1) / kMilli);
  Node& node = nodes[part.node];
  for (GpuSet rest = part.gpus; rest != 0; rest &= rest - 1) {
    const int device = std::countr_zero(rest);
    node.gpus.at(device) += sign * each;
    EXPECT_LT(device * kMilli, node.capacity[gpu_kind_]) << "there is no such GPU";
    EXPECT_LE(node.gpus.at(device), kMilli) << "GPU " << device << " overfilled";
  }
}

void Books::on(const notice::ContainerResized& resized) {
  Container& container = containers.at(resized.container);
  container.resize_refused = resized.refused;
  if (resized.refused) return;
  container.demand.charged = container.demand.reserved = resized.reserved;
  container.limit = resized.limit;
  for (notice::LaunchPart& part : container.parts) {
    Node& node = nodes[part.node];
    node.running += resized.reserved - std::exchange(part.reserved, resized.reserved);
    EXPECT_TRUE(node.running.fits_in(node.capacity)) << "node " << part.node.value << " overfilled";
  }
}

void Books::on(const notice::ContainerEnded& end) {
  const Container& container = containers.at(end.container);
  EXPECT_TRUE(container.app == end.app && container.ask == end.ask);
  for (const notice::LaunchPart& part : container.parts) {
    nodes[part.node].running -= part.reserved;
    book_gpus(part, -1);
  }
  --apps[end.app].containers;
  if (end.wanted_again) --apps[end.app].asks.at(end.ask).granted;
  ended[end.container] = end.reason;
  containers.erase(end.container);
}

}  // namespace bobbin::testing
