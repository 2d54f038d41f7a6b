// How fast short tasks have been ending, and so how many launches to leave with the server.
#pragma once

#include <cstddef>

#include "core/base/clock.h"

namespace bobbin::batch {

class Pace {
 public:
  void note_exit(Duration wall_time);
  // Takes in the exits noted since the last call, and lets older ones fade.
  void advance(Instant now);

  // Launches that will be used within about 20 ms. It is zero while tasks are long, so that a
  // suspended AM gets nothing new, and the round trip that it then pays is nothing beside a task.
  [[nodiscard]] std::size_t window() const;
  // How long an AM with `queued` launches at the server may ignore its messages. Often zero.
  [[nodiscard]] Duration doze(std::size_t queued) const;

 private:
  double recent_exits_ = 0;
  std::size_t new_exits_ = 0;
  Duration latest_gap_{};  // between exits, which the fading count overrates while the pace rises
  Instant last_{};
};

}  // namespace bobbin::batch
