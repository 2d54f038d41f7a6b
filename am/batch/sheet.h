// A table from CSV or TSV text, as spreadsheets and people save it. libcsv cuts the cells; this
// finds the separator and the header, and refuses what could be read in two ways.
#pragma once

#include <cstddef>
#include <span>
#include <string>
#include <vector>

#include "core/base/result.h"

namespace bobbin::batch {

// A sheet is held whole. This is about a million rows.
inline constexpr std::size_t kMaxSheetBytes = 64 << 20;

struct Sheet {
  std::vector<std::vector<std::string>> columns;  // each has its name, and then its cells
  std::string warning;                            // may be empty
};

// `name` is for errors. `wanted` are names that columns probably have, which tell the header from
// the title above it.
Result<Sheet> parse_sheet(std::string text, const std::string& name,
                          std::span<const std::string> wanted);

}  // namespace bobbin::batch
