// Tells the user, once, why nothing happens, or why less does than the machine has room for.
#pragma once

#include "am/client/master.h"
#include "core/base/clock.h"
#include "tools/cli/run/console.h"

namespace bobbin::cli {

class WaitNotice {
 public:
  WaitNotice(Console& console, const am::Master& master, bool has_progress_line);

  // `has_unstarted`: it has tasks to run. `waiting`: and none running. Returns when to call again.
  Instant update(bool waiting, bool has_unstarted);

 private:
  Instant watch_room(bool waiting);
  Instant watch_limits(bool has_unstarted);
  [[nodiscard]] bool is_held_by_policy() const;

  Console& console_;
  AppId job_;
  Duration patience_;
  bool piped_;
  bool minds_room_;
  bool minds_limits_;
  Instant room_due_ = kNever;
  Instant limits_due_ = kNever;
  Duration limits_interval_;
};

}  // namespace bobbin::cli
