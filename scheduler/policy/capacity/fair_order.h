// An application's place in a leaf with fair ordering. Hadoop does not sort by what an application
// holds but by a copy, which it renews, for those marked as changed, when it next reads the leaf.
// The copy is left behind when a reservation is met, and a move, a new priority or a reload loses
// the mark; either gives the application a turn too many or too few, and so it does here.
#pragma once

#include <cmath>
#include <cstdint>
#include <numbers>

#include "scheduler/policy/members.h"

namespace bobbin::capacity {

class FairOrder {
 public:
  // Smaller first.
  [[nodiscard]] double value(bool size_based) const {
    const auto used = static_cast<double>(next_.used_mb);
    if (!size_based || used == 0) return used;
    return used / (std::log1p(used + static_cast<double>(next_.wanted_mb)) / std::numbers::ln2);
  }

  // `reading` numbers the leaf's next reading, from 1.
  void changed(const AppShare& app, std::uint64_t reading, bool marks) {
    if (marks && marked_for_ != reading) {
      marked_for_ = reading;
      last_ = next_;
    }
    if (marked_for_ == reading) next_ = {app.charged.memory_mb(), app.wanted.memory_mb()};
  }

  void lose_mark(std::uint64_t reading) {
    if (marked_for_ == reading) next_ = last_;
    marked_for_ = 0;
  }

 private:
  struct Copy {
    std::int64_t used_mb = 0;
    std::int64_t wanted_mb = 0;
  };

  Copy last_;
  Copy next_;  // what that reading will find
  std::uint64_t marked_for_ = 0;
};

}  // namespace bobbin::capacity
