// What the jobs of a replay may do, by how far their parents have come.
#pragma once

#include <unordered_map>

#include "scheduler/sim/trace/trace.h"

namespace bobbin::sim {

class Precedence {
 public:
  using Jobs = std::span<const std::uint32_t>;  // by Trace::jobs

  explicit Precedence(const Trace& trace);

  // Whether it may go to the scheduler at once. If not, release() says when.
  bool arrive(std::uint32_t job);
  // These two return the children that may now do more.
  Jobs finish_task(std::uint32_t job);
  Jobs end(std::uint32_t job);
  // True once for a job that arrive() held back: when it may go.
  bool release(std::uint32_t job);

  // How many of its tasks it may have asked for by now.
  [[nodiscard]] std::uint64_t permitted(std::uint32_t job) const;

 private:
  // Of a job that is a parent or a child.
  struct Family {
    std::vector<std::uint32_t> children;   // that wait for its end
    std::vector<std::uint32_t> followers;  // task by task
    std::vector<std::uint32_t> followed;
    std::size_t awaited = 0;     // other parents that have not ended
    std::uint64_t finished = 0;  // of its tasks; UINT64_MAX once it has ended
    bool held = false;
  };

  Family* find(std::uint32_t job);

  std::unordered_map<std::uint32_t, Family> families_;
};

}  // namespace bobbin::sim
