// How a sweep is divided among the elements of a job array, and what each asks of Slurm. No I/O.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "core/base/clock.h"
#include "core/base/result.h"

namespace bobbin::cli::cluster {

// Slurm starts a few jobs a second, and sites limit how many a user may have waiting.
inline constexpr std::uint32_t kDefaultElements = 100;

// The most that any one task needs.
struct Needs {
  std::int64_t millicores = 0;
  std::int64_t memory_mb = 0;
  std::int64_t milligpus = 0;
  Duration time_limit{};
};

struct Bounds {
  std::uint32_t max_running = 0;  // zero is no limit
  std::uint32_t elements = 0;     // as the user asked, or zero
  std::uint32_t max_array = 0;    // the site's
  std::uint32_t retries = 0;
};

struct Layout {
  std::uint64_t tasks = 0;
  std::uint32_t elements = 0;
  std::uint32_t lanes = 1;  // tasks that run at once in an element: several if they are fractions
  std::uint32_t throttle = 0;  // elements that run at once; zero is no limit
  // Of an element's allocation. Zero leaves it to Slurm.
  std::int64_t cores = 0;
  std::int64_t memory_mb = 0;
  std::int64_t gpus = 0;
  std::int64_t minutes = 0;

  // An element's tasks are neighbours, from this position to the next element's.
  [[nodiscard]] std::uint64_t first_of(std::uint32_t element) const {
    return tasks * element / elements;
  }
};

Layout lay_out(std::uint64_t tasks, const Needs& needs, const Bounds& bounds);

// Refuses a --slurm-option that is no option, or that bobbin must set itself.
Status check_slurm_options(std::span<const std::string> given);

// For sbatch: the layout's, and then the user's, which win.
std::vector<std::string> sbatch_options(const Layout& layout, const std::string& name,
                                        std::span<const std::string> given);

}  // namespace bobbin::cli::cluster
