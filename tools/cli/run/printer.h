// Prints each ended task's output whole, on a thread of its own, so that a slow reader delays
// neither the scheduling nor Ctrl-C. A run that prints nothing never starts the thread. All calls
// are for the main thread.
#pragma once

#include <condition_variable>
#include <cstdint>
#include <deque>
#include <map>
#include <mutex>
#include <optional>
#include <thread>

#include "tools/cli/run/output_copier.h"

namespace bobbin::cli {

// With more than either of these unprinted, nothing new should start. The first bounds the disk
// that a stalled reader costs, and the second our memory.
inline constexpr std::uint64_t kMaxBacklogBytes = 1 << 30;
inline constexpr std::uint64_t kMaxBacklogTasks = 1 << 16;

class Printer {
 public:
  struct State {
    bool busy = false;
    bool backlogged = false;
    std::optional<Error> failure;  // after which nothing more is printed
  };

  Printer(std::string folder, Console& console) : folder_(std::move(folder)), console_(console) {}
  Printer(const Printer&) = delete;
  Printer& operator=(const Printer&) = delete;
  // Waits for what is being printed.
  ~Printer();

  // Keeps `printout` until release() passes its task.
  void add(Printout printout);
  // Prints what was added for tasks before `task`, in their order.
  void release(TaskKey task);

  // With `wake_when_idle`, or when backlogged, news_fd() turns readable at the next change. It
  // always does on a failure.
  State state(bool wake_when_idle);
  // -1 until there is a thread.
  [[nodiscard]] int news_fd() const { return news_.get(); }
  void clear_news() const;

 private:
  struct Amount {
    std::uint64_t tasks = 0;
    std::uint64_t bytes = 0;
  };

  Status start_thread();
  void print_loop();

  std::string folder_;
  Console& console_;
  std::multimap<TaskTry, Printout> kept_;  // Slurm may requeue an element, which counts tries anew
  Amount added_;
  Fd news_;
  std::thread thread_;

  std::mutex mutex_;  // guards the rest
  std::condition_variable has_work_;
  std::deque<Printout> released_;
  Amount printed_;
  std::optional<Error> failure_;
  bool wants_news_ = false;
  bool closing_ = false;
};

}  // namespace bobbin::cli
