#include "scheduler/engine/executor.h"

#include <oneapi/tbb/task_arena.h>
#include <oneapi/tbb/task_group.h>

namespace bobbin {
namespace {

class ArenaExecutor final : public Executor {
 public:
  ~ArenaExecutor() noexcept override {
    if (arena_.is_active()) arena_.execute([this] { group_.wait(); });
  }

  // enqueue, unlike spawn, gets a worker even on a machine with one core.
  void run(std::function<void()> work) override {
    arena_.initialize();
    arena_.enqueue(group_.defer(std::move(work)));
  }

 private:
  tbb::task_arena arena_;
  tbb::task_group group_;
};

}  // namespace

std::unique_ptr<Executor> make_arena_executor() { return std::make_unique<ArenaExecutor>(); }

}  // namespace bobbin
