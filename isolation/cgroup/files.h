// A cgroup v2 group as a directory of control files. Nothing here needs libcgroup, so launchers can
// use it.
#pragma once

#include <sys/types.h>

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/base/fd.h"
#include "core/channel/wire.h"

namespace bobbin {

// The controllers that tasks' groups have. With none, a group only tracks and kills.
struct Controllers {
  bool memory = false;
  bool cpu = false;
  bool cpuset = false;
  bool pids = false;
  BOBBIN_FIELDS(memory, cpu, cpuset, pids)
};

// The file's text without its last newline; empty if it cannot be read.
std::string read_text(const std::string& path, int dir = AT_FDCWD);
Status write_control(const std::string& path, std::string_view value, int dir = AT_FDCWD);

// The pieces of `text` between separators, without empty ones.
std::vector<std::string_view> split(std::string_view text, char separator);
// The number that `text` starts with, after any blanks. Nothing for "max".
std::optional<std::int64_t> leading_number(std::string_view text);
// The number on the line that starts with `key`, or zero.
std::int64_t keyed_number(std::string_view text, std::string_view key);
// "0,1,4", as cpuset.cpus and cpuset.mems take it.
std::string comma_list(const std::vector<std::uint32_t>& numbers);
// The names of a folder's folders; none if it cannot be read.
std::vector<std::string> subfolders(const std::string& path);

// These three cover the groups below `group` too.
std::vector<pid_t> group_processes(const std::string& group);
// Starts SIGKILL on its way to every process. The group must not be launched into again: some
// kernels kill whatever is cloned into it afterwards.
void kill_group(const std::string& group);
// Whether the group is now gone. One that still holds a process stays.
bool remove_group(const std::string& group);

}  // namespace bobbin
