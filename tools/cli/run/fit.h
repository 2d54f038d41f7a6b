// How well what tasks asked for fitted what they used. Only text; no I/O.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "am/batch/batch.h"
#include "core/protocol/control.h"

namespace bobbin::cli {

class Fit {
 public:
  Fit() = default;
  // For a job that has ended, from its sums.
  explicit Fit(const control::JobUsage& usage);

  void note(const batch::EndedTry& ended);

  // A sentence for each request that was far above use.
  [[nodiscard]] std::vector<std::string> advice() const;
  // What `-m auto` came to, or nothing.
  [[nodiscard]] std::string learnt() const;
  // Whether tries were repeated, or memory that was not used kept tasks waiting in `room`.
  [[nodiscard]] bool slowed_by_memory(const Resource& room, std::uint32_t max_running) const;

 private:
  [[nodiscard]] bool memory_is_wasted() const;

  std::uint64_t tasks_ = 0;
  Request largest_{{}};         // in memory
  double fullest_ = 0;          // the most of its limit that any task used
  std::int64_t most_used_ = 0;  // bytes, as is the next
  std::int64_t least_used_ = INT64_MAX;
  bool automatic_ = false;
  std::uint64_t raised_ = 0;  // tries that ran again with more
  std::int64_t most_millicores_ = 0;
  double core_seconds_ = 0;  // of the tries that had several cores
  double cpu_seconds_ = 0;
};

}  // namespace bobbin::cli
