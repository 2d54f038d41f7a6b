// Each comparison measures bobbin beside its peers in one run, at the workbench. Their methods are
// in docs/performance.md.
#pragma once

#include "core/base/result.h"
#include "tools/bench/figures.h"

namespace bobbin::bench {

// Less makes for a quick look. The defaults are what the manual reports.
struct Effort {
  double seconds = 10;  // of each figure that is a rate of decisions
  std::vector<std::string> policies{"fifo", "capacity", "fair"};
  std::vector<std::string> workloads{"small", "medium", "large"};
};

Result<Figures> against_hadoop(const Effort& effort);
Result<Figures> cost_of_size(const Effort& effort);
Result<Figures> two_partitions(const Effort& effort);
Result<Figures> long_trace(const Effort& effort);
Result<Figures> launch_rate(const Effort& effort);
Result<Figures> other_runners(const Effort& effort);
Result<Figures> real_sweeps(const Effort& effort);
Result<Figures> auto_memory(const Effort& effort);
Result<Figures> start_up(const Effort& effort);
Result<Figures> submitted_jobs(const Effort& effort);
Result<Figures> million_tasks(const Effort& effort);
Result<Figures> idle_server(const Effort& effort);

}  // namespace bobbin::bench
