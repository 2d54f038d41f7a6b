// Slurm's ways of writing times, sizes, arrays, ids and file names.
#pragma once

#include <chrono>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "core/base/result.h"
#include "core/model/ids.h"

namespace bobbin::slurm {

// M, M:S, H:M:S, D-H, D-H:M or D-H:M:S. Zero is no limit.
Result<std::chrono::seconds> parse_time_limit(std::string_view text);
// "1:05" and "1-00:01:05", as squeue has them, or with `padded` "00:01:05", as sacct does.
std::string format_span(std::chrono::seconds span, bool padded);
// "500" (MB), "2G", "1gb".
Result<std::int64_t> parse_megabytes(std::string_view text);

using Index = std::uint32_t;
inline constexpr Index kMaxIndex = 4'000'000;  // Slurm's

struct Array {
  std::vector<Index> indices;  // ascending; the nth is its job's task n
  std::uint32_t at_once = 0;
};
// "0-9", "1,3,10-90:10", "0-99%4".
Result<Array> parse_array(std::string_view text);
// The reverse, with or without steps.
std::string format_indices(std::span<const Index> indices, bool steps);

// A job, or some elements of an array.
struct JobName {
  AppId job;
  std::vector<Index> indices;
};
// "12", "12_7", "12_[1-3]" or a raw id.
Result<JobName> parse_job_name(std::string_view text);
// Scripts name folders by SLURM_JOB_ID, so each element has a number of its own: 12_7 has
// 12000000007.
std::string raw_id(AppId job, std::optional<Index> index);

// What the letters of a file name's pattern stand for.
struct Place {
  AppId job;
  std::optional<Index> index;
  std::string name;
  std::string user;
  std::string host;
  std::optional<std::uint32_t> step;  // none for the script
  std::uint32_t task = 0;
};
std::string expand_pattern(std::string_view pattern, const Place& place);

}  // namespace bobbin::slurm
