// Prints the tables of docs/performance.md as Markdown. Run it with nothing else running.
#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "bench/comparisons.h"
#include "tools/bench/channel.h"
#include "tools/bench/masters.h"
#include "tools/bench/workbench.h"

namespace {

using namespace bobbin;
using namespace bobbin::bench;

struct Comparison {
  std::string_view name;
  std::string_view summary;
  Result<Figures> (*run)(const Effort&);
};

Result<Figures> masters(const Effort& effort) {
  return many_masters(effort.policies, from_seconds(effort.seconds));
}

constexpr auto kComparisons = std::to_array<Comparison>({
    {"decisions", "Decisions per second, beside Hadoop's schedulers", against_hadoop},
    {"size", "The large workload beside the small, and bytes a container", cost_of_size},
    {"partitions", "Two partitions beside one", two_partitions},
    {"masters", "64 AM processes, beside the same work in one thread", masters},
    {"trace", "A replay of a million tasks, beside jq", long_trace},
    {"launch", "Launches, beside xargs and bare vfork loops", launch_rate},
    {"runners", "Launches, beside GNU parallel and HyperQueue", other_runners},
    {"sweeps", "A memory-bound and an OpenMP sweep, beside GNU parallel", real_sweeps},
    {"auto-memory", "-m auto, beside the worst-case -m", auto_memory},
    {"channel", "Ask to grant, beside a Unix socket",
     [](const Effort&) { return round_trips(std::chrono::seconds(4)); }},
    {"start-up", "One command, beside sh and GNU parallel", start_up},
    {"queue", "Submitted jobs, beside task-spooler, and with 100,000 queued", submitted_jobs},
    {"idle", "Memory and wake-ups of an idle server", idle_server},
    {"million", "A million launches, beside 20,000", million_tasks},
});

struct Plan {
  std::vector<Comparison> chosen;
  Effort effort;
  bool list = false;
  bool help = false;
};

void print_usage() {
  fmt::print("usage: bobbin-bench [NAME...] [OPTION...]\n\nWith no NAME it runs them all.\n\n");
  for (const Comparison& each : kComparisons) fmt::print("  {:17}{}\n", each.name, each.summary);
  fmt::print("{}", R"(
  --seconds S      Time each rate of decisions for S (10), and scale the sweeps' tasks alike
  --policy NAME    Only fifo, capacity or fair
  --workload NAME  Only small, medium or large
  --list           Print the names of those that would run
)");
}

Status narrow(std::vector<std::string>& names, const std::vector<std::string>& all,
              const std::string& value) {
  names = {value};
  if (std::ranges::count(all, value) > 0) return {};
  return Error{fmt::format("'{}' is not one of {}", value, fmt::join(all, ", "))};
}

Status set(Effort& effort, std::string_view option, const std::string& value) {
  if (option == "--policy") return narrow(effort.policies, Effort().policies, value);
  if (option == "--workload") return narrow(effort.workloads, Effort().workloads, value);
  char* end = nullptr;
  effort.seconds = std::strtod(value.c_str(), &end);
  if (*end == '\0' && effort.seconds >= 0.01 && effort.seconds <= 600) return {};
  return Error{fmt::format("'{}' is not a number of seconds from 0.01 to 600", value)};
}

Result<Plan> parse(std::span<char*> words) {
  Plan plan;
  for (std::size_t i = 1; i < words.size(); ++i) {
    const std::string_view word = words[i];
    const auto* found = std::ranges::find(kComparisons, word, &Comparison::name);
    if (found != kComparisons.end()) {
      plan.chosen.push_back(*found);
    } else if (word == "--list") {
      plan.list = true;
    } else if (word == "--help" || word == "-h") {
      plan.help = true;
    } else if (word == "--seconds" || word == "--policy" || word == "--workload") {
      if (++i == words.size()) return Error{fmt::format("{} needs a value", word)};
      BOBBIN_TRY(set(plan.effort, word, words[i]));
    } else {
      return Error{fmt::format("'{}' is no comparison or option", word)};
    }
  }
  if (plan.chosen.empty()) plan.chosen.assign(kComparisons.begin(), kComparisons.end());
  if (plan.help) plan.chosen.clear();
  return plan;
}

int complain(std::string_view name, const Error& error) {
  fmt::print(stderr, "bobbin-bench: {}: {}\n", name, error.text());
  return 1;
}

int print(const Comparison& comparison, const Effort& effort) {
  const Result<Figures> figures = comparison.run(effort);
  show_progress("");
  if (!figures) return complain(comparison.name, figures.error());
  fmt::print("## {}\n\n{}\n", comparison.name, to_markdown(*figures));
  return 0;
}

// One that fails does not stop the rest.
int run(const Plan& plan) {
  int worst = 0;
  for (const Comparison& comparison : plan.chosen) {
    const Result<int> status = at_workbench([&] { return print(comparison, plan.effort); });
    worst = std::max(worst, status ? *status : complain(comparison.name, status.error()));
    if (worst > 128) break;  // a signal
  }
  return worst;
}

}  // namespace

int main(int argc, char** argv) {
  const Result<Plan> plan = parse({argv, argv + argc});
  if (!plan) {
    fmt::print(stderr, "bobbin-bench: {}; see --help\n", plan.error().what);
    return 2;
  }
  if (plan->list) {
    for (const Comparison& comparison : plan->chosen) fmt::print("{}\n", comparison.name);
  } else if (plan->help) {
    print_usage();
  } else {
    return run(*plan);
  }
  return 0;
}
