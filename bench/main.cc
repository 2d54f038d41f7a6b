// bobbin-bench [NAME...]: the named benchmarks, or all. Run it with nothing else running.
#include <algorithm>
#include <array>
#include <cstdio>
#include <vector>

#include "bench/benchmarks.h"

namespace {

using namespace bobbin;

struct Benchmark {
  const char* name;
  Status (*run)();
};

constexpr auto kBenchmarks = std::to_array<Benchmark>({
    {"launch", bench::launch_rate},
    {"runners", bench::other_runners},
    {"channel", bench::ask_to_grant},
    {"start-up", bench::start_up},
    {"idle", bench::idle_server},
    {"million", bench::million_tasks},
});

int usage() {
  std::fputs("usage: bobbin-bench [NAME...], with these names:", stderr);
  for (const Benchmark& benchmark : kBenchmarks) std::fprintf(stderr, " %s", benchmark.name);
  std::fputs("\n", stderr);
  return 2;
}

}  // namespace

int main(int argc, char** argv) {
  std::vector<Benchmark> chosen;
  for (int i = 1; i < argc; ++i) {
    const auto* found = std::ranges::find(kBenchmarks, std::string_view(argv[i]), &Benchmark::name);
    if (found == kBenchmarks.end()) return usage();
    chosen.push_back(*found);
  }
  if (chosen.empty()) chosen.assign(kBenchmarks.begin(), kBenchmarks.end());
  int status = 0;
  for (const Benchmark& benchmark : chosen) {
    if (const Status ran = benchmark.run(); !ran) {
      std::fprintf(stderr, "bobbin-bench: %s: %s\n", benchmark.name, ran.error().text().c_str());
      status = 1;
    }
  }
  return status;
}
