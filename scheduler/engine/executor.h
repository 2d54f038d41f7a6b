// Where a partition's backlog runs.
#pragma once

#include <functional>
#include <memory>

namespace bobbin {

class Executor {
 public:
  // Waits for the work that it was given.
  virtual ~Executor() = default;
  // Has `work` run soon, and does not wait for it. May be called on any thread.
  virtual void run(std::function<void()> work) = 0;
};

// A oneTBB task_arena. It starts no thread until it first has work.
std::unique_ptr<Executor> make_arena_executor();

// Runs the work at once on the caller's thread, so that a simulation repeats exactly.
class InlineExecutor final : public Executor {
 public:
  void run(std::function<void()> work) override { work(); }
};

}  // namespace bobbin
