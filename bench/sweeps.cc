// Sweeps whose tasks do real work, under bobbin and under GNU parallel: as it is usually typed, and
// with its jobs and threads set by hand to what bobbin grants.
#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <set>
#include <sstream>

#include "bench/comparisons.h"
#include "bench/sweeps/sums.h"
#include "tools/bench/workbench.h"

namespace bobbin::bench {
namespace {

constexpr int kTasksPerCore = 4;

struct Labour {
  std::string name;
  std::string kind;
  int cores = 1;              // for each task
  std::uint64_t repeats = 0;  // about half a second of one core
  std::uint64_t (*sum)(std::uint64_t repeats, std::uint64_t seed);
};

struct Contender {
  std::string name;
  Arguments command;  // which the task's follows
  std::vector<double> seconds;
  std::vector<double> ratios;
  std::vector<double> nearness;
};

std::vector<Contender> contenders_for(const Labour& labour, int cores) {
  const std::string jobs = fmt::format("-j{}", cores / labour.cores);
  const std::string threads = fmt::format("OMP_NUM_THREADS={}", labour.cores);
  std::vector<Contender> all{{"`bobbin run`", {"bobbin", "run"}},
                             {"`parallel`", {"parallel", "--will-cite"}},
                             {fmt::format("`{} parallel {}`", threads, jobs),
                              {"env", threads, "parallel", "--will-cite", jobs}}};
  if (labour.cores == 1) return all;
  all[0] = {fmt::format("`bobbin run -c {}`", labour.cores),
            {"bobbin", "run", "-c", std::to_string(labour.cores)}};
  all[1] = {fmt::format("`parallel {}`", jobs), {"parallel", "--will-cite", jobs}};
  return all;
}

// Returns the mean of what the tasks say of their memory's nearness.
Result<double> check_sums(const std::string& output, const Labour& labour, int tasks) {
  std::istringstream lines(output);
  std::set<std::uint64_t> seeds;
  double nearness = 0;
  std::uint64_t seed = 0;
  std::uint64_t sum = 0;
  for (std::string near; lines >> seed >> sum >> near;) {
    if (sum != labour.sum(labour.repeats, seed) || !seeds.insert(seed).second) {
      return Error{
          fmt::format("task {} of the {} sweep gave a wrong sum, or ran twice", seed, labour.name)};
    }
    nearness += std::strtod(near.c_str(), nullptr) / tasks;
  }
  if (std::ssize(seeds) == tasks) return nearness;
  return Error{fmt::format("the {} sweep gave {} results of {}", labour.name, seeds.size(), tasks)};
}

Status take_turn(Contender& contender, const Labour& labour, const std::string& items, int tasks) {
  Arguments command = contender.command;
  command.insert(command.end(),
                 {"bobbin-bench-task", labour.kind, std::to_string(labour.repeats), "::::", items});
  const Instant start = now();
  const std::string output = BOBBIN_TRY(output_of(command));
  contender.seconds.push_back(seconds(now() - start));
  contender.nearness.push_back(BOBBIN_TRY(check_sums(output, labour, tasks)));
  return {};
}

Result<std::size_t> count_numa_nodes(am::Connection& connection) {
  std::set<std::uint32_t> numa;
  const auto nodes = BOBBIN_TRY(connection.call<control::Nodes>(control::ListNodes{})).nodes;
  for (const control::NodeStatus& node : nodes)
    numa.insert(node.info.numa.begin(), node.info.numa.end());
  return numa.size();
}

}  // namespace

Result<Figures> real_sweeps(const Effort& effort) {
  const double scale = effort.seconds / Effort().seconds;
  const int rounds = scale < 1 ? 1 : 3;
  const auto scaled = [&](double repeats) {
    return static_cast<std::uint64_t>(std::ceil(repeats * scale));
  };
  // Neither side may be helped by the caller's settings.
  for (const char* name : {"OMP_NUM_THREADS", "OMP_WAIT_POLICY", "OMP_PROC_BIND", "OMP_PLACES",
                           "GOMP_SPINCOUNT", "PARALLEL"}) {
    ::unsetenv(name);
  }
  ::setenv("PARALLEL_HOME", ".", 1);
  am::Connection connection = BOBBIN_TRY(fresh_server());
  const int cores = static_cast<int>(connection.server().capacity.millicores() / kMilli);
  const std::size_t numa = BOBBIN_TRY(count_numa_nodes(connection));
  const int tasks = kTasksPerCore * cores;
  const std::string items = BOBBIN_TRY(write_items(tasks));
  BOBBIN_TRY(timed({"parallel", "--will-cite", "true", ":::", "1"}));  // it probes the host once

  Figures figures{
      fmt::format("Sweeps of {} tasks on {} cores, isolation level {}; median of {}. {}", tasks,
                  cores, name(connection.server().isolation), rounds,
                  numa > 1 ? fmt::format("{} NUMA nodes", numa)
                           : "The NUMA part needs a machine with several nodes, and this has one"),
      {{"sweep", "Sweep"},
       {"runner", "Runner"},
       {"seconds", "Seconds", 2},
       {"ratio", "Against bobbin", 2},
       {"lowest_ratio", "Lowest", 2},
       {"highest_ratio", "Highest", 2},
       {"local_memory_pct", "Local memory, %"}}};
  for (const Labour& labour :
       {Labour{"memory-bound", "triad", 1, scaled(32), triad_sum},
        Labour{"OpenMP", "stencil", 1, scaled(400), stencil_sum},
        Labour{"OpenMP, 2 cores a task", "stencil", 2, scaled(400), stencil_sum}}) {
    if (labour.cores > cores) continue;
    std::vector<Contender> all = contenders_for(labour, cores);
    for (int round = 0; round < rounds; ++round) {
      show_progress(fmt::format("{}: round {} of {}", labour.name, round + 1, rounds));
      for (std::size_t turn = 0; turn < all.size(); ++turn) {  // each goes first once
        BOBBIN_TRY(take_turn(all[(round + turn) % all.size()], labour, items, tasks));
      }
      for (Contender& each : all)
        each.ratios.push_back(each.seconds.back() / all[0].seconds.back());
    }
    for (const Contender& each : all) {
      const bool measured = numa > 1 && !std::isnan(each.nearness.front());
      figures.rows.push_back({labour.name, each.name, median(each.seconds), median(each.ratios),
                              quantile(each.ratios, 0), quantile(each.ratios, 1),
                              measured ? median(each.nearness) : Figures::kUnmeasured});
    }
  }
  return figures;
}

}  // namespace bobbin::bench
