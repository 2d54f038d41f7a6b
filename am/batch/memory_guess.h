// `-m auto`: how much memory to ask for, going by what other tries have used. A task's share is its
// cores' part of the memory, which it can have without leaving a core idle, so up to that it is
// generous. Beyond that it weighs the room that every task would hold against the tries that would
// run twice.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <span>
#include <string_view>
#include <unordered_map>

#include "core/protocol/am.h"

namespace bobbin::batch {

// Amounts are MB. Every answer is a share, `most`, or one of four sizes for each doubling.
class MemoryGuess {
 public:
  explicit MemoryGuess(std::int64_t most) : most_(most) {}

  // Earlier tries of the same program, the latest first.
  void recall(std::span<const am::Peak> history);
  // A try of this job.
  void note(const am::Peak& peak);

  // For a task of which nothing is known.
  [[nodiscard]] std::int64_t usual(std::int64_t share) const;
  // If that item has been tried before.
  [[nodiscard]] std::optional<std::int64_t> for_item(std::string_view item,
                                                     std::int64_t share) const;
  // For a task that ran out of memory under `limit`, which is the answer if there is no more.
  [[nodiscard]] std::int64_t after_shortage(std::int64_t limit, std::int64_t share) const;

 private:
  // The seconds that tries ran, by the memory that they needed.
  using Needs = std::map<std::int64_t, double>;

  void add(Needs& needs, const am::Peak& peak) const;
  [[nodiscard]] std::int64_t need_of(const am::Peak& peak) const;
  [[nodiscard]] std::int64_t ample(std::int64_t need, std::int64_t share) const;

  std::int64_t most_;
  Needs own_;
  Needs earlier_;  // these and its own, until it has enough of its own
  std::uint64_t own_tries_ = 0;
  std::unordered_map<std::uint64_t, am::Peak> by_item_;
};

}  // namespace bobbin::batch
