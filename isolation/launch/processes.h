// Processes as /proc shows them. Any may exit at any moment, and then reads as nothing.
#pragma once

#include <sys/types.h>

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "core/base/clock.h"

namespace bobbin {

struct ProcessStat {
  char state = 0;
  pid_t parent = 0;
  pid_t session = 0;
  std::int64_t threads = 0;
  Duration cpu_time{};  // with that of the children that it has reaped
  Duration born{};      // since the boot

  // A zombie with threads is a process whose first thread alone has exited.
  [[nodiscard]] bool alive() const { return (state != 'Z' && state != 'X') || threads > 1; }
};

// Of a process, or of one of its threads.
std::optional<ProcessStat> read_stat(pid_t pid, pid_t thread = 0);
// The text of /proc/PID/FILE.
std::string read_proc(pid_t pid, std::string_view file);

Duration since_boot();

std::vector<pid_t> all_processes();
std::vector<pid_t> threads_of(pid_t pid);
std::vector<pid_t> children_of(pid_t pid);
// `roots`, then everything that descends from them.
std::vector<pid_t> with_descendants(std::vector<pid_t> roots);

}  // namespace bobbin
