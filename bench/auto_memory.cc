// A sweep whose tasks need very different amounts of memory, on a machine that cannot hold two of
// the largest: with `-m auto`, and with a limit that is enough for any.
#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <random>
#include <sstream>

#include "bench/comparisons.h"
#include "tools/bench/workbench.h"

namespace bobbin::bench {
namespace {

constexpr int kTasks = 24;
constexpr double kLeastMb = 50;
constexpr double kMostMb = 2048;

// Evenly spaced in their logarithms, in an order drawn from `seed`.
std::vector<std::int64_t> draw_needs(int seed) {
  std::vector<std::int64_t> needs(kTasks);
  for (int i = 0; i < kTasks; ++i) {
    needs[i] = std::llround(kLeastMb * std::pow(kMostMb / kLeastMb, i / (kTasks - 1.0)));
  }
  std::ranges::shuffle(needs, std::mt19937(seed));
  return needs;
}

// Each task fills a buffer of its size, and holds it while it is summed.
Result<double> sweep(const std::string& memory, const std::string& name,
                     const std::vector<std::int64_t>& needs) {
  Arguments command{
      "bobbin", "run",     "-k",
      "-m",     memory,    "--name",
      name,     "--shell", "dd if=/dev/zero bs={}M count=1 iflag=fullblock status=none | cksum",
      ":::"};
  for (const std::int64_t need : needs) command.push_back(std::to_string(need));
  const Instant start = now();
  std::istringstream lines(BOBBIN_TRY(output_of(command)));
  const double taken = seconds(now() - start);
  for (const std::int64_t need : needs) {
    std::int64_t sum = 0;
    std::int64_t bytes = 0;
    if (!(lines >> sum >> bytes) || bytes != need * kMegabyte) {
      return Error{fmt::format("the task of {} MB did not finish under -m {}", need, memory)};
    }
  }
  return taken;
}

}  // namespace

Result<Figures> auto_memory(const Effort& effort) {
  struct Row {
    const char* title;
    const char* memory;
    const char* name;  // jobs of one name share their history
    std::vector<double> seconds;
    std::vector<double> ratios;
  };
  std::vector<Row> rows{{"`-m 2100M`", "2100M", "worst"},
                        {"`-m auto`, the first time", "auto", "auto"},
                        {"`-m auto` again", "auto", "auto"}};
  const int rounds = effort.seconds < Effort().seconds ? 1 : 3;
  const am::Connection connection = BOBBIN_TRY(fresh_server("machine.memory = '3G'\n"));
  for (int round = 0; round < rounds; ++round) {
    show_progress(fmt::format("-m auto: round {} of {}", round + 1, rounds));
    for (Row& row : rows) {
      const std::string name = fmt::format("{}{}", row.name, round);
      row.seconds.push_back(BOBBIN_TRY(sweep(row.memory, name, draw_needs(round))));
      row.ratios.push_back(row.seconds.back() / rows[0].seconds.back());
    }
  }
  Figures figures{fmt::format("{} tasks of 50 MB to 2 GB in 3 GB, isolation level {}; median of {}",
                              kTasks, name(connection.server().isolation), rounds),
                  {{"limit", "Limit"},
                   {"seconds", "Seconds", 1},
                   {"ratio", "Ratio", 2},
                   {"lowest_ratio", "Lowest", 2},
                   {"highest_ratio", "Highest", 2}}};
  for (const Row& row : rows) {
    figures.rows.push_back({std::string(row.title), median(row.seconds), median(row.ratios),
                            quantile(row.ratios, 0), quantile(row.ratios, 1)});
  }
  return figures;
}

}  // namespace bobbin::bench
