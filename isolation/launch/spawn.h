// Turns a plan into a running program. The child borrows our memory until it execs, as after vfork,
// so it makes only system calls and leaves any failure in the plan. A child for an account is
// forked instead, since that user may stop it, or hold it up in a file system of their own.
#pragma once

#include <sys/types.h>

#include <cstddef>
#include <cstdint>

#include "core/protocol/task.h"

namespace bobbin {

enum class SpawnStep : std::uint8_t {
  kNone,
  kClone,
  kEnterGroup,
  kStreams,
  kAccount,
  kDirectory,
  kOutFile,
  kErrFile,
  kExec
};

inline constexpr const char* kProgramPath = "/proc/self/fd/3";

struct SpawnOutcome {
  SpawnStep failed = SpawnStep::kNone;
  int error = 0;
  int path = -1;  // of the plan's: the program that ran, or the one that explains the failure
};

// Plain members only: the child must not run code that a sanitizer has instrumented.
struct SpawnPlan {
  const char* const* paths = nullptr;  // to try in order; ends with null
  // Ends with null. The entry before the first must be writable: a script's shell goes there.
  const char** arguments = nullptr;
  const char* const* environment = nullptr;
  const char* directory = nullptr;
  int streams[3] = {-1, -1, -1};  // -1 keeps the launcher's
  // Opened in place of standard output and error, unless null. The child writes to the names.
  char* files[2] = {nullptr, nullptr};
  bool append = false;
  int terminal = -1;
  int group = -1;  // an empty cgroup's folder
  bool subreaper = false;
  const unsigned long* cpus = nullptr;
  std::size_t cpu_bytes = 0;
  const unsigned long* numa = nullptr;
  std::size_t numa_bytes = 0;                           // zero leaves memory as it is
  MemoryPolicy memory_policy = MemoryPolicy::kDefault;  // which here binds
  bool several_numa = false;
  const ProcessLimit* limits = nullptr;
  std::size_t limit_count = 0;
  std::uint32_t umask = 0;
  bool renice = false;
  int nice = 0;
  pid_t* record = nullptr;  // gets the child's pid before the child runs

  bool has_account = false;
  std::uint32_t uid = 0;
  std::uint32_t gid = 0;
  const std::uint32_t* groups = nullptr;
  std::size_t group_count = 0;
  int program = -1;  // with an account: the one descriptor to keep until exec, as kProgramPath
  // With an account: shared memory that has the child's outcome once it has exited, or null.
  SpawnOutcome* late_outcome = nullptr;

  SpawnOutcome outcome;

  // `account` must last until spawn() returns.
  void run_as(const Account& account) {
    has_account = true;
    uid = account.uid;
    gid = account.gid;
    groups = account.groups.data();
    group_count = account.groups.size();
  }
};

// Returns once the child has exec'd or exited or, with an account, is about to give up root. It
// must be reaped even if it has failed, except after kClone, when there is none. The caller must
// have no signal handlers and, without an account, no other threads.
pid_t spawn(SpawnPlan& plan);

}  // namespace bobbin
