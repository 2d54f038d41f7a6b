// The batch AM joined to a fake server and a source of numbered tasks, moved tick by tick.
#pragma once

#include <functional>

#include "am/batch/batch.h"
#include "tests/am/fake_server.h"

namespace bobbin::batch::toy {

using namespace std::chrono_literals;
using Keys = std::vector<std::uint64_t>;

inline constexpr Resource kTwoCores = Resource::of(1 << 20, 2 * kMilli);
inline const TaskExit kQuickSuccess{.wall_time = 500us};

struct Tasks final : TaskSource {
  std::optional<Task> next() override {
    if (taken == count) return std::nullopt;
    Task task{.item = std::to_string(++taken), .arguments = {"true"}};
    if (adjust) adjust(task, taken);
    return task;
  }
  [[nodiscard]] bool exhausted() const override { return closed && taken == count; }
  [[nodiscard]] std::uint64_t known() const override { return count; }

  std::uint64_t count = 0;
  std::uint64_t taken = 0;
  bool closed = true;
  std::function<void(Task&, std::uint64_t key)> adjust;
};

struct World {
  explicit World(std::uint64_t count, Rules rules = {})
      : batch(tasks, with_capacity(rules)), server(rules.learns_memory ? rules.room : kTwoCores) {
    tasks.count = count;
  }

  static Rules with_capacity(Rules rules) {
    if (rules.capacity == Resource{}) rules.capacity = kTwoCores;
    rules.idle_millicores = kTwoCores.millicores();
    return rules;
  }

  void am_turn() {
    for (; !server.news.empty(); server.news.pop_front()) batch.hear(server.news.front());
    wait = batch.step(time);
  }

  void server_turn() {
    for (const am::ToServer& message : std::exchange(batch.outbox(), {})) {
      server.hear(message);
      server.schedule();
    }
  }

  // Until neither has anything to say.
  void settle() {
    server.schedule();
    do {
      am_turn();
      server_turn();
    } while (!server.news.empty() || wait.until <= time);
  }

  void end(std::uint64_t key, const TaskExit& exit) {
    server.end(server.container_of(key), exit);
    settle();
  }

  // The AM hears of exits only when it would wake.
  void run_quickly(std::uint64_t count) {
    settle();
    for (; count > 0 && !batch.finished(); --count) {
      time += 250us;
      server.end(server.containers.begin()->first, kQuickSuccess);
      server.schedule();
      if (wait.doze && time < wait.until && !server.containers.empty()) continue;
      ++wakes;
      settle();
    }
  }

  [[nodiscard]] Keys started() const {
    Keys keys;
    for (const auto& container : server.started) keys.push_back(container.launch->task.key.value);
    return keys;
  }

  Tasks tasks;
  Batch batch;
  bobbin::testing::FakeServer server;
  Instant time = Instant{} + 1h;
  Wait wait;
  std::size_t wakes = 0;
};

}  // namespace bobbin::batch::toy
