// The server's side of core/protocol/am.h on virtual time, moved one step at a time by a test. It
// fails the test if its AM breaks the protocol.
#pragma once

#include <gtest/gtest.h>

#include <deque>
#include <map>
#include <set>

#include "core/base/overloaded.h"
#include "core/protocol/am.h"

namespace bobbin::testing {

class FakeServer {
 public:
  struct Container {
    AskId ask;
    Resource size;
    std::optional<Launch> launch;
  };

  explicit FakeServer(Resource capacity) : free_(capacity) {}

  void hear(const am::ToServer& message) {
    std::visit(Overloaded{[&](const am::Ask& ask) { on(ask); },
                          [&](const am::Enqueue& enqueue) { on(enqueue); },
                          [&](const am::Start& start) { on(start); },
                          [&](const am::Release& release) {
                            ++releases;
                            end(release.container, {.reason = EndReason::kReleased});
                          },
                          [&](const am::Stop& stop) { stops.push_back(stop); },
                          [&](const am::Signal&) { ADD_FAILURE() << "a signal"; },
                          [&](const am::Blacklist&) { ADD_FAILURE() << "a blacklist"; },
                          [&](const am::Resize&) { ADD_FAILURE() << "a resize"; },
                          [&](const am::AskHeadroom&) { ADD_FAILURE() << "an ask for headroom"; },
                          [&](const am::AskPeaks&) { news.emplace_back(history); },
                          [&](const am::Checkpoint& stored) { checkpoints.push_back(stored); },
                          [&](const am::Progress& told) { progress.push_back(told); },
                          [&](const am::Finish& finish) { end_job(finish.outcome); }},
               message);
  }

  // Grants what fits, in the asks' order.
  void schedule() {
    while (!outcome) {
      AskState* best = nullptr;
      for (auto& [id, state] : asks_) {
        if (state.granted >= state.ask.total || !state.ask.size.fits_in(free_)) continue;
        if (best == nullptr || state.ask.priority < best->ask.priority) best = &state;
      }
      if (best == nullptr) return;
      grant(*best);
    }
  }

  void end(ContainerId id, const TaskExit& exit) {
    const auto entry = containers.extract(id);
    if (!entry) return;
    const Container& container = entry.mapped();
    free_ += container.size;
    news.emplace_back(am::Completed{id, container.ask,
                                    container.launch ? container.launch->task : TaskTry{}, exit});
  }

  void end_job(am::Outcome how) {
    if (outcome) return;
    outcome = how;
    while (!containers.empty()) {
      end(containers.begin()->first, {.reason = EndReason::kStopped, .exit_code = 143});
    }
    news.emplace_back(am::Finished{});
  }

  [[nodiscard]] ContainerId container_of(std::uint64_t key) const {
    for (const auto& [id, container] : containers) {
      if (container.launch && container.launch->task.key.value == key) return id;
    }
    ADD_FAILURE() << "task " << key << " does not run";
    return {};
  }

  [[nodiscard]] const am::Ask& ask(AskId id) const { return asks_.at(id).ask; }
  [[nodiscard]] std::size_t ask_ids() const { return asks_.size(); }
  [[nodiscard]] std::size_t queued() const { return queued_; }
  [[nodiscard]] std::uint64_t wanted() const {
    std::uint64_t count = 0;
    for (const auto& [id, state] : asks_) {
      count += state.ask.total - std::min(state.granted, state.ask.total);
    }
    return count;
  }

  am::Peaks history;
  std::deque<am::FromServer> news;
  std::map<ContainerId, Container> containers;
  std::vector<Container> started;
  std::vector<am::Stop> stops;
  std::vector<am::Checkpoint> checkpoints;
  std::vector<am::Progress> progress;
  std::optional<am::Outcome> outcome;
  std::size_t round_trips = 0;
  std::size_t releases = 0;

 private:
  struct AskState {
    am::Ask ask;
    std::uint64_t granted = 0;
    std::deque<Launch> queue;
  };

  void on(const am::Ask& ask) {
    EXPECT_LT(ask.id.value, am::kMaxAsks);
    AskState& state = asks_[ask.id];
    if (state.ask.size != ask.size && !outcome) {
      EXPECT_GE(state.granted, state.ask.total) << "resized while containers were wanted";
    }
    state.ask = ask;
  }

  void on(const am::Enqueue& enqueue) {
    asks_[enqueue.ask].queue.push_back(enqueue.launch);
    EXPECT_LE(++queued_, am::kMaxQueuedLaunches);
  }

  void on(const am::Start& start) {
    if (!containers.contains(start.container)) return;
    ++round_trips;
    launch(start.container, start.launch, false);
  }

  void grant(AskState& state) {
    const ContainerId id{++last_container_};
    ++state.granted;
    free_ -= state.ask.size;
    containers[id] = {state.ask.id, state.ask.size};
    if (state.queue.empty()) {
      news.emplace_back(am::Granted{id, state.ask.id});
      return;
    }
    launch(id, state.queue.front(), true);
    state.queue.pop_front();
    --queued_;
  }

  void launch(ContainerId id, const Launch& launch, bool drawn) {
    EXPECT_TRUE(tries_.insert(launch.task).second) << "task " << launch.task.key.value << " twice";
    Container& container = containers.at(id);
    container.launch = launch;
    started.push_back(container);
    news.emplace_back(am::Started{id, container.ask, launch.task, drawn});
  }

  Resource free_;
  std::map<AskId, AskState> asks_;
  std::set<TaskTry> tries_;
  std::uint64_t last_container_ = 0;
  std::size_t queued_ = 0;
};

}  // namespace bobbin::testing
