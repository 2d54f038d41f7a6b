// Which of one node's cores are owned, shared and idle. The scheduler only counts; this chooses.
// Cores are named by their positions in the node.
#pragma once

#include <cstdint>
#include <vector>

#include "isolation/topology/topology.h"

namespace bobbin {

class CoreMap {
 public:
  using Cores = std::vector<std::uint32_t>;

  explicit CoreMap(std::vector<Core> cores);

  // Takes idle cores, under as few caches as possible. There must be enough.
  Cores own(std::size_t count);
  // Adds idle cores to `owned`, the nearest first. There must be enough.
  void grow(Cores& owned, std::size_t count);
  // Takes just these, which must be idle.
  void reclaim(const Cores& cores);
  [[nodiscard]] bool is_idle(std::uint32_t core) const {
    return core < uses_.size() && uses_[core] == Use::kIdle;
  }
  void disown(const Cores& cores);
  // Adds to, or takes from, the sum of running fractions. The pool is that sum rounded up.
  void share(std::int64_t millicores);

  // Where a fraction runs: on the pool and, if it is elastic, on the idle cores too. Never empty.
  [[nodiscard]] Cores shared(bool elastic) const;
  [[nodiscard]] std::size_t idle() const { return idle_; }
  [[nodiscard]] const Core& operator[](std::uint32_t core) const { return cores_[core]; }

 private:
  enum class Use : std::uint8_t { kIdle, kOwned, kPool };
  struct Range {
    std::uint32_t begin = 0;
    std::uint32_t end = 0;
  };

  [[nodiscard]] std::size_t idle_in(Range range) const;
  [[nodiscard]] Range best_group(Range range, std::size_t level, std::size_t count) const;
  void pack(Range range, std::size_t level, std::size_t count, Cores& taken);

  std::vector<Core> cores_;
  std::vector<Use> uses_;
  std::size_t idle_;
  Cores pool_;  // in the order that they joined
  std::int64_t shared_millicores_ = 0;
};

}  // namespace bobbin
