// A machine's size in words.
#pragma once

#include <span>
#include <string>

#include "core/model/gpus.h"
#include "core/model/units.h"
#include "tools/cli/views.h"

namespace bobbin::cli {

// "8 cores and 30G", or "8 cores, 30G and 2 GPUs". `names` are those of the named resources.
inline std::string size_text(const Resource& size, std::span<const std::string> names) {
  const std::string cores = format_cores(size.millicores());
  const std::string memory = memory_cell(size.memory_mb());
  const auto gpus = kind_named(kGpuName, names);
  if (!gpus || size[*gpus] == 0) return cores + " and " + memory;
  return cores + ", " + memory + " and " + format_gpus(size[*gpus]);
}

}  // namespace bobbin::cli
