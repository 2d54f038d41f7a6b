// One task's memory, CPU time and busy threads, from samples of its processes.
#pragma once

#include <sys/types.h>

#include <cstdint>
#include <vector>

#include "core/base/clock.h"

namespace bobbin {

class Meter {
 public:
  // `limit_bytes` is the limit that the caller enforces by memory_bytes(), or zero.
  void sample(const std::vector<pid_t>& processes, std::int64_t limit_bytes);

  // What the kernel could not take back: anonymous, shared and swapped pages, each counted once.
  [[nodiscard]] std::int64_t memory_bytes() const { return memory_; }
  [[nodiscard]] std::int64_t peak_bytes() const { return peak_; }
  // The most of mapped files that any one process was seen to hold.
  [[nodiscard]] std::int64_t mapped_file_bytes() const { return mapped_files_; }
  [[nodiscard]] Duration cpu_time() const { return cpu_time_; }
  [[nodiscard]] std::uint32_t busy_threads() const { return busy_threads_; }

 private:
  void sample_memory(const std::vector<pid_t>& processes, std::int64_t limit_bytes);
  void sample_threads(const std::vector<pid_t>& processes);

  std::int64_t memory_ = 0;
  std::int64_t peak_ = 0;
  std::int64_t mapped_files_ = 0;
  std::int64_t counted_twice_ = 0;  // when the processes' sizes added up to exact_at_
  std::int64_t exact_at_ = 0;
  Duration cpu_time_{};
  std::uint32_t runnable_ = 0;
  std::uint32_t busy_threads_ = 0;
};

}  // namespace bobbin
