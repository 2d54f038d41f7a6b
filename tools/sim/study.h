// A study is one trace on one cluster, with a run for each configuration. Reports only read it.
#pragma once

#include <string>
#include <vector>

#include "scheduler/sim/replay/outcome.h"
#include "scheduler/sim/replay/replay.h"
#include "tools/sim/cluster.h"

namespace bobbin::study {

struct Run {
  std::string name;    // what sets it apart from the others; no two are the same
  std::string policy;  // a plug-in by its file's name, so that no report depends on the folder
  std::string conf;    // empty if there is no such folder
  double load = 1;
  sim::Backfill backfill = sim::Backfill::kOff;
  sim::Outcome outcome;
};

struct Study {
  sim::Trace trace;
  Cluster cluster;
  std::optional<std::uint64_t> seed;  // if one was given
  std::vector<std::string> warnings;  // but for the trace's and the runs'
  std::vector<Run> runs;

  // Those of the file, whether or not they could be run.
  [[nodiscard]] std::size_t jobs() const { return trace.jobs.size() + trace.skipped.size(); }
};

}  // namespace bobbin::study
