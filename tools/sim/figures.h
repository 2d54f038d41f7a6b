// Which figures the reports give, under what names. Every format reads these two tables.
#pragma once

#include <cmath>
#include <limits>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "tools/sim/study.h"

namespace bobbin::study {

enum class Better : std::uint8_t { kNeither, kLower, kHigher };

inline constexpr double kNoFigure = std::numeric_limits<double>::quiet_NaN();

template <class Of>
struct Figure {
  std::string_view key;    // in JSON and CSV
  std::string_view label;  // for people; one without is left to JSON and CSV
  double (*value)(const Of&);
  std::string (*say)(double) = nullptr;
  Better better = Better::kNeither;
  std::string_view group;  // of neighbours that belong together; may be empty

  [[nodiscard]] std::string text(const Of& of) const {
    return std::isnan(value(of)) ? "-" : say(value(of));
  }
};

std::span<const Figure<sim::Figures>> run_figures();
std::span<const Figure<sim::QueueOutcome>> queue_figures();
// Those of run_figures() that are for people; locality only if some task wished for a host, and
// promises only with backfill.
std::vector<Figure<sim::Figures>> shown_figures(const Study& study);

// One queue in all runs, whose policies may write it with or without "root.".
struct QueueRows {
  std::string name;
  std::vector<const sim::QueueOutcome*> by_run;  // null where a run lacks it
};
// The `most` queues that did most work, by name.
struct BusiestQueues {
  std::vector<QueueRows> queues;
  std::size_t others = 0;
};
BusiestQueues busiest_queues(const Study& study, std::size_t most);

// What was simulated, as pairs such as "Cluster" and "1 node of 128 cores and 128G".
std::vector<std::pair<std::string_view, std::string>> circumstances(const Study& study);

}  // namespace bobbin::study
