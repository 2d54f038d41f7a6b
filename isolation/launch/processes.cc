#include "isolation/launch/processes.h"

#include <fmt/core.h>

#include "isolation/cgroup/files.h"

namespace bobbin {
namespace {

std::vector<pid_t> numbered_folders(const std::string& path) {
  std::vector<pid_t> numbers;
  for (const std::string& name : subfolders(path)) {
    if (const auto number = leading_number(name)) numbers.push_back(static_cast<pid_t>(*number));
  }
  return numbers;
}

}  // namespace

std::string read_proc(pid_t pid, std::string_view file) {
  return read_text(fmt::format("/proc/{}/{}", pid, file));
}

std::optional<ProcessStat> read_stat(pid_t pid, pid_t thread) {
  const std::string text =
      read_proc(pid, thread == 0 ? "stat" : fmt::format("task/{}/stat", thread));
  // The second field is the program's name, which may hold anything. Numbers are those of proc(5).
  const auto fields = split(std::string_view(text).substr(text.rfind(')') + 1), ' ');
  constexpr std::size_t kFirst = 3;
  if (fields.size() + kFirst <= 22) return std::nullopt;
  const auto field = [&](std::size_t number) {
    return leading_number(fields[number - kFirst]).value_or(0);
  };
  static const Duration tick = Duration(std::chrono::seconds(1)) / ::sysconf(_SC_CLK_TCK);
  return ProcessStat{.state = fields[0][0],
                     .parent = static_cast<pid_t>(field(4)),
                     .session = static_cast<pid_t>(field(6)),
                     .threads = field(20),
                     .cpu_time = (field(14) + field(15) + field(16) + field(17)) * tick,
                     .born = field(22) * tick};
}

Duration since_boot() {
  timespec time{};
  ::clock_gettime(CLOCK_BOOTTIME, &time);
  return std::chrono::seconds(time.tv_sec) + Duration(time.tv_nsec);
}

std::vector<pid_t> all_processes() { return numbered_folders("/proc"); }

std::vector<pid_t> threads_of(pid_t pid) {
  return numbered_folders(fmt::format("/proc/{}/task", pid));
}

std::vector<pid_t> children_of(pid_t pid) {
  std::vector<pid_t> children;
  for (const pid_t thread : threads_of(pid)) {
    const std::string listed = read_proc(pid, fmt::format("task/{}/children", thread));
    for (const auto child : split(listed, ' ')) {
      children.push_back(static_cast<pid_t>(*leading_number(child)));
    }
  }
  return children;
}

std::vector<pid_t> with_descendants(std::vector<pid_t> roots) {
  for (std::size_t i = 0; i < roots.size(); ++i) {
    const std::vector<pid_t> children = children_of(roots[i]);
    roots.insert(roots.end(), children.begin(), children.end());
  }
  return roots;
}

}  // namespace bobbin
