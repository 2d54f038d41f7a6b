// How signals reach a job's script or its steps. bobbin signals only a task's first process, with
// only a number. So a signal and its target travel there together, as one real-time signal.
#pragma once

#include <sys/types.h>

#include <optional>

#include "core/base/clock.h"
#include "core/base/result.h"

namespace bobbin::slurm {

struct Delivery {
  int signal = 0;
  bool to_script = false;  // and not to its steps
};

// There are not enough real-time signals for the rarest, which are refused.
Result<int> envelope_for(Delivery delivery);

// Blocks all that next_signal() takes.
void hold_signals();

struct Heard {
  enum class Kind : std::uint8_t { kDeadline, kChild, kEnvelope, kPlain, kStop };
  Kind kind = Kind::kDeadline;
  Delivery delivery;
};
// kStop is one that the whole task has had, from `launcher` or a terminal: it is not to be passed
// on.
Heard next_signal(Instant deadline, pid_t launcher);

}  // namespace bobbin::slurm
