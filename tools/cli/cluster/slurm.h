// Slurm's commands, and their answers. They block for as long as its controller takes, so each
// takes a descriptor that cuts the wait short when it turns readable.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/base/result.h"

namespace bobbin::cli::cluster {

struct Sighting {
  std::string state;   // "TIMEOUT"
  std::string reason;  // why it waits
  std::string node;

  [[nodiscard]] bool ended() const;
};

// What squeue knows of an array. It forgets ended elements after a few minutes, and at once those
// that were cancelled before they could start.
struct Survey {
  std::map<std::uint32_t, Sighting> elements;
  Sighting others{.state = "UNKNOWN"};

  // From lines of "INDEX|STATE|REASON|NODE".
  static Survey parse(std::string_view text);
  [[nodiscard]] const Sighting& of(std::uint32_t element) const;
};

struct SlurmJob {
  std::uint64_t id = 0;
  std::string cluster;  // if it is not the local one

  [[nodiscard]] Result<Survey> survey(int interrupt) const;
  [[nodiscard]] Status cancel(bool only_waiting, int interrupt) const;
};

// Fails unless sbatch, squeue and scancel are all on PATH.
Status find_slurm();

// How many elements an array may have, from `scontrol show config`; Slurm's default if it is
// silent.
std::uint32_t max_array_size(std::string_view configuration);
std::uint32_t ask_max_array_size();

// Passes on sbatch's warnings.
Result<SlurmJob> submit_array(std::vector<std::string> arguments, int interrupt);

}  // namespace bobbin::cli::cluster
