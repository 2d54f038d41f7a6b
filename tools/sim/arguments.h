// The command line of `bobbin sim`, checked as far as it can be without opening a file.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "core/base/clock.h"
#include "core/base/result.h"
#include "core/model/resource.h"
#include "scheduler/sim/replay/replay.h"

namespace bobbin::study {

// Each run holds a record of every job until the end, and has a column in every table.
inline constexpr std::size_t kMostRuns = 64;

// A text is empty if its option was not given.
struct Arguments {
  std::string trace;
  std::optional<Duration> history;  // how far back
  std::string script;
  std::string replay;

  // There is a run for each combination of these.
  std::vector<std::string> confs;
  std::vector<std::string> policies;
  std::vector<double> loads;
  std::vector<sim::Backfill> backfills;
  std::optional<std::uint64_t> seed;

  std::optional<Resource> cluster;
  std::optional<Resource> node_size;
  std::size_t node_count = 0;
  std::string nodes_file;
  std::string topology;
  std::string carve;

  bool json = false;
  std::string csv;
  std::string queues_csv;
  std::string jobs_csv;
  std::string html;
  std::string log;

  bool help = false;
};

Result<Arguments> parse_arguments(std::span<const std::string> words);
std::string help_text();
std::string_view word_for(sim::Backfill backfill);  // as --backfill takes it

}  // namespace bobbin::study
