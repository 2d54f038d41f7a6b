// An element's end of the spool: gathers ended tries, with their output, into reports. Blocks.
#pragma once

#include <cstdint>
#include <string>

#include "tools/cli/cluster/spool.h"

namespace bobbin::cli::cluster {

class Reporter {
 public:
  Reporter(const Spool& spool, const ReportName& first) : spool_(spool), name_(first) {}

  // Moves the try's output out of its job's `output_dir`. If that fails, the try is left out.
  Status add(const batch::EndedTry& ended, const std::string& output_dir);
  // Publishes if there is news and the last report is old enough. Returns when to call again.
  Result<Instant> update(std::uint64_t running);
  Status close(Report::End end, std::string failure = {});

 private:
  Status open_draft();
  Status copy(const std::string& path, std::uint64_t offset, std::uint64_t size);
  Status publish();

  const Spool& spool_;
  ReportName name_;
  Report news_;
  std::uint64_t reported_running_ = 0;
  Fd draft_;
  std::uint64_t drafted_bytes_ = 0;
  Instant next_report_{};
};

}  // namespace bobbin::cli::cluster
