// A job's disk bandwidth, as io.max takes it.
#pragma once

#include <string>

#include "core/base/result.h"
#include "core/protocol/task.h"

namespace bobbin {

inline bool limits_disk(const JobContext& context) {
  return context.read_rate > 0 || context.write_rate > 0;
}

// "259:0": the whole disk that holds `path`, or that it is or is a partition of.
Result<std::string> whole_disk_of(const std::string& path);

// A line for io.max. It looks at a path that the user named, so call it while Acting.
Result<std::string> io_limit_of(const JobContext& context);

}  // namespace bobbin
