// bobbin-bench-task triad|stencil REPEATS SEED: one task of the `sweeps` comparison. Prints its
// seed, its sum, and the percentage of its memory that lay on the NUMA node where it ran.
#include <linux/mempolicy.h>
#include <sched.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <cinttypes>
#include <cstdio>
#include <cstdlib>
#include <numeric>
#include <string_view>
#include <utility>
#include <vector>

#include "bench/sweeps/sums.h"

namespace {

using bobbin::bench::kGridSide;
using bobbin::bench::kTriadLength;
using Numbers = std::vector<std::uint64_t>;

class Nearness {
 public:
  void sample(const Numbers& numbers) {
    constexpr std::size_t kSamples = 8;
    unsigned here = 0;
    ::getcpu(nullptr, &here);
    for (std::size_t i = 0; i < numbers.size(); i += numbers.size() / kSamples) {
      unsigned node = 0;
      if (::syscall(SYS_get_mempolicy, &node, nullptr, 0, &numbers[i], MPOL_F_NODE | MPOL_F_ADDR) !=
          0)
        return;
      ++samples_;
      near_ += node == here ? 1 : 0;
    }
  }
  // Not a number if nothing was sampled.
  [[nodiscard]] double percentage() const { return 100.0 * near_ / samples_; }

 private:
  double samples_ = 0;
  double near_ = 0;
};

// One thread, bound by memory bandwidth, as STREAM's triad is.
Numbers triad(std::uint64_t passes, std::uint64_t seed, Nearness& nearness) {
  Numbers a(kTriadLength);
  Numbers b(kTriadLength);
  const Numbers c(kTriadLength, seed);
  std::iota(b.begin(), b.end(), seed);
  for (std::uint64_t pass = 0; pass < passes; ++pass) {
    for (std::size_t i = 0; i < kTriadLength; ++i) a[i] += b[i] + pass * c[i];
    nearness.sample(a);
  }
  return a;
}

// As many threads as OpenMP chooses, which meet after each step.
Numbers stencil(std::uint64_t steps, std::uint64_t seed) {
  Numbers grid(kGridSide * kGridSide);
  Numbers next(grid.size());
  std::iota(grid.begin(), grid.end(), seed);
  const auto before = [](std::size_t i) { return (i + kGridSide - 1) % kGridSide; };
  const auto after = [](std::size_t i) { return (i + 1) % kGridSide; };
  for (std::uint64_t step = 0; step < steps; ++step) {
#pragma omp parallel for
    for (std::size_t y = 0; y < kGridSide; ++y) {
      const std::uint64_t* above = &grid[before(y) * kGridSide];
      const std::uint64_t* row = &grid[y * kGridSide];
      const std::uint64_t* below = &grid[after(y) * kGridSide];
      std::uint64_t* out = &next[y * kGridSide];
      for (std::size_t x = 0; x < kGridSide; ++x) {
        out[x] = above[x] + below[x] + row[before(x)] + row[x] + row[after(x)];
      }
    }
    std::swap(grid, next);
  }
  return grid;
}

}  // namespace

int main(int argc, char** argv) {
  const std::string_view kind = argc == 4 ? argv[1] : "";
  if (kind != "triad" && kind != "stencil") {
    std::fputs("usage: bobbin-bench-task triad|stencil REPEATS SEED\n", stderr);
    return 2;
  }
  const std::uint64_t repeats = std::strtoull(argv[2], nullptr, 10);
  const std::uint64_t seed = std::strtoull(argv[3], nullptr, 10);
  Nearness nearness;
  const Numbers result = kind == "triad" ? triad(repeats, seed, nearness) : stencil(repeats, seed);
  std::printf("%" PRIu64 " %" PRIu64 " %.1f\n", seed,
              std::accumulate(result.begin(), result.end(), std::uint64_t{0}),
              nearness.percentage());
  return 0;
}
