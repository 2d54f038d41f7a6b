// Turns a plan into a running program. The child borrows our memory until it execs, as after vfork,
// so it makes only system calls and leaves any failure in the plan.
#pragma once

#include <sys/types.h>

#include <cstddef>
#include <cstdint>

#include "core/protocol/task.h"

namespace bobbin {

enum class SpawnStep : std::uint8_t { kNone, kClone, kEnterGroup, kStreams, kDirectory, kExec };

// Plain members only: the child must not run code that a sanitizer has instrumented.
struct SpawnPlan {
  const char* const* paths = nullptr;  // to try in order; ends with null
  // Ends with null. The entry before the first must be writable: a script's shell goes there.
  const char** arguments = nullptr;
  const char* const* environment = nullptr;
  const char* directory = nullptr;
  int streams[3] = {-1, -1, -1};  // -1 keeps the launcher's
  int terminal = -1;
  int group = -1;  // an empty cgroup's folder
  bool subreaper = false;
  const unsigned long* cpus = nullptr;
  std::size_t cpu_bytes = 0;
  const unsigned long* numa = nullptr;
  std::size_t numa_bytes = 0;  // zero leaves memory unbound
  const ProcessLimit* limits = nullptr;
  std::size_t limit_count = 0;
  std::uint32_t umask = 0;
  bool renice = false;
  int nice = 0;
  pid_t* record = nullptr;  // gets the child's pid before the child runs

  SpawnStep failed = SpawnStep::kNone;
  int error = 0;
  const char* path = nullptr;  // the program that ran, or the one that explains the failure
};

// Returns once the child has exec'd or exited. It must be reaped even if plan.failed is set, except
// after kClone, when there is none. The caller must have no signal handlers and no other threads.
pid_t spawn(SpawnPlan& plan);

}  // namespace bobbin
