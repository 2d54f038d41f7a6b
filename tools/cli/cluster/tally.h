// Where each task and element of a run stands, going by the elements' reports. No I/O.
#pragma once

#include <cstdint>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "tools/cli/cluster/layout.h"
#include "tools/cli/cluster/spool.h"

namespace bobbin::cli::cluster {

class Tally {
 public:
  // Of an element.
  enum class Phase : std::uint8_t {
    kSilent,
    kHeard,
    kCutOff,  // it has said its last, but not why
    kDone,
  };

  // `keys` are those of the tasks to run, ascending. The rest of `total` have succeeded before.
  Tally(const Layout& layout, std::vector<TaskKey> keys, std::uint64_t total);

  // A listing of a folder that is changing may have a report, and lack the one before it.
  [[nodiscard]] bool is_due(const ReportName& name) const;
  // Returns the tries that are news: a requeued element repeats the tasks that it had ended.
  std::vector<Report::Try> hear(const ReportName& name, Report report);
  // The element will say no more. Its unended tasks fail with `cause`. Without one, the run has
  // stopped them. Returns those that failed, or were running unreported.
  std::vector<Report::Try> close(std::uint32_t element, const std::optional<std::string>& cause);

  [[nodiscard]] std::uint32_t elements() const { return layout_.elements; }
  [[nodiscard]] Phase phase(std::uint32_t element) const { return elements_[element].phase; }
  [[nodiscard]] bool all_done() const { return done_ == layout_.elements; }
  [[nodiscard]] const batch::Counts& counts() const { return counts_; }
  // Every task before this one has ended for good.
  [[nodiscard]] TaskKey first_unended();

 private:
  struct Standing {
    Phase phase = Phase::kSilent;
    ReportName due;
    std::uint64_t running = 0;
    std::set<TaskKey> stopped;  // by us or by Slurm: that shows only when it is closed
  };

  void set_running(Standing& standing, std::uint64_t running);

  Layout layout_;
  std::vector<TaskKey> keys_;
  std::vector<bool> ended_;  // by position in keys_
  std::size_t first_unended_ = 0;
  std::vector<Standing> elements_;
  std::uint32_t done_ = 0;
  batch::Counts counts_;
};

}  // namespace bobbin::cli::cluster
