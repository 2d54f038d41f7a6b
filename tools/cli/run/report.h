// What a run says about itself: its grant, its progress and its summary. Only text; no I/O.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "am/batch/batch.h"
#include "tools/cli/run/fit.h"

namespace bobbin::cli {

// "2 cores, 4G and 1 GPU", then " each" if `several`, and the time limit. `names` are those of the
// machine's named resources.
std::string describe_size(const batch::Task& task, bool several,
                          std::span<const std::string> names = {});

// "40/100 done, 2 failed, 8 running, 3.1/s, 19s left". `elapsed` is since the first task started.
std::string describe_progress(const batch::Counts& counts, bool total_is_final, Duration elapsed);

// "exit code 3", "out of memory (limit 50M, peak 50M)".
std::string describe_failure(const batch::EndedTry& ended, bool shell);

// The line that --resume prints.
std::string describe_skipped(std::uint64_t tasks);

class Summary {
 public:
  // Failures that are listed one by one. The rest are counted by cause, so that the summary fits a
  // screen and a million failures take no memory.
  static constexpr std::size_t kMaxListed = 10;

  Summary(AppId job, bool shell) : job_(job), shell_(shell) {}

  void note(const batch::EndedTry& ended);
  [[nodiscard]] std::vector<std::string> lines(const batch::Counts& counts, Duration elapsed) const;
  // The last of those lines: on threads, and on what was asked for against what was used.
  [[nodiscard]] std::vector<std::string> advice() const;
  [[nodiscard]] const Fit& fit() const { return fit_; }

 private:
  AppId job_;
  bool shell_;
  Fit fit_;
  std::map<TaskKey, std::string> listed_;
  std::map<std::string, std::uint64_t> causes_;  // of every failure
  std::uint64_t repeats_ = 0;
  std::uint64_t overthreaded_ = 0;
  std::uint32_t most_threads_ = 0;
};

}  // namespace bobbin::cli
