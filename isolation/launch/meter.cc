#include "isolation/launch/meter.h"

#include <algorithm>
#include <cstdlib>

#include "isolation/cgroup/files.h"
#include "isolation/launch/processes.h"

namespace bobbin {
namespace {

constexpr std::int64_t kKilobyte = 1024;
// Finding shared pages walks page tables, at milliseconds a gigabyte. So it is done only before a
// kill, and when the plain sum has moved by this part of itself.
constexpr std::int64_t kRecountDivisor = 8;

std::int64_t held_bytes(std::string_view status) {
  return kKilobyte * (keyed_number(status, "RssAnon:") + keyed_number(status, "RssShmem:") +
                      keyed_number(status, "VmSwap:"));
}

// With each page divided among the processes that share it, as forked workers do.
std::int64_t proportional_bytes(pid_t pid) {
  const std::string maps = read_proc(pid, "smaps_rollup");
  if (maps.empty()) return held_bytes(read_proc(pid, "status"));  // not dumpable
  return kKilobyte * (keyed_number(maps, "Pss:") - keyed_number(maps, "Pss_File:") +
                      keyed_number(maps, "SwapPss:"));
}

}  // namespace

void Meter::sample(const std::vector<pid_t>& processes, std::int64_t limit_bytes) {
  sample_memory(processes, limit_bytes);
  sample_threads(processes);
}

void Meter::sample_memory(const std::vector<pid_t>& processes, std::int64_t limit_bytes) {
  std::int64_t sum = 0;
  std::int64_t largest = 0;
  for (const pid_t pid : processes) {
    const std::string status = read_proc(pid, "status");
    const std::int64_t held = held_bytes(status);
    sum += held;
    largest = std::max(largest, held);
    mapped_files_ = std::max(mapped_files_, keyed_number(status, "RssFile:") * kKilobyte);
  }
  const bool over = limit_bytes > 0 && sum - counted_twice_ > limit_bytes;
  if (sum - largest <= sum / kRecountDivisor && !over) {
    counted_twice_ = exact_at_ = 0;  // nearly all is one process's
  } else if (over || std::abs(sum - exact_at_) > exact_at_ / kRecountDivisor) {
    std::int64_t exact = 0;
    for (const pid_t pid : processes) exact += proportional_bytes(pid);
    counted_twice_ = std::max<std::int64_t>(sum - exact, 0);
    exact_at_ = sum;
  }
  memory_ = std::max(sum - counted_twice_, largest);
  peak_ = std::max(peak_, memory_);
}

void Meter::sample_threads(const std::vector<pid_t>& processes) {
  Duration cpu_time{};
  std::uint32_t runnable = 0;
  for (const pid_t pid : processes) {
    const auto process = read_stat(pid);
    if (!process) continue;
    cpu_time += process->cpu_time;
    if (process->threads == 1) {
      runnable += process->state == 'R' ? 1 : 0;
      continue;
    }
    for (const pid_t id : threads_of(pid)) {
      const auto thread = read_stat(pid, id);
      runnable += thread && thread->state == 'R' ? 1 : 0;
    }
  }
  cpu_time_ = std::max(cpu_time_, cpu_time);
  busy_threads_ = std::max(busy_threads_, std::min(runnable, runnable_));
  runnable_ = runnable;
}

}  // namespace bobbin
